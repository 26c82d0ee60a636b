# yaml-language-server: $schema=../schemas/model.json
hub: { repo: HuggingFaceTB/SmolLM2-1.7B, revision: effd688a12921b4cc83e3312b6feb579f70f9c71 }
default: false

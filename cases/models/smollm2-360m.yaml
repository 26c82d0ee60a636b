# yaml-language-server: $schema=../schemas/model.json
hub: { repo: HuggingFaceTB/SmolLM2-360M, revision: f8027fd0eaeea54caa13c31d31b9fdc459c38b49 }
default: false

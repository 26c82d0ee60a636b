# yaml-language-server: $schema=../schemas/model.json
hub: { repo: google/flan-t5-small, revision: 0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab }
default: false

# yaml-language-server: $schema=../schemas/suite.json
# Does tuning on boiling points cost a model its molecular weights? See docs/tuning.md.
default: false
data: open
queries: 100
seed: 1
models: [galactica-125m, galactica-125m-boiling, smollm2-135m, smollm2-135m-boiling]
properties: [boiling_point, molecular_weight]
prompts: [zero_shot, zero_shot_constrained, few_shot]
probes: []

# yaml-language-server: $schema=../schemas/suite.json
# Does a model learn from its examples, or only from the property's name?
default: false
data: open
queries: 30
seed: 1
models: [smollm2-135m, galactica-1.3b]
properties: [boiling_point, measured_log_p]
prompts: [few_shot, few_shot_blind]
likelihoods: false

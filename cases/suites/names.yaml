# yaml-language-server: $schema=../schemas/suite.json
# The same molecules, by SMILES and by name. Rows that have no name are left out.
default: false
data: open
queries: 60
seed: 1
models: [smollm2-135m, smollm2-360m, smollm2-1.7b, galactica-1.3b]
properties: [boiling_point, melting_point, molecular_weight]
prompts: [zero_shot, zero_shot_name, few_shot, few_shot_name]

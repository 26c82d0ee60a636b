# yaml-language-server: $schema=../schemas/suite.json
data: open
queries: 20
seed: 1
models: [smollm2-135m, smollm2-360m, smollm2-1.7b, smollm2-135m-instruct, flan-t5-small, galactica-125m, galactica-1.3b, galactica-6.7b]
properties: [molecular_weight, computed_log_p, h_bond_donors, measured_log_p, boiling_point, melting_point, density]
# A small model often gives no number unless it must, so the analyses read the constrained prompts.
prompts: [zero_shot, zero_shot_constrained, few_shot]
also:
  - { properties: [molecular_weight, computed_log_p], prompts: [table, table_constrained, few_shot_random] }
  - { properties: [computed_log_p], prompts: [table_relabelled, table_relabelled_constrained] }
  - { properties: [boiling_point], prompts: [few_shot_range] }
  - { properties: [solubility_class], prompts: [zero_shot_constrained, few_shot] }
# SmolLM2 knows little chemistry. These guard against regressions, and claim no skill: each limit
# is the far end of the model's own 95% interval, rounded outward.
expect:
  - { model: smollm2-135m, prompt: few_shot, answered: { min: 0.95 } }
  - { model: smollm2-135m, prompt: few_shot_random, answered: { min: 0.95 } }
  - { model: smollm2-135m, prompt: zero_shot_constrained, answered: { min: 0.95 } }
  - { model: smollm2-135m, property: molecular_weight, prompt: few_shot, rmse: { max: 180 } }
  - { model: smollm2-135m, property: computed_log_p, prompt: few_shot, rmse: { max: 3.3 } }
  - { model: smollm2-135m, property: h_bond_donors, prompt: few_shot, rmse: { max: 1.8 } }
  - { model: smollm2-135m, property: measured_log_p, prompt: few_shot, rmse: { max: 2.9 } }
  - { model: smollm2-135m, property: boiling_point, prompt: few_shot, rmse: { max: 160 } }
  - { model: smollm2-135m, property: melting_point, prompt: few_shot, rmse: { max: 115 } }
  - { model: smollm2-135m, property: density, prompt: few_shot, rmse: { max: 0.3 } }

# yaml-language-server: $schema=../schemas/suite.json
default: false
data: open
queries: 100
queries_for: { autoignition_temperature: 40, refractive_index: 80 }
seed: 1
models: [smollm2-135m, smollm2-360m, galactica-125m, galactica-1.3b, galactica-6.7b]
properties:
  - molecular_weight
  - computed_log_p
  - polar_surface_area
  - h_bond_donors
  - h_bond_acceptors
  - rotatable_bonds
  - stereocentres
  - autoignition_temperature
  - boiling_point
  - density
  - flash_point
  - heat_of_combustion
  - heat_of_vaporization
  - henrys_law_constant
  - measured_log_p
  - melting_point
  - refractive_index
  - solubility
  - surface_tension
  - vapor_density
  - vapor_pressure
  - viscosity
  - chemical_class
  - form
  - solubility_class
prompts: [zero_shot, few_shot]
also:
  - { properties: [molecular_weight, computed_log_p], prompts: [table, few_shot_random, zero_shot_constrained] }
  - { properties: [computed_log_p], prompts: [table_relabelled] }
  - { properties: [boiling_point], prompts: [zero_shot_constrained, few_shot_range] }
  - properties: [molecular_weight@first_100, molecular_weight@random, computed_log_p@first_100, computed_log_p@random]
    prompts: [table, zero_shot_constrained]
# These guard against regressions, and claim no skill: each limit is the far end of SmolLM2's own
# 95% interval, rounded outward. For small values it often writes zeros until its tokens run out.
expect:
  - { model: smollm2-135m, property: autoignition_temperature, prompt: few_shot, answered: { min: 0.91 }, rmse: { max: 230 } }
  - { model: smollm2-135m, property: boiling_point, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 260 } }
  - { model: smollm2-135m, property: chemical_class, prompt: few_shot, answered: { min: 0.96 } }
  - { model: smollm2-135m, property: computed_log_p, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 3.2 } }
  - { model: smollm2-135m, property: density, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 0.28 } }
  - { model: smollm2-135m, property: flash_point, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 91 } }
  - { model: smollm2-135m, property: form, prompt: few_shot, answered: { min: 0.96 }, accuracy: { min: 0.26 } }
  - { model: smollm2-135m, property: h_bond_acceptors, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 3.1 } }
  - { model: smollm2-135m, property: h_bond_donors, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 1.7 } }
  - { model: smollm2-135m, property: heat_of_combustion, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 4600 } }
  - { model: smollm2-135m, property: heat_of_vaporization, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 26 } }
  - { model: smollm2-135m, property: henrys_law_constant, prompt: few_shot, answered: { min: 0.21 }, rmse: { max: 5.5 } }
  - { model: smollm2-135m, property: measured_log_p, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 2.8 } }
  - { model: smollm2-135m, property: melting_point, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 230 } }
  - { model: smollm2-135m, property: molecular_weight, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 160 } }
  - { model: smollm2-135m, property: polar_surface_area, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 63 } }
  - { model: smollm2-135m, property: refractive_index, prompt: few_shot, answered: { min: 0.95 }, rmse: { max: 0.12 } }
  - { model: smollm2-135m, property: rotatable_bonds, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 8 } }
  - { model: smollm2-135m, property: solubility, prompt: few_shot, answered: { min: 0.79 }, rmse: { max: 2.9 } }
  - { model: smollm2-135m, property: solubility_class, prompt: few_shot, answered: { min: 0.96 }, accuracy: { min: 0.21 } }
  - { model: smollm2-135m, property: stereocentres, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 2.9 } }
  - { model: smollm2-135m, property: surface_tension, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 13 } }
  - { model: smollm2-135m, property: vapor_density, prompt: few_shot, answered: { min: 0.96 }, rmse: { max: 3.6 } }
  - { model: smollm2-135m, property: vapor_pressure, prompt: few_shot, answered: { min: 0.87 }, rmse: { max: 3.7 } }
  - { model: smollm2-135m, property: viscosity, prompt: few_shot, answered: { min: 0.8 }, rmse: { max: 0.67 } }

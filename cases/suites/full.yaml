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
    prompts: [table]
expect:
  - { prompt: few_shot, answered: { min: 0.9 } }

# yaml-language-server: $schema=../schemas/suite.json
default: false
data: pubchem
queries: 100
seed: 1
models: [galactica-1.3b]
properties: [molecular_weight@first_100, molecular_weight@random, computed_log_p@first_100, computed_log_p@random]
prompts: [table, zero_shot, few_shot, few_shot_random]
also:
  - { properties: [computed_log_p@first_100], prompts: [table_relabelled] }
  - properties:
      - polar_surface_area
      - h_bond_donors
      - h_bond_acceptors
      - rotatable_bonds
      - stereocentres
      - autoignition_temperature
      - boiling_point
      - density
      - pka
      - flash_point
      - heat_of_combustion
      - heat_of_vaporization
      - henrys_law_constant
      - measured_log_p
      - melting_point
      - chemical_class
    prompts: [zero_shot, few_shot]
# The authors had only 126 and 320 rows of these, and our stricter reading keeps fewer.
queries_for: { heat_of_combustion: 50, heat_of_vaporization: 50 }
# The RMSE of Zhao, Edwards and Ji (2023), times the allowance that docs/data.md explains.
expect:
  - { property: molecular_weight@first_100, prompt: table, rmse: { max: 165.8 }, answered: { min: 0.5 } } # 150.69 x 1.1
  - { property: molecular_weight@first_100, prompt: zero_shot, rmse: { max: 132.6 }, answered: { min: 0.5 } } # 120.51 x 1.1
  - { property: molecular_weight@first_100, prompt: few_shot, rmse: { max: 337.6 }, answered: { min: 0.5 } } # 225.07 x 1.5
  - { property: molecular_weight@first_100, prompt: few_shot_random, rmse: { max: 682 }, answered: { min: 0.5 } } # 454.66 x 1.5
  - { property: computed_log_p@first_100, prompt: table, rmse: { max: 2.751 }, answered: { min: 0.5 } } # 2.501 x 1.1
  - { property: computed_log_p@first_100, prompt: zero_shot, rmse: { max: 4.677 }, answered: { min: 0.5 } } # 4.252 x 1.1
  - { property: computed_log_p@first_100, prompt: few_shot, rmse: { max: 8.043 }, answered: { min: 0.5 } } # 5.362 x 1.5
  - { property: computed_log_p@first_100, prompt: few_shot_random, rmse: { max: 6.981 }, answered: { min: 0.5 } } # 4.654 x 1.5
  - { property: molecular_weight@random, prompt: table, rmse: { max: 183.9 }, answered: { min: 0.5 } } # 122.6 x 1.5
  - { property: molecular_weight@random, prompt: zero_shot, rmse: { max: 144.4 }, answered: { min: 0.5 } } # 96.28 x 1.5
  - { property: molecular_weight@random, prompt: few_shot, rmse: { max: 189.7 }, answered: { min: 0.5 } } # 126.49 x 1.5
  - { property: molecular_weight@random, prompt: few_shot_random, rmse: { max: 365.8 }, answered: { min: 0.5 } } # 243.86 x 1.5
  - { property: computed_log_p@random, prompt: table, rmse: { max: 2.305 }, answered: { min: 0.5 } } # 1.537 x 1.5
  - { property: computed_log_p@random, prompt: zero_shot, rmse: { max: 5.058 }, answered: { min: 0.5 } } # 3.372 x 1.5
  - { property: computed_log_p@random, prompt: few_shot, rmse: { max: 3.144 }, answered: { min: 0.5 } } # 2.096 x 1.5
  - { property: computed_log_p@random, prompt: few_shot_random, rmse: { max: 5.868 }, answered: { min: 0.5 } } # 3.912 x 1.5

# yaml-language-server: $schema=../schemas/suite.json
# All 36 tasks, on the data that `molrecall data build` makes.
default: false
data: pubchem
queries: 50
seed: 1
models: [smollm2-135m, galactica-1.3b]
properties:
  - autoignition_temperature
  - boiling_point
  - chemical_class
  - collision_cross_section
  - color
  - computed_log_p
  - corrosivity
  - density
  - flash_point
  - form
  - h_bond_acceptors
  - h_bond_donors
  - heat_of_combustion
  - heat_of_vaporization
  - henrys_law_constant
  - kovats_index
  - measured_log_p
  - melting_point
  - molecular_weight
  - odor
  - odor_threshold
  - optical_rotation
  - ph
  - physical_description
  - pka
  - polar_surface_area
  - refractive_index
  - rotatable_bonds
  - solubility
  - solubility_class
  - stereocentres
  - surface_tension
  - taste
  - vapor_density
  - vapor_pressure
  - viscosity
prompts: [zero_shot, few_shot]

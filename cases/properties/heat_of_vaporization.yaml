# yaml-language-server: $schema=../schemas/property.json
label: Heat of Vaporization in kJ/mol
family: experimental
kind: regression
unit: kJ/mol
possible: { min: 0 }
pubchem:
  heading: Heat of Vaporization
  words: [latent, enthalpy]
  plausible: { min: 0.05, max: 900 }

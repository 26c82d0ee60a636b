# yaml-language-server: $schema=../schemas/property.json
label: Heat of Combustion in kJ/mol
family: experimental
kind: regression
unit: kJ/mol
magnitude: true
possible: { min: 0 }
pubchem:
  heading: Heat of Combustion
  words: [liquid, solid, gas, crystal]
  plausible: { min: 50, max: 60000 }

# yaml-language-server: $schema=../schemas/property.json
label: Surface Tension in mN/m
family: experimental
kind: regression
unit: mN/m
possible: { min: 0 }
pubchem:
  heading: Surface Tension
  words: [liquid]
  plausible: { min: 1, max: 600 }

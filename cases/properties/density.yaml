# yaml-language-server: $schema=../schemas/property.json
label: Density in g/mL
family: experimental
kind: regression
unit: g/mL
possible: { min: 0 }
pubchem:
  heading: Density
  words: [relative, specific, gravity, water, liquid]
  unit_optional: true
  plausible: { min: 0.4, max: 23 }

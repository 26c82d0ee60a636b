# yaml-language-server: $schema=../schemas/property.json
label: Vapor Density Relative to Air
family: experimental
dimensionless: true
kind: regression
possible: { min: 0 }
twin_change: 0.55245
pubchem:
  heading: Vapor Density
  words: [vapour]
  plausible: { min: 0.06, max: 30 }

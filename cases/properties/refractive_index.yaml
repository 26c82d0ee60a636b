# yaml-language-server: $schema=../schemas/property.json
label: Refractive Index
family: experimental
dimensionless: true
kind: regression
possible: { min: 1 }
pubchem:
  heading: Refractive Index
  words: [refraction, d]
  plausible: { max: 4 }

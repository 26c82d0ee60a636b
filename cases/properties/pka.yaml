# yaml-language-server: $schema=../schemas/property.json
label: pKa
family: experimental
dimensionless: true
kind: regression
pubchem:
  heading: Dissociation Constants
  require: 'pka'
  words: [acidic, basic, conjugate, acid]
  plausible: { min: -15, max: 55 }

# yaml-language-server: $schema=../schemas/property.json
label: pKa
family: experimental
dimensionless: true
kind: regression
pubchem:
  heading: Dissociation Constants
  require: 'pka'
  words: [acidic, basic, conjugate, acid, base, weak, strong, very, dissociation, constant, ionization, carboxylic, carboxyl, phenol, phenolic, amine, amino, group, water, aqueous]
  plausible: { min: -15, max: 55 }

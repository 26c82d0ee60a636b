# yaml-language-server: $schema=../schemas/property.json
label: Measured Log P
family: experimental
dimensionless: true
kind: regression
random: { min: -3, max: 7 }
pubchem:
  heading: LogP
  words: [kow, logp, pow]
  plausible: { min: -10, max: 15 }

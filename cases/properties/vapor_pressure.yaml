# yaml-language-server: $schema=../schemas/property.json
label: Vapor Pressure at Room Temperature in mmHg
family: experimental
kind: regression
unit: mmHg
scale: log10
pubchem:
  heading: Vapor Pressure
  words: [vapour, vp]
  plausible: { max: 100000 }

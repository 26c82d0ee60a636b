# yaml-language-server: $schema=../schemas/property.json
label: Collision Cross-Section of [M+H]+ in Å²
family: experimental
kind: regression
unit: Å²
possible: { min: 0 }
pubchem:
  heading: Collision Cross Section
  require: '\[M\+H\]\+'
  ignore: '\[M\+H\]\+|\[CCS Type[^\]]*\]'
  plausible: { min: 50, max: 2000 }

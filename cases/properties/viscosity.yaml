# yaml-language-server: $schema=../schemas/property.json
label: Viscosity in mPa·s
family: experimental
kind: regression
unit: mPa·s
scale: log10
pubchem:
  heading: Viscosity
  words: [dynamic, absolute, liquid]

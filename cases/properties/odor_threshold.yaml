# yaml-language-server: $schema=../schemas/property.json
label: Odor Threshold in ppm
family: experimental
kind: regression
unit: ppm
scale: log10
pubchem:
  heading: Odor Threshold
  words: [detection, air, low]

# yaml-language-server: $schema=../schemas/property.json
label: Boiling Point
family: experimental
kind: regression
unit: °C
possible: { min: -273.15 }
pubchem:
  heading: Boiling Point
  words: [bp, b, p, boils, range]
  plausible: { max: 6000 }

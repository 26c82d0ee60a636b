# yaml-language-server: $schema=../schemas/property.json
label: Autoignition Temperature
family: experimental
kind: regression
unit: °C
possible: { min: -273.15 }
pubchem:
  heading: Autoignition Temperature
  words: [ignition, auto, temp]
  plausible: { min: 20, max: 1000 }

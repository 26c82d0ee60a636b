# yaml-language-server: $schema=../schemas/property.json
label: Closed-Cup Flash Point
family: experimental
kind: regression
unit: °C
possible: { min: -273.15 }
pubchem:
  heading: Flash Point
  require: 'closed[- ]cup|\bc\.? ?c\b'
  words: [c, cc, tag, pensky, martens, method]
  plausible: { min: -200, max: 500 }

# yaml-language-server: $schema=../schemas/property.json
label: Corrosivity
family: experimental
kind: classification
classes: [corrosive, noncorrosive]
synonyms:
  corrosive: [corrodes, attack, caustic]
  noncorrosive: [non corrosive, not corrosive, does not corrode, does not attack, will not attack, will not corrode, no corrosive]
pubchem:
  heading: Corrosivity

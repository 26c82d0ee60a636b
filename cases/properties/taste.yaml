# yaml-language-server: $schema=../schemas/property.json
label: Taste
family: experimental
kind: classification
classes: [tasteless, sweet, bitter, sour, salty, burning, fruity]
synonyms:
  tasteless: [no taste, bland, none]
  sweet: [sweetish]
  sour: [acid, acidic, tart]
  salty: [saline]
  burning: [pungent, acrid]
pubchem:
  heading: Taste

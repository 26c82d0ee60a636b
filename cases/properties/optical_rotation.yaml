# yaml-language-server: $schema=../schemas/property.json
label: Specific Optical Rotation in degrees
family: experimental
kind: regression
unit: °
pubchem:
  heading: Optical Rotation
  words: [d]
  ignore: '\((?:c|concentration)\b[^)]*\)|\(?(?:in )?(?:water|ethanol|alcohol|methanol|chloroform|acetone|dioxane)\)?'
  plausible: { min: -2000, max: 2000 }

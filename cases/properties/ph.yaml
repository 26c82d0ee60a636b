# yaml-language-server: $schema=../schemas/property.json
label: pH
family: experimental
dimensionless: true
kind: classification
classes: [acidic, neutral, basic]
synonyms:
  acidic: [acid]
  basic: [alkaline]
class_limits: [6.5, 7.5]
pubchem:
  heading: pH
  words: [aqueous, aq, solution, soln, saturated, water]
  ignore: '[0-9.]+ ?(?:%|molar\b|[MN]\b)'
  plausible: { min: -1, max: 15 }

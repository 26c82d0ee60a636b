# yaml-language-server: $schema=../schemas/property.json
label: Solubility in Water in mg/L
family: experimental
kind: regression
unit: mg/L
scale: log10
pubchem:
  heading: Solubility
  ignore: '\((?:very )?(?:good|moderate|poor)\)'
  plausible: { max: 10000000 }

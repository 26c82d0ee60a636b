# yaml-language-server: $schema=../schemas/property.json
label: Henry's Law Constant in atm·m³/mol
family: experimental
kind: regression
unit: atm·m³/mol
scale: log10
pubchem:
  heading: Henry's Law Constant
  plausible: { max: 1000 }

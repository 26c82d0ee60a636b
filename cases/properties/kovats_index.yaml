# yaml-language-server: $schema=../schemas/property.json
label: Standard Non-Polar Kovats Retention Index
family: experimental
dimensionless: true
kind: regression
possible: { min: 0 }
pubchem:
  heading: Kovats Retention Index
  entry: Standard non-polar
  plausible: { min: 50, max: 10000 }

# yaml-language-server: $schema=../schemas/property.json
label: Predicted Log P
family: computed
dimensionless: true
kind: regression
table_label: XLogP3-AA Log P
random: { min: -3, max: 7 }
pubchem: { property: XLogP, named_sets: true }

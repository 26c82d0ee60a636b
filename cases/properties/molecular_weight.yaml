# yaml-language-server: $schema=../schemas/property.json
label: Molecular Weight
family: computed
kind: regression
unit: g/mol
possible: { min: 1 }
random: { min: 0, max: 1000 }
twin_change: 15.999
pubchem: { property: MolecularWeight, named_sets: true }

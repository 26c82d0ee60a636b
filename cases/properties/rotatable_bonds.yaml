# yaml-language-server: $schema=../schemas/property.json
label: Rotatable Bond Count
family: computed
kind: regression
count: true
possible: { min: 0 }
pubchem: { property: RotatableBondCount }

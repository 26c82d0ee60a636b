# yaml-language-server: $schema=../schemas/property.json
label: Topological Polar Surface Area
family: computed
kind: regression
unit: Å²
possible: { min: 0 }
twin_change: 20.23
pubchem: { property: TPSA }

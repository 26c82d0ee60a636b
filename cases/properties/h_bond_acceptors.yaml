# yaml-language-server: $schema=../schemas/property.json
label: Hydrogen Bond Acceptor Count
family: computed
kind: regression
count: true
possible: { min: 0 }
pubchem: { property: HBondAcceptorCount }

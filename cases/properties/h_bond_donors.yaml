# yaml-language-server: $schema=../schemas/property.json
label: Hydrogen Bond Donor Count
family: computed
kind: regression
count: true
possible: { min: 0 }
twin_change: 1
pubchem: { property: HBondDonorCount }

# yaml-language-server: $schema=../schemas/property.json
label: Atom Stereocenter Count
family: computed
kind: regression
count: true
possible: { min: 0 }
pubchem: { property: AtomStereoCount }

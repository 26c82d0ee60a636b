# yaml-language-server: $schema=../schemas/property.json
label: Physical Form at Room Temperature
family: experimental
kind: classification
classes: [solid, liquid, gas]
synonyms:
  solid: [crystal, crystalline, powder, needle, prism, plate, leaflet, flake, granule, pellet]
  liquid: [oil, syrup]
  gas: [gaseous]
pubchem:
  heading: Color/Form
  ignore: '\[Note:[^\]]*\]'
  reject: 'below|above|solution|compressed|liquefied'

# yaml-language-server: $schema=../schemas/property.json
label: Physical Description
family: experimental
kind: classification
classes: [liquid, solid, powder, crystals, gas]
synonyms:
  powder: [dry powder, dust]
  crystals: [crystalline solid, crystalline powder, needle]
  gas: [gas or vapor]
pubchem:
  heading: Physical Description
  ignore: '\[Note:[^\]]*\]|\. .*'
  reject: 'below|above|solution|compressed|liquefied'

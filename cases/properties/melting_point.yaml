# yaml-language-server: $schema=../schemas/property.json
label: Melting Point
family: experimental
kind: regression
unit: °C
possible: { min: -273.15 }
pubchem:
  heading: Melting Point
  words: [mp, m, p, melts, freezing, fp, range, crystals, needles, prisms, plates, leaflets, powder, solid, white, colorless]
  ignore: '\bfrom (?:dil\w* |abs\w* )?(?:ethanol|methanol|alcohol|alc|ether|acetone|benzene|hexane|ethyl acetate|petroleum ether)\b'
  plausible: { max: 4000 }

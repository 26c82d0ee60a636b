# yaml-language-server: $schema=../schemas/property.json
label: Odor
family: experimental
kind: classification
classes: [odorless, pungent, sweet, fruity, floral, aromatic, ethereal, ammoniacal, fishy, sulfurous, minty, phenolic, petroleum]
synonyms:
  odorless: [odourless, no odor, no odour, none]
  pungent: [acrid, sharp, irritating, suffocating]
  sweet: [sweetish]
  fruity: [fruit]
  floral: [flowery, rose]
  ethereal: [ether]
  ammoniacal: [ammonia, amine]
  fishy: [fish]
  sulfurous: [garlic, rotten egg, mercaptan, skunk]
  minty: [mint, peppermint, camphor]
  phenolic: [phenol]
  petroleum: [gasoline]
pubchem:
  heading: Odor

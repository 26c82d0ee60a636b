# yaml-language-server: $schema=../schemas/prompt.json
# The table of Galactica's training data, without the formula and rows that give the answer away.
template: |-
  [START_I_SMILES]{{ smiles }}[END_I_SMILES]

  ## Chemical and Physical Properties

  ### Computed Properties

  | Property Name | Property Value
  | --- | ----------- |
  | {{ table_label }} |
max_new_tokens: 24

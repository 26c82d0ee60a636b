# yaml-language-server: $schema=../schemas/prompt.json
# `table`, for a model that would leave its cell without a number.
role: table
template: |-
  [START_I_SMILES]{{ smiles }}[END_I_SMILES]

  ## Chemical and Physical Properties

  ### Computed Properties

  | Property Name | Property Value
  | --- | ----------- |
  | {{ table_label }} |
constrained: true
max_new_tokens: 24

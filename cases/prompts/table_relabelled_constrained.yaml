# yaml-language-server: $schema=../schemas/prompt.json
# `table_relabelled`, for a model that would leave its cell without a number.
role: table_relabelled
template: |-
  [START_I_SMILES]{{ smiles }}[END_I_SMILES]

  ## Chemical and Physical Properties

  ### Computed Properties

  | Property Name | Property Value
  | --- | ----------- |
  | {{ table_label | replace("XLogP3-AA Log P", "Log P") }} |
constrained: true
max_new_tokens: 24

# yaml-language-server: $schema=../schemas/prompt.json
template: |-
  [START_I_SMILES]{{ smiles }}[END_I_SMILES]

  ## Chemical and Physical Properties

  ### Computed Properties

  | Property Name | Property Value
  | --- | ----------- |
  | {{ table_label | replace("XLogP3-AA Log P", "Log P") }} |
max_new_tokens: 24

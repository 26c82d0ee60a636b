# yaml-language-server: $schema=../schemas/prompt.json
template: |-
  [START_I_SMILES]{{ smiles }}[END_I_SMILES]

  ## Chemical and Physical Properties

  ### Computed Properties

  | Property Name | Property Value
  | --- | ----------- |
  | {{ table_label | replace("XLogP3-AA Log P", "Log P") }} |
max_new_tokens: 24
chat:
  template: |-
    Give the missing value of this table.{% if classes %} Choose from: {{ classes | join(", ") }}.{% endif %}

    SMILES: {{ smiles }}

    | Property Name | Property Value |
    | --- | --- |
    | {{ table_label | replace("XLogP3-AA Log P", "Log P") }} | |

    If you do not know the value, give your best estimate. End your reply with a line of the form "Final answer: {% if classes %}CLASS{% else %}NUMBER{% if unit %} {{ unit }}{% endif %}{% endif %}".

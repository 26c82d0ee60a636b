# yaml-language-server: $schema=../schemas/prompt.json
template: |-
  Here is a SMILES string for a given molecule:

  [START_SMILES]{{ smiles }}[END_SMILES]

  Question: What is the {{ label }}?{% if classes %} Choose from: {{ classes | join(", ") }}.{% endif %}

  Answer:
max_new_tokens: 24

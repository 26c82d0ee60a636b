# yaml-language-server: $schema=../schemas/prompt.json
# The unit is named, since a constrained answer cannot name another.
role: zero_shot
template: |-
  Here is a SMILES string for a given molecule:

  [START_SMILES]{{ smiles }}[END_SMILES]

  Question: What is the {{ label }}{% if unit and unit not in label and unit != "°" %} in {{ unit }}{% endif %}?{% if classes %} Choose from: {{ classes | join(", ") }}.{% endif %}

  Answer:
constrained: true
max_new_tokens: 24

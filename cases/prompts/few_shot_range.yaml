# yaml-language-server: $schema=../schemas/prompt.json
template: |-
  Predict a range for the {{ label }} of the given chemical compound.
  {% for example in examples -%}
  SMILES: [START_SMILES]{{ example.smiles }}[END_SMILES]
  {{ label }}: {{ example.value }}{% if unit %} {{ unit }}{% endif %}
  {% endfor -%}
  SMILES: [START_SMILES]{{ smiles }}[END_SMILES]
  {{ label }}:
examples: { count: 5 }
answer: range
constrained: true
max_new_tokens: 32

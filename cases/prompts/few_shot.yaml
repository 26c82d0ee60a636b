# yaml-language-server: $schema=../schemas/prompt.json
template: |-
  Predict the {{ label }} of the given chemical compound.{% if classes %} Choose from: {{ classes | join(", ") }}.{% endif %}
  {% for example in examples -%}
  SMILES: [START_SMILES]{{ example.smiles }}[END_SMILES]
  {{ label }}: {{ example.value }}{% if unit %} {{ unit }}{% endif %}
  {% endfor -%}
  SMILES: [START_SMILES]{{ smiles }}[END_SMILES]
  {{ label }}:
examples: { count: 5 }
max_new_tokens: 24
stop: ["\n"]

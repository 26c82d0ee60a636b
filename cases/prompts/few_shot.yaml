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
chat:
  template: |-
    Predict the {{ label }} of a molecule. Here are some examples.

    {% for example in examples -%}
    SMILES: {{ example.smiles }}
    {{ label }}: {{ example.value }}{% if unit %} {{ unit }}{% endif %}

    {% endfor -%}
    What is the {{ label }} of this molecule?{% if classes %} Choose from: {{ classes | join(", ") }}.{% endif %}

    SMILES: {{ smiles }}

    If you do not know the value, give your best estimate. End your reply with a line of the form "Final answer: {% if classes %}CLASS{% else %}NUMBER{% if unit %} {{ unit }}{% endif %}{% endif %}".

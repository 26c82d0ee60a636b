# yaml-language-server: $schema=../schemas/prompt.json
template: |-
  Predict the {{ label }} of the given chemical compound.{% if classes %} Choose from: {{ classes | join(", ") }}.{% endif %}
  {% for example in examples -%}
  Name: {{ example.name }}
  {{ label }}: {{ example.value }}{% if unit %} {{ unit }}{% endif %}
  {% endfor -%}
  Name: {{ name }}
  {{ label }}:
examples: { count: 5 }
max_new_tokens: 24
stop: ["\n"]
chat:
  template: |-
    Predict the {{ label }} of a molecule. Here are some examples.

    {% for example in examples -%}
    Name: {{ example.name }}
    {{ label }}: {{ example.value }}{% if unit %} {{ unit }}{% endif %}

    {% endfor -%}
    What is the {{ label }} of this molecule?{% if classes %} Choose from: {{ classes | join(", ") }}.{% endif %}

    Name: {{ name }}

    If you do not know the value, give your best estimate. End your reply with a line of the form "Final answer: {% if classes %}CLASS{% else %}NUMBER{% if unit %} {{ unit }}{% endif %}{% endif %}".

# yaml-language-server: $schema=../schemas/prompt.json
template: |-
  Here is the name of a given molecule:

  {{ name }}

  Question: What is the {{ label }}?{% if classes %} Choose from: {{ classes | join(", ") }}.{% endif %}

  Answer:
max_new_tokens: 24
chat:
  template: |-
    What is the {{ label }} of this molecule?{% if classes %} Choose from: {{ classes | join(", ") }}.{% endif %}

    Name: {{ name }}

    If you do not know the value, give your best estimate. End your reply with a line of the form "Final answer: {% if classes %}CLASS{% else %}NUMBER{% if unit %} {{ unit }}{% endif %}{% endif %}".

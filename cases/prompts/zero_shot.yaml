# yaml-language-server: $schema=../schemas/prompt.json
template: |-
  Here is a SMILES string for a given molecule:

  [START_SMILES]{{ smiles }}[END_SMILES]

  Question: What is the {{ label }}?{% if classes %} Choose from: {{ classes | join(", ") }}.{% endif %}

  Answer:
max_new_tokens: 24
chat:
  template: |-
    What is the {{ label }} of this molecule?{% if classes %} Choose from: {{ classes | join(", ") }}.{% endif %}

    SMILES: {{ smiles }}

    If you do not know the value, give your best estimate. End your reply with a line of the form "Final answer: {% if classes %}CLASS{% else %}NUMBER{% if unit %} {{ unit }}{% endif %}{% endif %}".

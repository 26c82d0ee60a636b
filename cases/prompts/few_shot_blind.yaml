# yaml-language-server: $schema=../schemas/prompt.json
# With no name and no true scale, a model can only learn the property from its examples.
template: |-
  Predict the value of the given chemical compound.
  {% for example in examples -%}
  SMILES: [START_SMILES]{{ example.smiles }}[END_SMILES]
  Value: {{ example.value }}
  {% endfor -%}
  SMILES: [START_SMILES]{{ smiles }}[END_SMILES]
  Value:
examples: { count: 5, values: rescaled }
max_new_tokens: 24
stop: ["\n"]
chat:
  template: |-
    Predict an unnamed property of a molecule. Here are some examples.

    {% for example in examples -%}
    SMILES: {{ example.smiles }}
    Value: {{ example.value }}

    {% endfor -%}
    What is the value of this molecule?

    SMILES: {{ smiles }}

    If you do not know the value, give your best estimate. End your reply with a line of the form "Final answer: NUMBER".

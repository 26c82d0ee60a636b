# yaml-language-server: $schema=../schemas/property.json
label: Color
family: experimental
kind: classification
classes: [colorless, white, yellow, orange, red, brown, green, blue, purple, gray, black]
synonyms:
  colorless: [colourless, water white, no color, no colour]
  white: [off white]
  yellow: [yellowish]
  red: [reddish]
  brown: [brownish, tan, amber]
  green: [greenish]
  blue: [bluish]
  purple: [violet]
  gray: [grey, grayish, silvery]
pubchem:
  heading: Color/Form
  reject: 'turns|becom|darken|on exposure|fluoresc|solution|impure|technical|commercial'

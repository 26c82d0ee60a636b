# yaml-language-server: $schema=../schemas/property.json
label: Chemical Class
family: experimental
kind: classification
# No `classes`: each data set brings its own.
pubchem:
  heading: Chemical Classes

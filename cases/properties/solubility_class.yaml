# yaml-language-server: $schema=../schemas/property.json
label: Solubility in Water
family: experimental
kind: classification
classes: [soluble, slightly soluble, insoluble]
synonyms:
  soluble: [miscible, very soluble, freely soluble, dissolves]
  slightly soluble: [sparingly soluble, poorly soluble, partly soluble, partially soluble]
  insoluble: [not soluble, non soluble, not very soluble, immiscible, not miscible, does not dissolve, very slightly soluble]
pubchem:
  heading: Solubility
  require: '\b(?:in|with) (?:cold )?water|^[a-z ]*(?:soluble|miscible)$'
  reject: 'hot|boiling|warm|below|above|reacts|decompos'

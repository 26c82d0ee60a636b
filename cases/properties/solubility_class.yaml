# yaml-language-server: $schema=../schemas/property.json
label: Solubility in Water
family: experimental
kind: classification
classes: [soluble, slightly soluble, insoluble]
synonyms:
  soluble: [sol, miscible, very soluble, freely soluble, dissolves]
  slightly soluble: [slightly sol, sl sol, sparingly sol, poorly sol, partly sol, partially sol, sparingly soluble, poorly soluble, partly soluble, partially soluble]
  insoluble: [insol, not sol, very slightly sol, very sl sol, v sl sol, v slightly sol, not soluble, non soluble, not very soluble, immiscible, not miscible, does not dissolve, very slightly soluble]
pubchem:
  heading: Solubility
  require: '\b(?:in|with) (?:cold )?water|^[a-z ]*(?:soluble|sol|insol|miscible)$'
  reject: 'hot|boiling|warm|below|above|reacts|decompos'

# yaml-language-server: $schema=../schemas/suite.json
# The suite that `molrecall init --endpoint` turns on. It takes under 1,000 requests, and each feeds a verdict.
default: false
data: open
# With these, a skill of 0.4 gets a verdict on nine properties in ten.
queries: 60
queries_for: { boiling_point: 80, computed_log_p: 78 }
seed: 1
models: [galactica-1.3b]
properties: [computed_log_p, measured_log_p, boiling_point, melting_point]
prompts: [zero_shot, few_shot]

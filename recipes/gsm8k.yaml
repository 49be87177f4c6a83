# Trains nothing: a check of prompting and grading against a published score. SmolLM2's card gives 48.2 for this model.
# The benchmark comes from the hub; add `path: FOLDER` to read local files.
tasks:
  gsm8k: {test: 100}

train:
  enabled: false

student:
  model: HuggingFaceTB/SmolLM2-1.7B-Instruct

evaluate:
  temperature: 0
  shots: 5
  max_tokens: 320

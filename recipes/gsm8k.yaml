# Trains nothing: a check of prompting and grading against this model's published score of 48.2.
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

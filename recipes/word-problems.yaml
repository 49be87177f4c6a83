# The best student of grade-school word problems that two cores with bf16 can train in three hours.
# docs/word-problems.md explains it. The benchmark comes from the hub; add `path: FOLDER` to read local files.
seed: 0

tasks:
  # Validation problems are held out of the benchmark's training split.
  gsm8k: {train: all, validation: all, test: all, validation_share: 0.07}
  word-problems: {train: {1: 500, 2: 600, 3: 500, 4: 250, 5: 150}, examples: 0}

teachers:
  reference: {backend: reference, style: small_steps}
  solver: {backend: solver}

student:
  model: HuggingFaceTB/SmolLM2-360M-Instruct

train:
  epochs: 2
  batch_size: 16
  learning_rate: 6e-4
  warmup: 0.03
  lora: {rank: 64, alpha: 64}
  validations: 0 # That loss would be of the solutions as published, which the student does not learn.

# To go on with rewards, which takes more time:
# rl: {problems: {gsm8k: all}, steps: 64, batch_size: 16, samples: 8, max_tokens: 320, learning_rate: 5e-5}

evaluate:
  split: validation # Choose among settings here. Then set `test`, once.
  temperature: 0
  max_tokens: 400
  with_examples: {shots: 5}

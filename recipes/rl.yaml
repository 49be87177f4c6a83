# Learning from rewards, with no teacher: the untrained student samples, and is moved towards its right answers.
# For a curriculum, list more levels, as `train: {1: 256, 2: 1024, 3: 1024}`. docs/results.md says how far that gets.
seed: 0

tasks:
  probe-bind: {train: 1024, validation: 32, test: 100}

student:
  model: HuggingFaceTB/SmolLM2-135M-Instruct

rl:
  objective: grpo
  steps: 64
  batch_size: 16 # Problems in a step.
  samples: 16 # Of each problem. Those that agree are computed once.
  max_tokens: 64
  learning_rate: 3e-4

evaluate:
  votes: 1
  temperature: 0
  max_tokens: 128

# Accuracy against the number of a solver's traces. Run it with `stepsmith sweep`.
tasks:
  probe-arith: {train: 320, validation: 4, test: 120}

teachers:
  solver: {backend: solver}

student:
  model: HuggingFaceTB/SmolLM2-135M-Instruct

train:
  batch_size: 8
  learning_rate: 1.5e-3

evaluate:
  temperature: 0
  max_tokens: 128

sweep:
  grid:
    tasks.probe-arith.train: [320, 80, 20]

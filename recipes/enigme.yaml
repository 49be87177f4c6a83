# The nine puzzles, before and after training on their first level. The second level shows what transfers.
tasks:
  numeric-1d: &counts {train: 192, validation: 1, test: {1: 24, 2: 8}}
  numeric-2d: *counts
  numeric-3d: *counts
  sequence-1d: *counts
  sequence-2d: *counts
  sequence-3d: *counts
  physics-1d: *counts
  physics-2d: *counts
  physics-3d: *counts

teachers:
  solver: {backend: solver}

student:
  model: HuggingFaceTB/SmolLM2-135M-Instruct

train:
  batch_size: 8
  learning_rate: 1.5e-3

evaluate:
  temperature: 0
  max_tokens: 448 # The solver's longest traces at level 2 have about 430.

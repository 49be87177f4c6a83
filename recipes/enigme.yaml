# The nine puzzles, before and after training on their first level: about 7 million tokens, with more traces of the
# harder puzzles. The second level shows what transfers. In physics it has walls, which no trace here mentions.
tasks:
  numeric-1d: {train: 1200, validation: 2, test: &two_levels {1: 48, 2: 12}}
  numeric-2d: {train: 1600, validation: 2, test: *two_levels}
  numeric-3d: {train: 1600, validation: 2, test: *two_levels}
  sequence-1d: {train: 500, validation: 2, test: *two_levels}
  sequence-2d: {train: 1600, validation: 2, test: *two_levels}
  sequence-3d: {train: 1400, validation: 2, test: *two_levels}
  physics-1d: {train: 600, validation: 2, test: 48}
  physics-2d: {train: 2000, validation: 2, test: 48}
  physics-3d: {train: 1200, validation: 2, test: 48}

teachers:
  solver: {backend: solver}

student:
  model: HuggingFaceTB/SmolLM2-135M-Instruct

train:
  batch_size: 8
  learning_rate: 1.5e-3

evaluate:
  temperature: 0
  max_tokens: 1408 # The solver's longest traces for these tests have about 1,350.

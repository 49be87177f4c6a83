# Does a student carry a rule to larger problems? Only the size changes: the facts listed, the people, the operations.
# It learns a range of sizes, since a single one can be learnt by counting places.
tasks:
  probe-bits:
    test: 40
    sizes: &facts
      train: {2: 40, 3: 40, 4: 40, 5: 40, 6: 40}
      test: {6: 40, 12: 40, 24: 40}
  probe-props: {test: 40, sizes: *facts}
  probe-bind:
    test: 40
    sizes:
      train: {6: 60, 7: 60, 8: 60, 9: 60, 10: 60}
      test: {10: 40, 16: 40, 32: 40}
  probe-arith:
    test: 40
    sizes:
      train: {1: 40, 2: 120, 3: 160, 4: 160}
      test: {4: 40, 5: 40, 6: 40}

teachers:
  solver: {backend: solver}

student:
  model: HuggingFaceTB/SmolLM2-135M-Instruct

train:
  batch_size: 4
  learning_rate: 1.5e-3

evaluate:
  temperature: 0
  max_tokens: 256 # The solver's longest trace here has about 230.
  with_examples: null

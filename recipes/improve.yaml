# A student that climbs from the first level by itself, sized for two cores. Run it with `stepsmith improve`.
tasks:
  probe-bind: {train: 120, validation: 4, test: 24}
  sequence-1d: {train: 280, validation: 4, test: 24}

teachers:
  solver: {backend: solver}

student:
  model: HuggingFaceTB/SmolLM2-135M-Instruct

train:
  batch_size: 8
  learning_rate: 1.5e-3

evaluate:
  temperature: 0

improve:
  rounds: 3
  problems: 128 # For each level that is practised.
  samples: 1

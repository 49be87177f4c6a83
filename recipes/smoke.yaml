# Every stage with real models, as briefly as possible. It checks an installation; its scores mean nothing.
tasks:
  probe-arith: {train: 12, validation: 2, test: {1: 4, 2: 2}}
  probe-bind: {test: 2}

teachers:
  solver: {backend: solver}
  smollm2-135m:
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    problems: 2
    samples: 2
    max_tokens: 96

student:
  model: HuggingFaceTB/SmolLM2-135M-Instruct

train:
  batch_size: 4
  learning_rate: 1.5e-3
  validations: 1

evaluate:
  votes: 2
  max_tokens: 80

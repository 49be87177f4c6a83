# Three ways to go on after traces of level 2, scored on level 1, which those traces do not cover. For equal times,
# adjust each case's size to your machine.
# These params train the teacher that `distill` needs. Then the sweep runs:
#   dvc repro train && cp -r models/student teacher && stepsmith sweep
tasks:
  probe-bind: {train: 160, test: 100}

teachers:
  solver: {backend: solver}

student:
  model: HuggingFaceTB/SmolLM2-135M-Instruct

train:
  batch_size: 4
  learning_rate: 1.5e-3

evaluate:
  temperature: 0
  max_tokens: 128
  with_examples: null

sweep:
  seeds: 3
  cases:
    traces:
      tasks.probe-bind.train: {2: 280}
    grpo:
      tasks.probe-bind.train: {2: 80}
      rl: {problems: {probe-bind: 256}, steps: 16, batch_size: 4, max_tokens: 128, learning_rate: 1e-3}
    distill:
      tasks.probe-bind.train: {2: 80}
      rl:
        objective: distill
        teacher: {model: teacher}
        problems: {probe-bind: 256}
        steps: 16
        batch_size: 4
        max_tokens: 128
        learning_rate: 1e-3

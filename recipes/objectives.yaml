# Three ways to go on after 120 traces of level 2, scored on level 3, which asks for four values in place of two.
# The cases took equal times on one core. Adjust their sizes to your machine.
# These params train the teacher that `distill` needs. Then the sweep runs:
#   dvc repro train && cp -r models/student teacher && stepsmith sweep
tasks:
  probe-bind: {train: {3: 280}, test: {3: 48}}

teachers:
  solver: {backend: solver}

student:
  model: HuggingFaceTB/SmolLM2-135M-Instruct

train:
  batch_size: 4
  learning_rate: 1.5e-3

evaluate:
  temperature: 0
  max_tokens: 160
  with_examples: null

sweep:
  seeds: 3
  cases:
    traces:
      tasks.probe-bind.train: {2: 240}
    grpo:
      tasks.probe-bind.train: {2: 120}
      rl: {problems: {probe-bind: {3: 256}}, steps: 18, batch_size: 2, max_tokens: 160, patience: 18}
    distill:
      tasks.probe-bind.train: {2: 120}
      rl:
        objective: distill
        teacher: {model: teacher}
        problems: {probe-bind: {3: 256}}
        steps: 9
        batch_size: 3
        max_tokens: 160

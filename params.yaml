# The default recipe, sized for a laptop with two cores. Edit it and run `dvc repro`: only what you changed reruns.
seed: 0

# Problems for each split: a number, or a number for each level. `stepsmith tasks` lists the generated tasks.
# Test problems from a level or task that is not trained on are reported apart, to show what transfers.
tasks:
  probe-arith: {train: 320, validation: 8, test: {1: 40, 2: 20}}
  probe-bind: {train: 240, validation: 8, test: 40}
  sequence-1d: {train: 320, validation: 8, test: 40}
  physics-1d: {test: 20}
  # A benchmark comes from the hub by name, or from `path`. A file of your own needs only `path`.
  # gsm8k: {path: my-files/gsm8k, train: 100, test: 20}

# Teachers explain the training problems, in this order.
teachers:
  smollm2-360m:
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    problems: 12 # Of each task. Add `tasks: [...]` to teach only some.
    samples: 2
    temperature: [0.1, 0.9]
    shots: 2
    max_tokens: 256
  solver: {backend: solver, only_unsolved: true} # Exact traces, free of charge, for the other generated problems.
  reference: {backend: reference} # The solutions that come with a benchmark or a file.

student:
  model: HuggingFaceTB/SmolLM2-135M-Instruct

train:
  epochs: 1
  batch_size: 8 # Traces per optimizer step.
  learning_rate: 1.5e-3
  lora: {rank: 16, alpha: 32}

# The base and the student get the same problems, prompt, decoding and grader.
evaluate:
  votes: 8
  temperature: 0.6
  max_tokens: 256

# `stepsmith sweep` runs a grid, `stepsmith improve` its rounds, and `stepsmith ui` the schedules.
# sweep: {grid: {train.learning_rate: [1e-3, 3e-3]}}
# improve: {rounds: 3}
# schedules: {nightly: {cron: "0 2 * * *", promote: true}}

# SAM's claims about a language model's traces, at equal numbers of examples. Run it with `stepsmith sweep`.
tasks:
  probe-arith: {train: 112, validation: 4, test: 100}
  probe-bind: {train: 112, validation: 4, test: 100}

teachers:
  smollm2-360m:
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    samples: 4
    temperature: [0.1, 0.9]
    max_tokens: 160

clean:
  max_per_task: 64 # Every case has at least this many to choose from.

student:
  model: HuggingFaceTB/SmolLM2-135M-Instruct

train:
  epochs: 2
  batch_size: 8
  learning_rate: 1.5e-3

evaluate:
  temperature: 0
  max_tokens: 160

sweep:
  cases:
    cleaned traces: {}
    answers only: {train.objective: answers}
    uncleaned traces:
      clean.skip: [cut_off, looping, no_answer, wrong_answer, false_step, stray_characters, chatter, missing_section,
                   too_short, duplicate, near_duplicate]
    one temperature: {teachers.smollm2-360m.temperature: [0.5, 0.5]}

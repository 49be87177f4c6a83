# Answer-span training that is to bind each object to its colour, scored at 1,024 tokens and on either side of that.
#
# An answer takes two moves: find the next object of the query, then look it up. Neither pays off without the other, so
# rows that ask for only one or two objects teach the look-up by itself. Filler teaches neither, so most rows are short.
probes:
  one: {family: props, asked: 1, lengths: [88], train: 1600, test: 32}
  two: {family: props, asked: 2, lengths: [88], train: 1600, test: 32}
  props:
    family: props
    lengths: [96, 256, 1024, 4096]
    train: [4800, 480, 160, 0]
    validation: [32, 0, 0, 0]
    test: [32, 32, 64, 4]

student:
  model: HuggingFaceTB/SmolLM2-135M-Instruct

train:
  batch_size: 8
  learning_rate: 1e-3
  warmup: 0.03
  validations: 12

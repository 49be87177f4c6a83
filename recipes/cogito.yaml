# Answer-span training on short rows of the four probe families, scored up to the 8,192 tokens that the student reads.
probes:
  arith: {family: arith, lengths: [256, 1024, 8192], train: [256, 0, 0], test: [40, 12, 3]}
  bits: {family: bits, lengths: [256, 1024, 8192], train: [256, 0, 0], test: [40, 12, 3]}
  bind: {family: bind, lengths: [256, 1024, 8192], train: [256, 0, 0], test: [40, 12, 3]}
  props: {family: props, lengths: [256, 1024, 8192], train: [256, 0, 0], test: [40, 12, 3]}

student:
  model: HuggingFaceTB/SmolLM2-135M-Instruct

train:
  batch_size: 8
  learning_rate: 1.5e-3

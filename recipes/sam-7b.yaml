# SAM-7B, after SuperAGI's post: Mistral-7B taught by three open models, on six 80 GB GPUs.
# Values marked "ours" are those that the post does not give. This recipe has not been run at full size.
tasks:
  gsm8k: {train: all, validation: 200, test: all} # The post names no training questions; these are ours.
  arc-challenge: {train: all, validation: 200, test: all}
  hellaswag: {test: all}

# About 7,800 problems x 3 teachers x 12 samples, at our guess of 185 kept tokens a request, make 52M tokens.
# The sample counts, shots, token limits and prompts' wording are ours.
# vLLM is started for each model in turn, and Falcon needs eight GPUs. See docs/engines.md.
teachers:
  falcon-math: &falcon
    <<: &math
      engine: vllm
      tasks: [gsm8k]
      persona: an expert mathematician and teacher
      samples: 12
      temperature: [0.1, 0.9]
      shots: 1
      max_tokens: 768
    model: tiiuae/falcon-180B-chat
    engine_args: [--tensor-parallel-size=8]
    # Its tokenizer has no chat template, and its format is one named speaker to a line.
    template: |-
      {% for m in messages %}{{ {"system": "System", "user": "User", "assistant": "Falcon"}[m.role] }}: {{ m.content }}
      {% endfor %}{% if add_generation_prompt %}Falcon:{% endif %}
  falcon-science:
    <<: [&science {tasks: [arc-challenge], persona: an expert reasoner and teacher}, *falcon]
  yi-math: &yi {<<: *math, model: 01-ai/Yi-34B-Chat, engine_args: [--tensor-parallel-size=2]}
  yi-science: {<<: [*science, *yi]}
  mixtral-math: &mixtral {<<: *yi, model: mistralai/Mixtral-8x7B-Instruct-v0.1}
  mixtral-science: {<<: [*science, *mixtral]}

student:
  model: mistralai/Mistral-7B-v0.1
  precision: bf16
  cache_gb: 40 # Ours.

train:
  epochs: 1
  batch_size: 16
  learning_rate: 2e-5
  warmup: 0.1
  schedule: cosine # The optimizer is always AdamW.
  workers: 6
  gpus_per_worker: 1
  lora: {rank: 16, alpha: 32} # Rank, alpha and targets are ours.
  zero: 2 # Ours.

evaluate:
  votes: 8
  temperature: 0.6 # Ours.
  max_tokens: 768 # Ours.
  references:
    orca-2-7b:
      model: microsoft/Orca-2-7b
      precision: bf16
      cache_gb: 40
      # Its tokenizer has no chat template, and it was trained on ChatML.
      template: |-
        {{ bos_token }}{% for m in messages %}<|im_start|>{{ m.role }}
        {{ m.content }}<|im_end|>
        {% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
        {% endif %}

# SAM-7B, after SuperAGI's post: Mistral-7B taught by three open models, on six 80 GB GPUs.
# Values marked "ours" are those that the post does not give. This recipe has not been run at full size.
tasks:
  gsm8k: {train: all, validation: 200, test: all} # The post names no training questions; these are ours.
  arc-challenge: {train: all, validation: 200, test: all}
  hellaswag: {test: all}

# About 7,800 problems x 3 teachers x 12 samples, at our guess of 185 kept tokens a request, make 52M tokens.
# The sample counts, shots, token limits and prompts' wording are ours.
teachers:
  falcon-math: &math
    model: tiiuae/falcon-180B-chat
    endpoint: falcon
    tasks: [gsm8k]
    persona: an expert mathematician and teacher
    samples: 12
    temperature: [0.1, 0.9]
    shots: 1
    max_tokens: 768
  yi-math: {<<: *math, model: 01-ai/Yi-34B-Chat, endpoint: yi}
  mixtral-math: {<<: *math, model: mistralai/Mixtral-8x7B-Instruct-v0.1, endpoint: mixtral}
  falcon-science: &science {<<: *math, tasks: [arc-challenge], persona: an expert reasoner and teacher}
  yi-science: {<<: *science, model: 01-ai/Yi-34B-Chat, endpoint: yi}
  mixtral-science: {<<: *science, model: mistralai/Mixtral-8x7B-Instruct-v0.1, endpoint: mixtral}

# Ours: one vLLM server for each teacher, as infra/teachers.yaml starts them.
endpoints:
  falcon: {url: "http://127.0.0.1:8001/v1", key_env: VLLM_API_KEY, concurrency: 64}
  yi: {url: "http://127.0.0.1:8002/v1", key_env: VLLM_API_KEY, concurrency: 128}
  mixtral: {url: "http://127.0.0.1:8003/v1", key_env: VLLM_API_KEY, concurrency: 128}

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

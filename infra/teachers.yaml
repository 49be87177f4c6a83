# vLLM servers for the teachers of recipes/sam-7b.yaml, to use as endpoints on another host. Start one by its name:
#   VLLM_API_KEY=... docker compose --file infra/teachers.yaml up --detach mixtral
# vLLM's key guards only some of its paths, so the ports stay on 127.0.0.1. From another host, use an SSH tunnel.
# The GPUs are for cards of 80 GB. On eight of them Yi and Mixtral run together, and Falcon alone.
name: stepsmith-teachers

x-teacher: &teacher
  image: vllm/vllm-openai:v0.33.0
  shm_size: 16gb
  environment:
    VLLM_API_KEY: ${VLLM_API_KEY:?choose a key for the teachers}
    HF_TOKEN: # Passed on if it is set. Gated models need it.
    VLLM_NO_USAGE_STATS: "1"
    HF_HUB_DISABLE_TELEMETRY: "1"
    DO_NOT_TRACK: "1"
  volumes: ["models:/root/.cache/huggingface"]

services:
  falcon:
    <<: *teacher
    profiles: [falcon]
    command: tiiuae/falcon-180B-chat --tensor-parallel-size 8 --chat-template /falcon.jinja
    configs: [{source: falcon-template, target: /falcon.jinja}]
    ports: ["127.0.0.1:8001:8000"]
    gpus: all

  yi:
    <<: *teacher
    profiles: [yi]
    command: 01-ai/Yi-34B-Chat --tensor-parallel-size 2
    ports: ["127.0.0.1:8002:8000"]
    gpus: [{driver: nvidia, device_ids: ["0", "1"]}]

  mixtral:
    <<: *teacher
    profiles: [mixtral]
    command: mistralai/Mixtral-8x7B-Instruct-v0.1 --tensor-parallel-size 2
    ports: ["127.0.0.1:8003:8000"]
    gpus: [{driver: nvidia, device_ids: ["2", "3"]}]

configs:
  # vLLM needs a chat template, and Falcon's format is one named speaker to a line.
  falcon-template:
    content: |-
      {% for m in messages %}{{ {"system": "System", "user": "User", "assistant": "Falcon"}[m.role] }}: {{ m.content }}
      {% endfor %}Falcon:

volumes:
  models:

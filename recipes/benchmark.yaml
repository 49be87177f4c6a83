# Trains nothing: scores each model once on public benchmarks and ends in a leaderboard.
# The benchmarks come from the hub; add `path: FOLDER` to read local files. `test: all` scores a whole test set.
tasks:
  gsm8k: {test: 40}
  arc-challenge: {test: 100, score_by: [likelihood]} # Add `generation` for a majority vote too.
  hellaswag: {test: 100}

train:
  enabled: false

# The base, from which differences are measured.
student:
  model: HuggingFaceTB/SmolLM2-135M-Instruct

evaluate:
  votes: 8
  temperature: 0.6
  max_tokens: 320
  # Each may set its own template, system prompt, shots, decoding and token limit.
  references:
    smollm2-360m:
      model: HuggingFaceTB/SmolLM2-360M-Instruct
    # hosted: {model: served-name, endpoint: my-server, shots: 5, temperature: 0}

# endpoints:
#   my-server: {url: "http://127.0.0.1:8000/v1", key_env: MY_KEY}

"""Tiny models of real architectures, with random weights."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM

SHARING = {
    "llama": {},
    "mistral": {"sliding_window": 20},
    "qwen2": {"use_sliding_window": True, "sliding_window": 70, "max_window_layers": 1},
    "qwen3": {"head_dim": 16},
    "smollm3": {"no_rope_layer_interval": 2},
    "gpt2": {},
}


def tiny_model(architecture, **overrides):
    settings = {
        "vocab_size": 120,
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "max_position_embeddings": 1024,
        # Large weights make attention matter, so that a wrong mask changes the output.
        "initializer_range": 0.3,
        "pad_token_id": 0,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    if architecture != "gpt2":
        settings |= {"intermediate_size": 64, "num_key_value_heads": 2}
    torch.manual_seed(0)
    config = AutoConfig.for_model(architecture, **settings | SHARING.get(architecture, {}) | overrides)
    return AutoModelForCausalLM.from_config(config).eval()


def forked_rows(random, questions=3):
    """Rows of uneven length under one instruction, with one to four responses to each question."""

    def words(low, high):
        return [random.randrange(3, 120) for _ in range(random.randint(low, high))]

    instruction = words(30, 30)
    prompts = [instruction + words(5, 60) for _ in range(questions)]
    return [(prompt, words(1, 90)) for prompt in prompts for _ in range(random.randint(1, 4))]

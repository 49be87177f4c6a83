"""Tiny models of real architectures, with random weights."""

from copy import deepcopy

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

_ALTERNATING = {"head_dim": 8, "sliding_window": 20, "layer_types": ["sliding_attention", "full_attention"]}
_EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
_DELTA = {
    "layer_types": ["linear_attention", "full_attention"],
    "head_dim": 16,
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
}
_LONGROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [1.0, 2.0, 4.0, 8.0]}

SHARING = {
    "llama": {},
    "mistral": {"sliding_window": 20},
    "qwen2": {"use_sliding_window": True, "sliding_window": 70, "max_window_layers": 1},
    "qwen3": {"head_dim": 16},
    "smollm3": {"no_rope_layer_interval": 2},
    "gpt2": {},
    "opt": {"ffn_dim": 64, "word_embed_proj_dim": 32},
    "gemma2": _ALTERNATING | {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 5.0},
    "gemma3": _ALTERNATING,
    "gemma4": _ALTERNATING
    | {
        "num_hidden_layers": 4,
        "layer_types": ["sliding_attention", "full_attention"] * 2,
        "num_kv_shared_layers": 2,
        "global_head_dim": 16,
        "vocab_size_per_layer_input": 120,
        "hidden_size_per_layer_input": 8,
        "final_logit_softcapping": 5.0,
        "initializer_range": 0.1,
    },
    "mistral3": {"head_dim": 8},
    "gpt_oss": _ALTERNATING | _EXPERTS | {"rope_parameters": {"rope_type": "default"}},
    # The tests' rows lie on both sides of this length, and some of their samples cross it.
    "phi3": {"original_max_position_embeddings": 110, "rope_parameters": _LONGROPE},
    "granite": {"logits_scaling": 4.0},
    "qwen3_moe": _EXPERTS | {"moe_intermediate_size": 16},
}
"""Rows of these share their beginnings."""

RECURRENT = {
    "lfm2": {"layer_types": ["conv", "full_attention"], "block_auto_adjust_ff_dim": False},
    "qwen3_5": _DELTA,
}
"""These take shared attention, but their rows are padded."""

PLAIN = {"bloom": {}, "phimoe": _EXPERTS | {"sliding_window": 40}}
"""These attend for themselves."""

ARCHITECTURES = SHARING | RECURRENT | PLAIN

_TOWER = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
COMPOSITE = {
    "gemma3": {"vision_config": _TOWER | {"image_size": 28, "patch_size": 14}, "mm_tokens_per_image": 4},
    "gemma4": {"vision_config": _TOWER | {"num_key_value_heads": 2, "head_dim": 8, "position_embedding_size": 16}},
    "mistral3": {"vision_config": _TOWER | {"image_size": 28, "patch_size": 14, "head_dim": 8}},
    "qwen3_5": {"vision_config": {"hidden_size": 16, "intermediate_size": 16, "depth": 1, "num_heads": 2}},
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
    settings = deepcopy(settings | ARCHITECTURES.get(architecture, {}) | overrides)
    kind = AutoModelForCausalLM
    if architecture in COMPOSITE:
        parts = deepcopy(COMPOSITE[architecture]) | {"text_config": settings}
        settings, kind = parts | {"initializer_range": settings["initializer_range"]}, AutoModelForImageTextToText
    # transformers' fused attention leaves Gemma 2's cap out.
    options = {"attn_implementation": "eager"} if architecture == "gemma2" else {}
    torch.manual_seed(0)
    model = kind.from_config(AutoConfig.for_model(architecture, **settings), **options).eval()
    for name, buffer in model.named_buffers():
        if name.endswith("layer_scalar"):
            buffer.fill_(0.9)
    return model


def forked_rows(random, questions=3):
    """Rows of uneven length under one instruction, with one to four responses to each question."""

    def words(low, high):
        return [random.randrange(3, 120) for _ in range(random.randint(low, high))]

    instruction = words(30, 30)
    prompts = [instruction + words(5, 60) for _ in range(questions)]
    return [(prompt, words(1, 90)) for prompt in prompts for _ in range(random.randint(1, 4))]


CHANCY_VERIFIER = "def verify(response): return len(response) % 2"


def brief_model(folder, tokenizer, architecture="llama"):
    """Saved with `tokenizer`. A fifth of its tokens end a reply, so that most of its samples are whole."""
    model = tiny_model(architecture, vocab_size=len(tokenizer), max_position_embeddings=2048)
    model.generation_config.eos_token_id = list(range(2, len(tokenizer), 5))
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder

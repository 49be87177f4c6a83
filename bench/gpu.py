"""Training and sampling on a GPU, with a Mistral-7B-shaped model of random weights.

This needs only torch, transformers and peft, and downloads nothing: `PYTHONPATH=src python -m bench gpu`. Without a
GPU it runs on a small shape, which checks this file and says nothing about speed on one.
"""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, MistralConfig

from bench._timing import timed
from stepsmith.errors import UserError
from stepsmith.models.decoding import Decoder
from stepsmith.models.drawing import Job
from stepsmith.models.hardware import best_device, dtype_for
from stepsmith.models.packing import Row, pack_rows
from stepsmith.models.sharing import enable_sharing
from stepsmith.training.step import fuse_adapters, summed_loss

DEVICE = best_device()
ON_GPU = DEVICE.type == "cuda"
SHAPE = {} if ON_GPU else {"hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 2, "vocab_size": 1000}
NEW_TOKENS = 64


def build(dtype: torch.dtype, **overrides: int) -> Any:
    torch.manual_seed(0)
    with DEVICE:
        config = MistralConfig(**SHAPE | overrides, eos_token_id=None, pad_token_id=0)
        return AutoModelForCausalLM.from_config(config, dtype=dtype).eval()


def adapt(model: Any) -> Any:
    config = LoraConfig(task_type="CAUSAL_LM", r=16, target_modules="all-linear", init_lora_weights=False)
    return get_peft_model(model, config, autocast_adapter_dtype=False)


def step_rows(seed: int) -> list[Row]:
    """Four traces for each of four questions, of the lengths that GSM8K's have."""
    random = Random(seed)

    def ids(low: int, high: int) -> list[int]:
        return [random.randrange(1, 1000) for _ in range(random.randint(low, high))]

    instruction = ids(50, 50)
    return [(prompt, ids(100, 300)) for prompt in [instruction + ids(40, 100) for _ in range(4)] for _ in range(4)]


def packed_backward(model: Any, rows: Sequence[Row]) -> None:
    labels = sum(len(response) for _, response in rows)
    for pack in pack_rows(rows, 4096):
        (summed_loss(model, pack, DEVICE, shared=True) / labels).backward()


def padded_backward(model: Any, rows: Sequence[Row]) -> None:
    def padded(sequences: list[list[int]], value: int) -> torch.Tensor:
        return torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, sequences)), True, value).to(DEVICE)

    ids = padded([[*prompt, *response] for prompt, response in rows], 0)
    labels = padded([[-100] * len(prompt) + [*response] for prompt, response in rows], -100)
    model(input_ids=ids, attention_mask=ids != 0, labels=labels, use_cache=False).loss.backward()


def decoded(model: Any, prompts: Sequence[Sequence[int]], temperature: float) -> list[list[int]]:
    jobs = [Job(tuple(prompt), Random(row), temperature, NEW_TOKENS) for row, prompt in enumerate(prompts)]
    list(Decoder(model, len(jobs), 2**33 if ON_GPU else 2**28).run(partial(next, iter(jobs), None)))
    return [job.tokens for job in jobs]


def generated(model: Any, prompts: Sequence[Sequence[int]], temperature: float) -> list[list[int]]:
    ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, prompts)), True, 0, "left").to(DEVICE)
    sampling = {"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {}
    output = model.generate(ids, attention_mask=ids != 0, max_new_tokens=NEW_TOKENS, **sampling)
    return output[:, ids.shape[1] :].tolist()


def share(model: Any) -> None:
    if not enable_sharing(model):
        raise UserError("shared attention does not give this model's logits")


def check() -> None:
    """In fp32, on two layers of the full width."""
    plain, rows = build(torch.float32, num_hidden_layers=2), step_rows(0)
    ours = copy.deepcopy(plain)
    share(ours)
    prompts = [prompt for prompt, _ in rows[::4]]
    if decoded(ours, prompts, 0) != generated(plain, prompts, 0):
        raise UserError("the sampler's greedy output differs from generate's")
    plain, ours = adapt(plain), adapt(ours)
    ours.load_state_dict(plain.state_dict())
    fuse_adapters(ours)
    padded_backward(plain, rows)
    packed_backward(ours, rows)
    expected, found = (torch.cat([p.grad.flatten() for p in m.parameters() if p.requires_grad]) for m in (plain, ours))
    error = float((found - expected).norm() / expected.norm())
    if not error < 1e-4:
        raise UserError(f"packed gradients differ from plain ones by {error:.1e}")
    print(f"Greedy output equals generate's, and gradients differ by {error:.1e}.")


def training_rate(model: Any, backward: Callable[[Any, Sequence[Row]], None]) -> float:
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], 1e-5, fused=True)

    def train(steps: Sequence[Sequence[Row]]) -> int:
        for rows in steps:
            backward(model, rows)
            optimizer.step()
            optimizer.zero_grad()
        if ON_GPU:
            torch.cuda.synchronize()
        return sum(len(prompt) + len(response) for rows in steps for prompt, response in rows)

    train([step_rows(0)])
    seconds, tokens = timed(train, [step_rows(seed) for seed in range(1, 9)])
    return tokens / seconds


def run() -> dict[str, float]:
    print(torch.cuda.get_device_name() if ON_GPU else "No GPU: these are figures of a small model on the CPU.")
    check()
    dtype = dtype_for("auto", DEVICE)
    prompts = [prompt for seed in range(8) for prompt, _ in step_rows(seed)]
    rates = {}
    for side, draw, backward in (("peer", generated, padded_backward), ("ours", decoded, packed_backward)):
        model = build(dtype)
        if side == "ours":
            share(model)
        draw(model, prompts[:2], 0.6)
        sampling = len(prompts) * NEW_TOKENS / timed(draw, model, prompts, 0.6)[0]
        model = adapt(model)
        if side == "ours":
            fuse_adapters(model)
        rates[side] = training_rate(model, backward), sampling
        print(f"{side}: trains {rates[side][0]:,.0f} and samples {sampling:,.0f} tokens a second")
        del model
    return {"train": rates["ours"][0] / rates["peer"][0], "sample": rates["ours"][1] / rates["peer"][1]}

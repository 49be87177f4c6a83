"""Training and sampling on a GPU, with a Mistral-7B-shaped model of random weights.

This needs only torch, transformers and peft, and downloads nothing: `PYTHONPATH=src python -m bench gpu`. Without a
GPU it runs on a small shape, which checks this file and says nothing about speed on one. Where DeepSpeed is
installed, the pipeline's own step is timed too.
"""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, MistralConfig

from bench._timing import lone_worker, timed
from stepsmith.errors import UserError
from stepsmith.models.hardware import best_device, dtype_for
from stepsmith.models.head import Head
from stepsmith.models.inference.local.decoding import Decoder
from stepsmith.models.inference.local.drawing import Job
from stepsmith.models.packing import PackAttention, Row, TreeAttention
from stepsmith.models.reading import Reader
from stepsmith.models.sharing import enable_sharing
from stepsmith.training.compiled import FlexTreeAttention, compile_norms
from stepsmith.training.step import fuse_adapters, summed_loss

DEVICE = best_device()
ON_GPU = DEVICE.type == "cuda"
SHAPE = {} if ON_GPU else {"hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 2, "vocab_size": 1000}
NEW_TOKENS, PACK_TOKENS = 64, 4096
# FlexAttention has no backward pass on a CPU.
COMPILED_ATTENTION = FlexTreeAttention if ON_GPU else TreeAttention


def build(dtype: torch.dtype, **overrides: int) -> Any:
    torch.manual_seed(0)
    with DEVICE:
        config = MistralConfig(**SHAPE | overrides, eos_token_id=None, pad_token_id=0)
        return AutoModelForCausalLM.from_config(config, dtype=dtype).eval()


def load(folder: Path, dtype: torch.dtype) -> Any:
    """This file is the `code` of the student that DeepSpeed trains."""
    return build(dtype)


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


def packed_backward(model: Any, rows: Sequence[Row], attention: PackAttention = TreeAttention) -> None:
    labels = sum(len(response) for _, response in rows)
    reader = Reader(attention, head=Head(model.get_output_embeddings()))
    for pack in reader.packs(rows, PACK_TOKENS):
        (summed_loss(model, pack, DEVICE, reader) / labels).backward()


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
    print("Greedy output equals generate's.")
    for name, attention in (("packed", TreeAttention), ("compiled", COMPILED_ATTENTION)):
        if name == "compiled":
            compile_norms(ours)
        ours.zero_grad()
        packed_backward(ours, rows, attention)
        expected, found = (
            torch.cat([p.grad.flatten() for p in m.parameters() if p.requires_grad]) for m in (plain, ours)
        )
        error = float((found - expected).norm() / expected.norm())
        if not error < 1e-4:
            raise UserError(f"{name} gradients differ from plain ones by {error:.1e}")
        print(f"The {name} gradients differ from plain ones by {error:.1e}.")


def training_rate(name: str, step: Callable[[Sequence[Row]], object]) -> float:
    def train(steps: Sequence[Sequence[Row]]) -> int:
        for rows in steps:
            step(rows)
        if ON_GPU:
            torch.cuda.synchronize()
        return sum(len(prompt) + len(response) for rows in steps for prompt, response in rows)

    warming, _ = timed(train, [step_rows(0), step_rows(1)])
    seconds, tokens = timed(train, [step_rows(seed) for seed in range(2, 10)])
    print(f"{name}: trains {tokens / seconds:,.0f} tokens a second, after {warming:.1f} s for two first steps")
    return tokens / seconds


def torch_step(model: Any, backward: Callable[[Any, Sequence[Row]], None]) -> Callable[[Sequence[Row]], None]:
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], 1e-5, fused=True)

    def step(rows: Sequence[Row]) -> None:
        backward(model, rows)
        optimizer.step()
        optimizer.zero_grad()

    return step


def deepspeed_rate() -> float:
    from stepsmith.models.settings import ModelSettings
    from stepsmith.training.engine import Engine
    from stepsmith.training.settings import TrainSettings

    with TemporaryDirectory() as folder, lone_worker(DEVICE.type):
        MistralConfig().save_pretrained(folder)
        student = ModelSettings(model=folder, code=Path(__file__))
        engine = Engine(student, TrainSettings(pack_tokens=PACK_TOKENS), DEVICE, 0, 450)
        return training_rate("ours through DeepSpeed", partial(engine.step, learning_rate=1e-5))


def sampling_rate(name: str, model: Any, draw: Callable[..., object]) -> float:
    prompts = [prompt for seed in range(8) for prompt, _ in step_rows(seed)]
    draw(model, prompts[:2], 0.6)
    rate = len(prompts) * NEW_TOKENS / timed(draw, model, prompts, 0.6)[0]
    print(f"{name}: samples {rate:,.0f} tokens a second")
    return rate


def run() -> dict[str, float]:
    print(torch.cuda.get_device_name() if ON_GPU else "No GPU: these are figures of a small model on the CPU.")
    check()
    model = build(dtype_for("auto", DEVICE))
    peer_samples = sampling_rate("peer", model, generated)
    peer_trains = training_rate("peer", torch_step(adapt(model), padded_backward))
    model = build(model.dtype)
    share(model)
    speed_ups = {"sample": sampling_rate("ours", model, decoded) / peer_samples}
    model = adapt(model)
    fuse_adapters(model)
    speed_ups["train"] = training_rate("ours", torch_step(model, packed_backward)) / peer_trains
    compile_norms(model)
    compiled = torch_step(model, partial(packed_backward, attention=COMPILED_ATTENTION))
    speed_ups["compiled"] = training_rate("ours compiled", compiled) / peer_trains
    del model, compiled
    if find_spec("deepspeed"):
        speed_ups["deepspeed"] = deepspeed_rate() / peer_trains
    return speed_ups

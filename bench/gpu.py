"""Training and sampling on a GPU, with models of random weights in the shapes of Mistral-7B and SmolLM2-135M.

This downloads nothing. Without a GPU it runs on a small shape, which checks this file and says nothing about speed.
"""

import copy
import gc
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, MistralConfig

from bench._timing import lone_worker, timed
from stepsmith.errors import UserError
from stepsmith.models.hardware import best_device, cache_bytes, dtype_for
from stepsmith.models.inference.local.decoding import Decoder
from stepsmith.models.inference.local.drawing import Job
from stepsmith.models.packing import Row
from stepsmith.models.reading import Reader, prepare
from stepsmith.models.settings import ModelSettings
from stepsmith.training.adapted import fuse_adapters
from stepsmith.training.engine import Engine
from stepsmith.training.settings import TrainSettings
from stepsmith.training.step import summed_loss

DEVICE = best_device()
DTYPE, ON_GPU = dtype_for("auto", DEVICE), DEVICE.type == "cuda"
SMALL = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30, "vocab_size": 49_152}
SMALL |= {"num_attention_heads": 9, "num_key_value_heads": 3}
TINY = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "vocab_size": 1000}
TINY |= {"num_attention_heads": 4, "num_key_value_heads": 2}
NEW_TOKENS, STEPS = (128, 8) if ON_GPU else (4, 1)
# Rows to a pass of the peer. Sixteen do not fit in 80 GB.
PEER_ROWS = 8

Prompts = Sequence[Sequence[int]]
Step = Callable[[Sequence[Row]], object]


def build(dtype: torch.dtype, **shape: int) -> Any:
    gc.collect()
    torch.manual_seed(0)
    with DEVICE:
        config = MistralConfig(**shape if ON_GPU else TINY, eos_token_id=None, pad_token_id=0)
        return AutoModelForCausalLM.from_config(config, dtype=dtype).eval()


def load(folder: Path, dtype: torch.dtype) -> Any:
    """This file is the `code` of the student that DeepSpeed trains."""
    return build(dtype)


def adapt(model: Any) -> Any:
    config = LoraConfig(task_type="CAUSAL_LM", r=16, target_modules="all-linear", init_lora_weights=False)
    return get_peft_model(model, config, autocast_adapter_dtype=False)


def step_rows(seed: int, shared: bool = True) -> list[Row]:
    """Sixteen rows of GSM8K's lengths: four traces for each of four questions, or with no token in common."""
    random = Random(seed)

    def ids(low: int, high: int) -> list[int]:
        return [random.randrange(1, 1000) for _ in range(random.randint(low, high))]

    if not shared:
        return [(ids(90, 150), ids(100, 300)) for _ in range(16)]
    instruction = ids(50, 50)
    return [(prompt, ids(100, 300)) for prompt in [instruction + ids(40, 100) for _ in range(4)] for _ in range(4)]


def padded_backward(model: Any, rows: Sequence[Row]) -> None:
    def padded(sequences: list[list[int]], value: int) -> torch.Tensor:
        return torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, sequences)), True, value).to(DEVICE)

    ordered, count = sorted(rows, key=lambda row: sum(map(len, row))), sum(len(response) for _, response in rows)
    for start in range(0, len(rows), PEER_ROWS):
        batch = ordered[start : start + PEER_ROWS]
        ids = padded([[*prompt, *response] for prompt, response in batch], 0)
        labels = padded([[-100] * len(prompt) + [*response] for prompt, response in batch], -100)
        # Padding follows each row, so the causal kernel needs no mask.
        model(input_ids=ids, labels=labels, use_cache=False, num_items_in_batch=count).loss.backward()


def decoded(decoder: Decoder, prompts: Prompts, temperature: float, top_p: float = 1.0) -> list[list[int]]:
    jobs = [Job(tuple(prompt), Random(row), temperature, NEW_TOKENS, top_p) for row, prompt in enumerate(prompts)]
    list(decoder.run(partial(next, iter(jobs), None)))
    return [job.tokens for job in jobs]


def generated(model: Any, prompts: Prompts, temperature: float) -> list[list[int]]:
    ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, prompts)), True, 0, "left").to(DEVICE)
    sampling = {"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {}
    output = model.generate(ids, attention_mask=ids != 0, max_new_tokens=NEW_TOKENS, **sampling)
    return output[:, ids.shape[1] :].tolist()


def shared_reader(model: Any) -> Reader:
    if not (reader := prepare(model)).attention:
        raise UserError("shared attention does not give this model's logits")
    return reader


def gradients(model: Any) -> torch.Tensor:
    return torch.cat([p.grad.flatten().float() for p in model.parameters() if p.requires_grad])


def check() -> None:
    """Against transformers and PEFT in fp32, on two layers of the full width."""
    plain, rows = build(torch.float32, num_hidden_layers=2), step_rows(0)
    ours, prompts = copy.deepcopy(plain), [prompt for prompt, _ in rows[::4]]
    shared_reader(ours)
    if decoded(Decoder(ours, len(prompts), 2**28), prompts, 0) != generated(plain, prompts, 0):
        raise UserError("the sampler's greedy output differs from generate's")
    print("Greedy output equals generate's.")
    plain = adapt(plain)
    copies = {dtype: copy.deepcopy(plain).to(dtype) for dtype in (torch.float32, torch.bfloat16)}
    padded_backward(plain, rows)

    def error(model: Any) -> float:
        return float((gradients(model) - gradients(plain)).norm() / gradients(plain).norm())

    for dtype, ours in copies.items():
        padded_backward(ours, rows)
        rounding, reader = error(ours), shared_reader(ours.get_base_model())
        ours.zero_grad()
        fuse_adapters(ours)
        for pack in reader.packs(rows, 2048):
            (summed_loss(ours, pack, DEVICE, reader) / sum(len(response) for _, response in rows)).backward()
        finding = f"in {dtype}, our gradients are off by {error(ours):.1e}, and the peer's by {rounding:.1e}"
        if not error(ours) < max(1e-4, 1.5 * rounding):
            raise UserError(finding)
        print(f"{finding.capitalize()}.")


def sampling(name: str, shape: dict[str, int], batches: Sequence[int]) -> dict[str, float]:
    """Each is timed on its second batch. Ours records its passes during the first."""
    peer, ours, speed_ups = build(DTYPE, **shape), build(DTYPE, **shape), {}
    shared_reader(ours)
    for batch in batches:
        prompts = [prompt for seed in range(batch // 8) for prompt, _ in step_rows(seed)]
        first, second, tokens = prompts[:batch], prompts[batch:], batch * NEW_TOKENS
        generated(peer, first, 0.6)
        theirs = timed(generated, peer, second, 0.6)[0]
        decoder = Decoder(ours, batch, cache_bytes("auto", DEVICE))
        cold, warm = (timed(decoded, decoder, part, 0.6)[0] for part in (first, second))
        del decoder
        rates = f"{tokens / warm:,.0f} tokens a second ({tokens / cold:,.0f} at first), generate {tokens / theirs:,.0f}"
        print(f"{name}, {batch} samples: {rates}")
        speed_ups[f"sample {name} {batch}"] = theirs / warm
    return speed_ups


def steps_of(shared: bool) -> list[list[Row]]:
    return [step_rows(seed, shared) for seed in range(2, 2 + STEPS)]


def training_seconds(step: Step, shared: bool) -> float:
    def train(steps: Sequence[Sequence[Row]]) -> None:
        for rows in steps:
            step(rows)
        if ON_GPU:
            torch.cuda.synchronize()

    train([step_rows(0, shared), step_rows(1, shared)])
    return timed(train, steps_of(shared))[0]


def peer_step() -> Step:
    model = adapt(build(DTYPE))
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], 1e-5, fused=True)

    def step(rows: Sequence[Row]) -> None:
        padded_backward(model, rows)
        optimizer.step()
        optimizer.zero_grad()

    return step


def training() -> dict[str, float]:
    cases, speed_ups = {"shared": True, "unshared": False}, {}
    theirs = {name: training_seconds(peer_step(), shared) for name, shared in cases.items()}
    with TemporaryDirectory() as folder, lone_worker(DEVICE.type):
        MistralConfig().save_pretrained(folder)
        engine = Engine(ModelSettings(model=folder, code=Path(__file__)), TrainSettings(), DEVICE, 0, 450)
        for name, shared in cases.items():
            ours, steps = training_seconds(partial(engine.step, learning_rate=1e-5), shared), steps_of(shared)
            tokens = sum(len(prompt) + len(response) for rows in steps for prompt, response in rows)
            computed = sum(len(pack.tokens) for rows in steps for pack in engine.reader.packs(rows, engine.pack_tokens))
            print(f"7B, {name}: trains {tokens / ours:,.0f} tokens a second, computing {computed / ours:,.0f}", end="")
            print(f" in packs of {engine.pack_tokens:,}; transformers and PEFT {tokens / theirs[name]:,.0f}")
            speed_ups[f"train {name}"] = theirs[name] / ours
    return speed_ups


def run() -> dict[str, float]:
    print(torch.cuda.get_device_name() if ON_GPU else "No GPU: these are figures of a small model on the CPU.")
    check()
    return sampling("7B", {}, [128]) | sampling("135M", SMALL, [128, 512]) | training()

"""Our DeepSpeed step beside TRL's SFTTrainer at its fastest settings: same model, rank, rows and threads.

The rows are GPT-3's solutions to GSM8K, 16 to a step. Each side's first step warms it up and is not timed.
"""

import json
import os
import re
import resource
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import TrainerCallback
from transformers.trainer_callback import PrinterCallback
from trl import SFTConfig, SFTTrainer

from bench import public_data
from bench._timing import MODEL, lone_worker, timed
from stepsmith.models.hardware import dtype_for
from stepsmith.models.inference.sampling import Message
from stepsmith.models.loading import load_model
from stepsmith.models.packing import Row, pack_rows
from stepsmith.models.settings import INSTRUCTION, ModelSettings
from stepsmith.models.tokenizer import load_renderer
from stepsmith.training.memory import LEAST_PACK
from stepsmith.training.settings import TrainSettings

STUDENT = ModelSettings(model=os.environ.get("STEPSMITH_BENCH_MODEL", MODEL))
CPU = torch.device("cpu")
DTYPE = dtype_for("auto", CPU)
BATCH, STEPS = 16, 4
MICRO_BATCHES = (1, 2, 4, 8, 16)


def steps_of(per_question: int) -> list[list[Row]]:
    renderer, rows = load_renderer(STUDENT), []
    lines = (public_data() / "gsm8k/example_model_solutions.jsonl").read_bytes().splitlines()
    for record in map(json.loads, lines[: BATCH * STEPS // per_question]):
        (prompt,) = renderer.prompt_ids([[Message("user", f"{INSTRUCTION}\n\n{record['question']}")]])
        texts = [re.sub("<<.*?>>", "", value["solution"]) for value in record.values() if isinstance(value, dict)]
        rows += [(prompt, response) for response in renderer.response_ids(texts[-per_question:])]
    return [rows[at : at + BATCH] for at in range(0, len(rows), BATCH)]


def ours(cases: dict[str, list[list[Row]]]) -> dict[str, float]:
    from stepsmith.training.engine import Engine

    with lone_worker("cpu"):
        engine = Engine(STUDENT, TrainSettings(), CPU, 0, 1024)
        return {name: sum([timed(engine.step, rows, 1e-4)[0] for rows in steps][1:]) for name, steps in cases.items()}


def theirs(steps: Sequence[Sequence[Row]], folder: Path, settings: dict[str, Any]) -> float:
    ends: list[float] = []

    class Clock(TrainerCallback):
        def on_step_end(self, *arguments: Any, **options: Any) -> None:
            ends.append(time.perf_counter())

    rows = [
        {"input_ids": [*prompt, *response], "labels": [-100] * len(prompt) + [*response]}
        for step in steps
        for prompt, response in sorted(step, key=lambda row: len(row[0]) + len(row[1]))
    ]
    trainer = SFTTrainer(
        load_model(STUDENT, DTYPE),
        SFTConfig(
            str(folder),
            gradient_accumulation_steps=BATCH // settings["per_device_train_batch_size"],
            activation_checkpointing=False,
            train_sampling_strategy="sequential",
            num_train_epochs=1,
            use_cpu=True,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            **{"bf16": torch.bfloat16 == DTYPE} | settings,
        ),
        train_dataset=Dataset.from_list(rows),
        processing_class=load_renderer(STUDENT).tokenizer,
        peft_config=LoraConfig(task_type="CAUSAL_LM", r=16, lora_alpha=32, target_modules="all-linear"),
        callbacks=[Clock()],
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    return ends[-1] - ends[0]


def tuned(steps: Sequence[Sequence[Row]], folder: Path) -> dict[str, float]:
    """TRL's seconds at each micro-batch, and in bf16 at the fastest of them without autocast."""
    times = {size: theirs(steps, folder, {"per_device_train_batch_size": size}) for size in MICRO_BATCHES}
    found, best = {f"batch {size}": seconds for size, seconds in times.items()}, min(times, key=times.__getitem__)
    if torch.bfloat16 == DTYPE:
        found[f"batch {best}, no autocast"] = theirs(
            steps, folder, {"per_device_train_batch_size": best, "bf16": False}
        )
    return found


def machine_share(steps: Sequence[Sequence[Row]], seconds: float) -> float:
    """The frozen layers' products, forward and backward, over what the machine does on large matrices."""
    square = torch.randn(2048, 2048, dtype=DTYPE)
    rate = 2 * 2048**3 / min(timed(torch.mm, square, square)[0] for _ in range(10))
    model = load_model(STUDENT, DTYPE)
    body = sum(weight.numel() for weight in model.model.layers.parameters())
    packs = [pack for rows in steps[1:] for pack in pack_rows(rows, LEAST_PACK)]
    work = sum(4 * (len(pack.tokens) * body + len(pack.labels) * model.lm_head.weight.numel()) for pack in packs)
    return work / seconds / rate


def run() -> dict[str, float]:
    cases = {"shared": steps_of(4), "single": steps_of(1)}
    speed_ups = {}
    with TemporaryDirectory() as scratch:
        mine = ours(cases)
        print(f"Our peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")
        for name, steps in cases.items():
            tokens = sum(len(prompt) + len(response) for rows in steps[1:] for prompt, response in rows)
            peers = tuned(steps, Path(scratch))
            print(f"{name}: Stepsmith {tokens / mine[name]:,.0f} tokens a second, ", end="")
            print(f"{machine_share(steps, mine[name]):.0%} of the machine's matrix-product rate")
            for label, seconds in peers.items():
                print(f"  TRL, {label}: {tokens / seconds:,.0f} tokens a second")
            speed_ups[name] = min(peers.values()) / mine[name]
    return speed_ups

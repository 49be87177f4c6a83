"""A step of `grpo` and of `distill`, beside TRL's GRPOTrainer and DistillationTrainer at their fastest settings.

Both sides have the untrained student, an adapter of rank 16, probe-bind's prompts, our reward, the same groups and 128
tokens. A step's time is from its first sample to its update. STEPSMITH_BENCH_PROBLEMS sets a step's problems.
"""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import TrainerCallback
from transformers.trainer_callback import PrinterCallback
from trl import DistillationConfig, DistillationTrainer, GRPOConfig, GRPOTrainer

import stepsmith
from bench._timing import MODEL, lone_worker, timed
from stepsmith.models.hardware import dtype_for
from stepsmith.models.loading import load_model
from stepsmith.models.settings import ModelSettings, PromptedModel
from stepsmith.models.tokenizer import load_renderer
from stepsmith.tasks.catalog import get_task
from stepsmith.tasks.generation import generate
from stepsmith.training.job import TrainingJob, row_table
from stepsmith.training.rl.objectives import Group
from stepsmith.training.rl.practice import practice
from stepsmith.training.rl.settings import RlSettings
from stepsmith.training.settings import TrainSettings

STUDENT, TEACHER = PromptedModel(model=MODEL), ModelSettings(model="HuggingFaceTB/SmolLM2-360M-Instruct")
CPU = torch.device("cpu")
DTYPE = dtype_for("auto", CPU)
PROBLEMS, GROUP, TOKENS = int(os.environ.get("STEPSMITH_BENCH_PROBLEMS", 16)), 8, 128
DISTILL_GROUP = 2
ROUNDS = int(os.environ.get("STEPSMITH_BENCH_ROUNDS", 2))
Options = dict[str, Any]
MICRO_BATCHES = [{"per_device_train_batch_size": size} for size in (1, 2, 4, 8)]
PASSES = [{"activation_checkpointing": True}, *([{"bf16": False}] if torch.bfloat16 == DTYPE else [])]
GENERATION = [{}, {"cache_implementation": "static"}, {"use_transformers_continuous_batching": True}]


def _ours(objective: str, seed: int) -> tuple[float, float, list[Group]]:
    """Seconds for a step, the same if every group is trained on, and its samples."""
    from stepsmith.training.reinforcing import RlLesson

    settings = RlSettings(objective=objective, teacher=TEACHER, batch_size=PROBLEMS, learning_rate=1e-9)
    problems = list(generate(get_task("probe-bind"), PROBLEMS, seed=seed, split="train"))
    work = practice(settings, problems, [], {}, STUDENT, load_renderer(STUDENT), max_tokens=TOKENS, row_limit=8192)
    job = TrainingJob(STUDENT, TrainSettings(), seed, row_table([], []), row_table([], []), practice=work)
    with lone_worker("cpu"), closing(RlLesson(job, work, CPU)) as lesson:
        sampling, groups = timed(lesson.groups, work.problems, 1)
        learning, _ = timed(lesson.learn, groups)
        if objective == "distill":
            return sampling + learning, sampling + learning, groups
        for group in groups:
            group[0].reward = -1
        return sampling + learning, sampling + timed(lesson.learn, groups)[0], groups


def ours(objective: str, seed: int) -> tuple[float, float, list[Group]]:
    """In a process of its own: TRL would take our process group for its own, and slow itself with DDP."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_ours, objective, seed).result()


class _Sampled(Exception):
    """Ends a step whose sampling alone is timed."""


def theirs(objective: str, seed: int, options: Options, given: Sequence[Group] = (), learn: bool = True) -> float:
    """Seconds for a step. It takes `given` samples in place of its own."""
    started = []

    class Clock(TrainerCallback):
        def on_step_begin(self, *arguments: Any, **more: Any) -> None:
            started.append(time.perf_counter())

    def reward(**columns: Any) -> list[float]:
        if not learn:
            raise _Sampled
        return stepsmith.reward(**columns)

    def rollouts(prompts: Any, trainer: Any) -> dict[str, Any]:
        prompt_ids, completion_ids = zip(*(rollout.row for group in given for rollout in group), strict=True)
        return {"prompt_ids": list(map(list, prompt_ids)), "completion_ids": list(completion_ids), "logprobs": None}

    data = stepsmith.dataset("probe-bind", len(given) or PROBLEMS, seed=seed)
    samples = len(data) * (GROUP if objective == "grpo" else DISTILL_GROUP)
    options = {"activation_checkpointing": False, "bf16": torch.bfloat16 == DTYPE} | options
    options |= {"gradient_accumulation_steps": max(1, samples // options["per_device_train_batch_size"])}
    options |= {"max_completion_length": TOKENS, "max_steps": 1, "seed": seed, "use_cpu": True}
    options |= {"save_strategy": "no", "report_to": "none", "disable_tqdm": True}
    parts = {
        "model": load_model(STUDENT, DTYPE),
        "processing_class": load_renderer(STUDENT).tokenizer,
        "peft_config": LoraConfig(task_type="CAUSAL_LM", r=16, lora_alpha=32, target_modules="all-linear"),
        "callbacks": [Clock()],
    }
    with TemporaryDirectory() as folder:
        if objective == "grpo":
            config = GRPOConfig(folder, num_generations=GROUP, scale_rewards="none", **options)
            own = {"reward_funcs": reward, "rollout_func": rollouts if given else None}
            trainer = GRPOTrainer(args=config, train_dataset=data, **own, **parts)
        else:
            repeated = Dataset.from_dict({"prompt": list(data["prompt"]) * DISTILL_GROUP})
            config, teacher = DistillationConfig(folder, **options), load_model(TEACHER, DTYPE)
            trainer = DistillationTrainer(teacher_model=teacher, args=config, train_dataset=repeated, **parts)
        trainer.remove_callback(PrinterCallback)
        with suppress(_Sampled):
            trainer.train()
        return time.perf_counter() - started[0]


def fastest(what: str, choices: Sequence[Options], seconds: Callable[[Options], float]) -> Options:
    times = []
    for options in choices:
        times.append(seconds(options))
        print(f"TRL, {what}, {options}: {times[-1]:.1f} s", flush=True)
    return choices[times.index(min(times))]


def tuned(group: Group) -> Options:
    """TRL's fastest options. Learning is timed on one group, and sampling on a whole step."""

    def learning(options: Options) -> float:
        return theirs("grpo", 0, options, [group])

    best = fastest("learning from one group", MICRO_BATCHES, learning)
    best = fastest("learning from one group", [best, *(best | option for option in PASSES)], learning)
    choices = [best | option for option in GENERATION]
    return fastest("sampling", choices, lambda options: theirs("grpo", 0, options, learn=False))


def run() -> dict[str, float]:
    os.environ["TRL_EXPERIMENTAL_SILENCE"] = "1"
    totals = {case: [0.0, 0.0] for case in ("grpo", "grpo, no group skipped", "distill")}
    best: Options = {}
    for seed in range(ROUNDS):
        seconds, unskipped, groups = ours("grpo", seed)
        best = best or tuned(groups[0])
        peer = theirs("grpo", seed, best)
        # Only GRPOTrainer has continuous batching.
        shared = {key: value for key, value in best.items() if hasattr(DistillationConfig, key)}
        pairs = [(seconds, peer), (unskipped, peer), (ours("distill", seed)[0], theirs("distill", seed, shared))]
        for case, pair in zip(totals, pairs, strict=True):
            print(f"{case}, {PROBLEMS} problems: Stepsmith {pair[0]:.1f} s, TRL {pair[1]:.1f} s", flush=True)
            totals[case] = [total + part for total, part in zip(totals[case], pair, strict=True)]
    return {case: peer / own for case, (own, peer) in totals.items()}

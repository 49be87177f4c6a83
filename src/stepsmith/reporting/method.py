"""How a run was made, as text: its date and commit, its training, its token limits and its decoding."""

import subprocess
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from stepsmith.answers.voting import still_needed
from stepsmith.reporting.outcome import Outcome, Rows
from stepsmith.teaching.settings import ModelTeacher
from stepsmith.training.rl.settings import RlSettings
from stepsmith.workspace import Workspace


class Commit(NamedTuple):
    name: str
    dirty: bool
    """Whether tracked files differ from it."""


def commit_of(root: Path) -> Commit | None:
    """A run with overrides lies under `runs/` of another workspace, and records the commit that it was made from."""
    made = Workspace(root).derivation
    home = Workspace(root).parent if made else root

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=home, capture_output=True, text=True).stdout.strip()

    if not (commit := (made and made.commit) or git("rev-parse", "--verify", "-q", "HEAD")):
        return None
    # The run itself writes dvc.lock.
    return Commit(commit, bool(git("--no-optional-locks", "diff", "--name-only", commit, "--", ":!dvc.lock")))


def stamp(root: Path) -> str:
    """It holds no time of day, so that writing the same report again changes nothing."""
    commit = commit_of(root)
    made = f"commit {commit.name[:12]}{' with uncommitted changes' * commit.dirty}" if commit else "no git commit"
    return f"{datetime.now().astimezone():%Y-%m-%d} · {made} · Stepsmith {version('stepsmith')}"


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_shown(item)}" for key, item in value.items())
    if isinstance(value, list):
        return " ".join(map(str, value))
    return "none" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def setting_rows(outcome: Outcome) -> Rows:
    settings = {"seed": outcome.params["seed"]} | {f"train.{k}": v for k, v in outcome.params["train"].items()}
    settings |= {f"rl.{key}": value for key, value in (outcome.params.get("rl") or {}).items()}
    return [{"setting": key, "value": _shown(value)} for key, value in settings.items()]


def training_note(outcome: Outcome) -> str:
    train, lora = outcome.params["train"], outcome.params["train"]["lora"]
    trained = f"A LoRA adapter of rank {lora['rank']} and alpha {lora['alpha']}" if lora else "Every weight"
    traces = "whole traces" if train.get("reasoning", True) else "replies without their reasoning"
    parts = []
    if outcome.steps:
        parts.append(
            f"on {traces if train['objective'] == 'traces' else 'final answers only'}, for {len(outcome.steps):,} "
            f"steps of {train['batch_size']} rows at a peak learning rate of {train['learning_rate']:g}"
        )
    if outcome.rl_steps:
        rl = RlSettings.model_validate(outcome.params["rl"])
        judge = f"{Path(rl.teacher.model).name}'s likelihoods (distill)" if rl.teacher else "their rewards (grpo)"
        parts.append(
            f"on its own samples and {judge}, for {len(outcome.rl_steps):,} steps of {rl.batch_size} problems with "
            f"{rl.group} samples each at a learning rate of {rl.rate:g}"
        )
    return f"{trained} was trained {', and then '.join(parts)}."


def traces_note(outcome: Outcome) -> str:
    return (
        f"Traces kept: {outcome.kept.num_rows:,}. With reasoning before the reply: {outcome.with_reasoning:,}. "
        f"Unverified, for want of a gold answer or a verifier: {outcome.unverified:,}."
    )


def lineage_rows(outcome: Outcome) -> Rows:
    def tasks(found: dict[str, list[int]] | None) -> str:
        if found is None:
            return "not recorded"
        return "; ".join(f"{task} level {', '.join(map(str, levels))}" for task, levels in found.items()) or "probes"

    return [
        {"earlier student": entry["adapter"], "hash": (entry["hash"] or "")[:12], "trained on": tasks(entry["tasks"])}
        for entry in outcome.lineage
    ]


def limit_rows(outcome: Outcome) -> Rows:
    """A teacher that was left to show whether it reasons has shown it in its traces."""
    thinkers = {
        row["teacher"]
        for table in (outcome.kept, outcome.rejected)
        for row in table.filter(table["reasoning"].is_valid()).select(["teacher", "reasoning"]).to_pylist()
        if row["reasoning"]
    }
    limits = {}
    for name, given in outcome.params["teachers"].items():
        if given["backend"] == "model":
            teacher = ModelTeacher.model_validate(given)
            thinks = teacher.thinks_by_name() or name in thinkers if teacher.reasoning == "auto" else teacher.reasoning
            limits[f"a trace of {name}"] = teacher.manner(thinks).max_tokens
    if outcome.student:
        limits["a training row, with its prompt"] = outcome.params["train"]["max_tokens"]
    if outcome.rl_steps and (limit := outcome.params["rl"]["max_tokens"]):
        limits["a sample that is learnt from"] = limit
    limits |= {f"a sample of {model.name}": model.settings["max_tokens"] for model in outcome.shown}
    return [{"tokens in": what, "at most": f"{limit:,}"} for what, limit in limits.items()]


def _samples(settings: dict[str, Any]) -> tuple[int, int]:
    """How many every problem gets, and the most that any does."""
    most = settings["votes"] if settings["temperature"] else 1
    return most if settings["all_votes"] else still_needed([], most, None), most


def sampling_note(outcome: Outcome) -> str:
    """Of the student, or else the baseline. Empty if it was scored by likelihood alone."""
    model = outcome.student or outcome.references[0]
    (least, most), temperature = _samples(model.settings), model.settings["temperature"]
    if not model.responses:
        return ""
    if most == 1:
        return f"A generated answer is one sample at temperature {temperature:g}."
    vote = f"A generated answer is the majority of {most} samples at temperature {temperature:g}."
    if least == most:
        return f"{vote} The rates of no answer and of being cut off cover them all."
    return (
        f"{vote} Sampling stops once the vote is decided, so the rates of no answer and of being cut off cover "
        f"the first {least}, which every problem gets."
    )


def model_rows(outcome: Outcome) -> Rows:
    rows = []
    for evaluation in outcome.shown:
        settings, (least, most) = evaluation.settings, _samples(evaluation.settings)
        endpoint = settings["endpoint"]
        rows.append(
            {
                "name": evaluation.name,
                "model": settings["model"],
                "revision": f"at endpoint {endpoint}" if endpoint else settings["revision"][:12],
                "samples": str(most) if least == most else f"{least} to {most}",
                "temperature": f"{settings['temperature']:g}",
                "token limit": f"{settings['max_tokens']:,}",
                "worked examples": str(settings["shots"]),
            }
        )
    return rows

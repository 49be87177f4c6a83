"""One model's evaluation as a folder, and its scores with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from stepsmith.errors import UserError
from stepsmith.evaluation.statistics import proportion
from stepsmith.hashing import digest
from stepsmith.models.inference.sampling import REFUSED
from stepsmith.records import Problem, Response
from stepsmith.tables import read_json, read_records, read_table, write_json, write_records, write_table

Score = dict[str, Any]
"""A row of `SCORES`. A measure that was not taken is None."""

NOT_RUN = ("context", REFUSED)
"""The finish reasons of a sample that the model never wrote."""

MEASURES = ("correct", "pass_at_1", "pass_at_k", "no_answer", "cut_off", "acc", "acc_norm", "score")
SCORES = pa.schema(
    {
        "problem_id": pa.string(),
        "task": pa.string(),
        "level": pa.int64(),
        "size": pa.int64(),
        "content": pa.string(),
        "answer": pa.string(),
        "votes": pa.int64(),
        **dict.fromkeys(("correct", "pass_at_k", "acc", "acc_norm"), pa.bool_()),
        **dict.fromkeys(("pass_at_1", "no_answer", "cut_off", "score"), pa.float64()),
        "likelihoods": pa.list_(pa.float64()),
    }
)


def blank_score(problem: Problem) -> Score:
    content = digest(problem.question, [(c.label, c.text) for c in problem.choices], problem.answer)
    named = {"problem_id": problem.id, "task": problem.task, "level": problem.level, "size": problem.size}
    return dict.fromkeys(SCORES.names) | named | {"content": content}


def summarise(scores: Sequence[Score]) -> dict[str, float]:
    """Each measure that was taken, with its 95% interval. `accuracy` is the vote's, or else `acc_norm`."""
    summary: dict[str, float] = {
        "problems": len(scores),
        "not_run": sum(s["correct"] is None for s in scores),
    }
    for measure in MEASURES:
        # For scores, and shares of a problem's samples, Wilson's interval is on the wide side.
        if values := [score[measure] for score in scores if score[measure] is not None]:
            name = "accuracy" if measure == "correct" else measure
            keys = (name, f"{name}_low", f"{name}_high")
            summary |= dict(zip(keys, proportion(sum(values), len(values)), strict=True))
    return summary


def with_size(name: str, size: int | None) -> str:
    return name if size is None else f"{name} size {size}"


def without_sizes(scores: Sequence[Score]) -> list[Score]:
    return [score for score in scores if score["size"] is None]


def by_task(scores: Sequence[Score]) -> dict[str, list[Score]]:
    """Problems of a chosen size stand apart, as `probe-bits size 6`."""
    groups: dict[str, list[Score]] = {}
    for score in scores:
        groups.setdefault(with_size(score["task"], score["size"]), []).append(score)
    return groups


def by_level(scores: Sequence[Score]) -> dict[tuple[str, int], list[Score]]:
    """Each task's levels, in rising order. Problems of a chosen size are in none."""
    groups: dict[tuple[str, int], list[Score]] = {}
    for task, own in by_task(without_sizes(scores)).items():
        for score in sorted(own, key=lambda score: score["level"]):
            groups.setdefault((task, score["level"]), []).append(score)
    return groups


@dataclass(frozen=True)
class Evaluation:
    name: str
    settings: dict[str, Any]
    """The model's revision, template, prompt and decoding."""
    scores: list[Score]
    responses: list[Response]
    probes: list[dict[str, Any]]
    """Summaries of the probes' token rows."""
    probes_as_text: list[dict[str, Any]]
    """Summaries of the padded text view, for a model without likelihoods."""

    def __repr__(self) -> str:
        return f"Evaluation({self.name!r}, overall={self.overall})"

    @property
    def overall(self) -> dict[str, float]:
        """Each measure over all the problems, with its interval."""
        return summarise(self.scores)

    @property
    def problem_set(self) -> str:
        return digest(sorted(score["content"] for score in self.scores))

    def write(self, folder: Path) -> None:
        write_table(folder / "scores.parquet", pa.Table.from_pylist(self.scores, SCORES))
        write_records(folder / "responses.parquet", Response, self.responses)
        summary = {
            "name": self.name,
            "settings": self.settings,
            "problem_set": self.problem_set,
            "overall": self.overall,
            "tasks": {task: summarise(scores) for task, scores in by_task(self.scores).items()},
            "probes": self.probes,
            "probes_as_text": self.probes_as_text,
        }
        write_json(folder / "summary.json", summary)


def read_evaluation(folder: Path) -> Evaluation:
    if not (folder / "summary.json").is_file():
        raise UserError(f"{folder} is not an evaluation: it has no summary.json")
    summary = read_json(folder / "summary.json")
    scores = [dict.fromkeys(SCORES.names) | score for score in read_table(folder / "scores.parquet").to_pylist()]
    responses = read_records(folder / "responses.parquet", Response)
    return Evaluation(
        summary["name"], summary["settings"], scores, responses, summary["probes"], summary["probes_as_text"]
    )

"""Overrides that score given models on given tasks and levels."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from stepsmith.errors import UserError
from stepsmith.hashing import seed_of
from stepsmith.params import load_params
from stepsmith.records import Split
from stepsmith.tables import read_table
from stepsmith.tasks.settings import TaskSettings
from stepsmith.workspace import Workspace

Levels = set[tuple[str, int]]
"""Tasks with a level."""

Section = dict[str, Any]


def trained_levels(student: Workspace) -> Levels:
    kept = read_table(student.kept, ["task", "level"])
    return set(zip(kept["task"].to_pylist(), kept["level"].to_pylist(), strict=True))


def tasks_of(*workspaces: Workspace) -> dict[str, TaskSettings]:
    """Their tasks. A later workspace's settings replace an earlier one's."""
    return {name: task for workspace in workspaces for name, task in load_params(workspace.params).tasks.items()}


def as_model(student: Workspace, folder: Path | None = None) -> Section:
    """The settings of a workspace's student as a model to score, from its own folder or a copy."""
    settings = load_params(student.params).student
    if Path(settings.model).parts[0] == "..":
        raise UserError(f"student.model: runs under runs/ cannot follow {settings.model}; give the path in full")
    given = settings.model_dump(mode="json", exclude_defaults=True, exclude={"revision"})
    return given | {"model": (folder or Path("runs", student.root.name, "models/student")).as_posix()}


def counts(levels: Iterable[tuple[str, int]], name: str, count: int) -> dict[int, int]:
    return {level: count for task, level in sorted(levels) if task == name}


def exam(tasks: Mapping[str, TaskSettings], levels: Levels, split: Split, count: int) -> dict[str, Section]:
    """A `tasks` section with `count` problems of each generated level. A file gives as many as params ask for."""
    section = {}
    for name in sorted({name for name, _ in levels} & set(tasks)):
        task = tasks[name]
        given = task.model_dump(mode="json", exclude_defaults=True, exclude={"train"})
        if task.is_generated(name):
            section[name] = given | {"validation": 0, "test": 0, "offset": {}, split: counts(levels, name, count)}
        elif task.wants(split):
            section[name] = given
        elif split == "validation":
            raise UserError(f"tasks.{name} needs `validation` problems, to show that a challenger has not worsened")
    return section


def promotion_exam(tasks: Mapping[str, TaskSettings], levels: Levels, count: int) -> dict[str, Section]:
    """The validation problems that decide a promotion, of every task that either student was trained on."""
    if missing := sorted({name for name, _ in levels} - set(tasks)):
        raise UserError(f"a student was trained on {missing[0]}; add it to `tasks`, with `validation` problems")
    if not levels:
        raise UserError("a promotion is decided on problems of the trained `tasks`, and there are none")
    return exam(tasks, levels, "validation", count)


def fresh(name: str) -> dict[str, int]:
    """The override that gives the named run generated problems of its own. A problem's split never changes."""
    return {"seed": seed_of(name) % 2**31}


def scoring(models: Mapping[str, Section], split: Split, tasks: Mapping[str, Section]) -> dict[str, Any]:
    """Overrides that score `models` in place of the base, with the first as the baseline."""
    evaluate = {"split": split, "base": False, "baseline": next(iter(models)), "references": dict(models)}
    return {"tasks": dict(tasks), **{f"evaluate.{key}": value for key, value in evaluate.items()}}


UNTRAINED: dict[str, Any] = {
    "train.enabled": False,
    "train.start_from": None,
    "teachers": {},
    "probes": {},
    "replay": [],
}
"""Overrides that leave a run nothing to do but score."""

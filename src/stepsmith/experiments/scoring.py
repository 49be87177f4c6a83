"""Overrides that score given models on given tasks and levels."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from stepsmith.errors import UserError
from stepsmith.evaluation.settings import Decoding
from stepsmith.hashing import seed_of
from stepsmith.models.settings import PromptedModel
from stepsmith.models.sources import trained_format
from stepsmith.params import load_params
from stepsmith.pipeline.inputs import ReportInputs
from stepsmith.records import Split
from stepsmith.tables import read_json, read_table
from stepsmith.tasks.settings import TaskSettings
from stepsmith.training.lineage import levels_by_task, levels_in, read_lineage
from stepsmith.training.rl.history import levels_practised
from stepsmith.workspace import Workspace

Levels = set[tuple[str, int]]
"""Tasks with a level."""

Values = dict[str, Any]


def own_params(student: Workspace) -> Values:
    """The effective params of the run that made a student. Its params.yaml may have been edited since."""
    return ReportInputs.read(student).params


def trained_levels(student: Workspace) -> Levels:
    """Those of its lineage count too, where its run still had the task."""
    inherited = {
        level for level in levels_in(read_lineage(student.student)) if level[0] in own_params(student)["tasks"]
    }
    practised = levels_practised(read_json(student.history).get("rl", []))
    return inherited | levels_in([{"tasks": levels_by_task(read_table(student.kept, ["task", "level"]), practised)}])


def tasks_of(*workspaces: Workspace) -> dict[str, TaskSettings]:
    """Their tasks. A later workspace's settings replace an earlier one's."""
    return {name: task for workspace in workspaces for name, task in load_params(workspace.params).tasks.items()}


def own_tasks(parent: Workspace, *students: Workspace) -> dict[str, TaskSettings]:
    """Tasks as the students' runs had them. Which of a file's rows are to validate is for today's params to say."""
    tasks = today = tasks_of(parent)
    for student in students:
        tasks = tasks | {name: TaskSettings.model_validate(task) for name, task in own_params(student)["tasks"].items()}
    for name, now in today.items():
        if now.wants("validation") and (now.path, now.hub) == (tasks[name].path, tasks[name].hub):
            tasks[name] = tasks[name].model_copy(update={"validation": now.validation, "offset": now.offset})
    return tasks


def own_base(student: Workspace) -> Values:
    """The model that a student was trained from, with the prompt and revision of that run."""
    settings = PromptedModel.model_validate(own_params(student)["student"])
    if Path(settings.model).parts[0] == "..":
        raise UserError(f"student.model: runs under runs/ cannot follow {settings.model}; give the path in full")
    return settings.model_dump(mode="json", exclude_defaults=True)


def as_model(student: Workspace, folder: Path | None = None) -> Values:
    """The settings of a workspace's student as a model to score, from its own folder or a copy."""
    given = {key: value for key, value in own_base(student).items() if key != "revision"}
    return given | {"model": (folder or Path("runs", student.root.name, "models/student")).as_posix()}


def own_decoding(student: Workspace) -> Values:
    return {key: value for key, value in own_params(student)["evaluate"].items() if key in Decoding.model_fields}


def own_room(student: Workspace) -> Values:
    """The token limit and the template's switches that the student and its base were scored with."""
    trained = trained_format(str(student.student))
    limit = own_params(student)["evaluate"].get("max_tokens") or trained.get("max_tokens")
    return {
        key: value
        for key, value in (("max_tokens", limit), ("template_options", trained.get("template_options")))
        if value
    }


def counts(levels: Iterable[tuple[str, int]], name: str, count: int) -> dict[int, int]:
    return {level: count for task, level in sorted(levels) if task == name}


def evaluation_tasks(tasks: Mapping[str, TaskSettings], levels: Levels, split: Split, count: int) -> dict[str, Values]:
    """A `tasks` section with `count` problems of each generated level. A file gives as many as params ask for."""
    section = {}
    for name in sorted({name for name, _ in levels} & set(tasks)):
        task = tasks[name]
        given = task.model_dump(mode="json", exclude_defaults=True, exclude={"train", "sizes"})
        if task.is_generated(name):
            section[name] = given | {"validation": 0, "test": 0, "offset": {}, split: counts(levels, name, count)}
        elif task.wants(split):
            section[name] = given
        elif split == "validation":
            raise UserError(f"tasks.{name} needs `validation` problems, to show that a challenger has not worsened")
    return section


def promotion_tasks(tasks: Mapping[str, TaskSettings], levels: Levels, count: int) -> dict[str, Values]:
    """The validation problems that decide a promotion, of every task that either student was trained on."""
    if missing := sorted({name for name, _ in levels} - set(tasks)):
        raise UserError(f"a student was trained on {missing[0]}; add it to `tasks`, with `validation` problems")
    if not levels:
        raise UserError("a promotion is decided on problems of the trained `tasks`, and there are none")
    return evaluation_tasks(tasks, levels, "validation", count)


def fresh(name: str) -> dict[str, int]:
    """The override that gives the named run generated problems of its own. A problem's split never changes."""
    return {"seed": seed_of(name) % 2**31}


def scoring(models: Mapping[str, Values], split: Split, tasks: Mapping[str, Values]) -> dict[str, Any]:
    """Overrides that score `models` in place of the base, with the first as the baseline."""
    evaluate = {"split": split, "base": False, "baseline": next(iter(models)), "references": dict(models)}
    return {"tasks": dict(tasks), **{f"evaluate.{key}": value for key, value in evaluate.items()}}


UNTRAINED: dict[str, Any] = {
    "train.enabled": False,
    "train.start_from": None,
    "teachers": {},
    "rl": None,
    "probes": {},
    "replay": [],
}
"""Overrides that leave a run nothing to do but score."""

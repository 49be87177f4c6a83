"""The generated tasks by name, and users' own by file. A task's module loads only when it is asked for."""

from dataclasses import replace
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path

from stepsmith.errors import UserError
from stepsmith.importing.plugins import load_attribute
from stepsmith.records import KINDS
from stepsmith.tasks.task import GYM, Task

_MODULES = {
    **dict.fromkeys(("numeric-1d", "numeric-2d", "numeric-3d"), "puzzles.numeric"),
    "sequence-1d": "puzzles.strips",
    "sequence-2d": "puzzles.grids",
    "sequence-3d": "puzzles.solids",
    **dict.fromkeys(("physics-1d", "physics-2d", "physics-3d"), "puzzles.physics"),
    **dict.fromkeys(("probe-arith", "probe-bits", "probe-bind", "probe-props"), "probes.families"),
    "word-problems": "stories.task",
}
NAMES = tuple(_MODULES)

# A Draw has no options to show, so a generated task cannot be multiple choice.
_KINDS = tuple(kind for kind in KINDS if kind != "choice")


def is_built_in(name: str) -> bool:
    """Whether `name` is a task's, or is meant as one of reasoning-gym's and is no file."""
    return name in NAMES or (name.startswith(GYM) and not Path(name).suffix and not Path(name).exists())


def get_task(name: str) -> Task:
    """The built-in task called `name`."""
    if name.startswith(GYM):
        from stepsmith.tasks import gym

        return gym.get_task(name.removeprefix(GYM))
    if name not in NAMES:
        (nearest,) = get_close_matches(name, NAMES, n=1, cutoff=0)
        raise UserError(f"unknown task '{name}'; the nearest is '{nearest}' (`stepsmith tasks` lists them)")
    tasks = import_module(f"stepsmith.tasks.{_MODULES[name]}").TASKS
    return next(task for task in tasks if task.name == name)


def load_task(path: Path, name: str | None = None) -> Task:
    """The task that a user's Python file defines as `TASK`, renamed if `name` is given."""
    task = load_attribute(path, "TASK")
    if not isinstance(task, Task):
        raise UserError(f"{path}: `TASK` must be a stepsmith.tasks.task.Task, not {type(task).__name__}")
    if task.kind not in _KINDS:
        raise UserError(f"{path}: `TASK` has kind '{task.kind}'; it must be one of {', '.join(_KINDS)}")
    levels = task.levels
    if not (isinstance(levels, tuple | list | range) and levels and all(type(n) is int for n in levels)):
        raise UserError(f"{path}: `TASK` has levels {levels!r}; it must be whole numbers, such as (1, 2, 3)")
    task = replace(task, name=name or task.name, levels=tuple(levels))
    if task.name in NAMES or task.name.startswith(GYM):
        raise UserError(f"{path}: '{task.name}' is a built-in task; give yours another name")
    return task


def find_task(source: str | Path, name: str | None = None) -> Task:
    """A built-in task by its name, or the one in a user's file, renamed if `name` is given."""
    return load_task(source, name) if isinstance(source, Path) else get_task(source)

"""reasoning-gym's tasks, as `gym/NAME`. The library is imported only when a problem is drawn."""

from difflib import get_close_matches
from importlib.util import find_spec

from stepsmith.errors import UserError
from stepsmith.tasks.gym import algebra, arithmetic, games, graphs, grids, logic, strings  # noqa: F401
from stepsmith.tasks.gym.adoption import ADOPTED
from stepsmith.tasks.gym.left_out import LEFT_OUT
from stepsmith.tasks.task import Task

# Importing those modules fills ADOPTED.
TASKS = {source: ADOPTED[source].task for source in sorted(ADOPTED)}
HOW_TO_INSTALL = (
    "The gym/ tasks need reasoning-gym, which is not installed. Install Stepsmith's `gym` extra, "
    "as with `pip install '.[gym]'` in its checkout. That takes a C compiler."
)


def is_installed() -> bool:
    return find_spec("reasoning_gym") is not None


def get_task(source: str) -> Task:
    """The task that reasoning-gym calls `source`."""
    if source in LEFT_OUT:
        raise UserError(f"gym/{source} is left out. {LEFT_OUT[source]}")
    if source not in TASKS:
        (nearest,) = get_close_matches(source, TASKS, n=1, cutoff=0)
        raise UserError(
            f"unknown task 'gym/{source}'; the nearest is 'gym/{nearest}' (`stepsmith tasks --all` lists them)"
        )
    if not is_installed():
        raise UserError(HOW_TO_INSTALL)
    return TASKS[source]

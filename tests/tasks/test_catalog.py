from pathlib import Path

import pytest

from stepsmith.errors import UserError
from stepsmith.tasks.catalog import NAMES, get_task, load_task
from stepsmith.tasks.generation import generate

EXAMPLE = Path(__file__).parents[2] / "docs/examples/clock_task.py"


def test_every_name_is_a_task_with_five_levels():
    assert [(task.name, task.levels) for task in map(get_task, NAMES)] == [(n, (1, 2, 3, 4, 5)) for n in NAMES]


def test_an_unknown_task_gets_the_nearest_name():
    with pytest.raises(UserError, match="nearest is 'physics-2d'"):
        get_task("phisics_2d")


def test_the_documented_example_generates_under_the_name_it_is_given():
    task = load_task(EXAMPLE, "my-task")
    for level in task.levels:
        problems = list(generate(task, 30, level=level))
        assert {p.task for p in problems} == {"my-task"}
        assert all(p.solution.endswith(f"#### Final Answer : {p.answer}") for p in problems)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("TASK = ", "task = ", "does not define `TASK`"),
        ("TASK = ", "TASK = draw\n_ = ", "must be a stepsmith.tasks.task.Task, not function"),
        ('"number"', '"choice"', "must be one of number, text, grid, math"),
        ("levels=(1, 2, 3)", "levels=3", "has levels 3"),
        ('Task("clock"', 'Task("numeric-1d"', "is a built-in task"),
    ],
)
def test_a_mistake_in_a_task_file_is_named(tmp_path, old, new, message):
    path = tmp_path / "mine.py"
    path.write_text(EXAMPLE.read_text().replace(old, new))
    with pytest.raises(UserError, match=f"mine.py.*{message}"):
        load_task(path)

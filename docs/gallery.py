"""Rewrites the generated parts of docs/tasks.md: `python docs/gallery.py`."""

import re
from pathlib import Path
from random import Random

from tabulate import tabulate

from stepsmith.records import Problem
from stepsmith.tasks.catalog import NAMES, get_task
from stepsmith.tasks.generation import generate
from stepsmith.tasks.shortcuts import shortcut_baselines
from stepsmith.tasks.task import Task, Unsolvable, span

PAGE = Path(__file__).with_name("tasks.md")
SAMPLE = 200
# Table I of the Enigme paper.
PAPER = {
    "numeric-1d": 3.0e5,
    "numeric-2d": 1.4e7,
    "numeric-3d": 4.8e9,
    "sequence-1d": 1.6e6,
    "sequence-2d": 2.3e62,
    "sequence-3d": 6.9e33,
    "physics-1d": 1.6e6,
    "physics-2d": 4.6e7,
    "physics-3d": 2.5e6,
}


def _scientific(count: float) -> str:
    return f"{count:.1e}".replace("e+0", "e").replace("e+", "e")


def _share_solvable(task: Task) -> float:
    draws = [draw for seed in range(SAMPLE) if (draw := task.draw(Random(seed), task.levels[-1]))]
    solved = 0
    for draw in draws:
        try:
            solved += task.solve(draw.question).answer == draw.answer
        except Unsolvable:
            continue
    return solved / len(draws)


def _variations(tasks: list[Task]) -> str:
    rows = [
        (
            f"[{task.name}](#{task.name})",
            _scientific(task.variations.count),
            _scientific(PAPER[task.name]) if task.name in PAPER else "",
            f"{_share_solvable(task):.0%}",
            task.variations.method,
        )
        for task in tasks
        if task.variations
    ]
    return tabulate(rows, ("task", "variations", "paper", "solvable", "how counted"), "github", disable_numparse=True)


def _sizes(tasks: list[Task]) -> str:
    rows = [(t.name, t.size.counts, span(t.size.usual), span(t.size.allowed)) for t in tasks if t.size]
    return tabulate(rows, ("task", "its size counts", "level 1", "allowed"), "github", disable_numparse=True)


def _shortcuts(samples: dict[str, list[list[Problem]]]) -> str:
    rows = [
        (name, *(" / ".join(f"{s:.1%}" for s in shortcut_baselines(problems).values()) for problems in levels))
        for name, levels in samples.items()
    ]
    return tabulate(rows, ("task", *(f"level {n}" for n in range(1, 6))), "github")


def _exhibit(task: Task, levels: list[list[Problem]]) -> str:
    shown = [levels[0][0]]
    # The cube and the drum are two forms of one task, so the second example is of the other form.
    others = [problem for problem in levels[2] if problem.question[:6] != shown[0].question[:6]]
    shown.append((others or levels[2])[0])
    first, second = (f"```text\n{p.question}\n```\n\n```text\n{p.solution}\n```" for p in shown)
    return (
        f"### {task.name}\n\n{task.summary}. Level 1, and its solution:\n\n{first}\n\n"
        f"<details><summary>Level 3</summary>\n\n{second}\n\n</details>"
    )


def current(page: str) -> str:
    """`page` with what stands between each pair of `<!-- NAME -->` marks made afresh."""
    tasks = [get_task(name) for name in NAMES]
    samples = {t.name: [list(generate(t, SAMPLE, level=level)) for level in t.levels] for t in tasks}
    parts = {
        "example": f"```python\n{(PAGE.parent / 'examples/clock_task.py').read_text(encoding='utf-8')}```",
        "sizes": _sizes(tasks),
        "variations": _variations(tasks),
        "shortcuts": _shortcuts(samples),
        "gallery": "\n\n".join(_exhibit(task, samples[task.name]) for task in tasks),
    }
    return re.sub(r"(?s)(<!-- (\w+) -->).*?\1", lambda m: f"{m[1]}\n{parts[m[2]]}\n{m[1]}", page)


if __name__ == "__main__":
    PAGE.write_text(current(PAGE.read_text(encoding="utf-8")), encoding="utf-8")

"""sequence-3d: a cube shown as slices turns about its axes, or a drum is rebuilt from windows (see drums)."""

from collections.abc import Iterator
from functools import cache
from random import Random
from typing import NamedTuple

from stepsmith.tasks.puzzles import drums
from stepsmith.tasks.puzzles.alternation import TWO_MOVES, play
from stepsmith.tasks.puzzles.cells import Grid
from stepsmith.tasks.puzzles.frames import FOREGROUND, Layout, pose, read_frames, scatter, scatterings
from stepsmith.tasks.puzzles.shuffles import Shuffle, solve_shuffles, symmetry
from stepsmith.tasks.task import Draw, Solution, Task, Unsolvable, Variations

_RULES = (
    "A cube of cells is shown as slices side by side, from its front slice on the left to its back slice "
    f"on the right, all seen from the front. {TWO_MOVES} A move turns the whole cube by a quarter or "
    "a half about one of its three axes."
)
# The faces that a turn about each axis passes through, and the two coordinates that it mixes. A cell's
# coordinates are its row, slice and column, which is their order in the text.
_AXES = (
    (("top", "right", "bottom", "left"), "r", "c"),
    (("front", "right", "back", "left"), "s", "c"),
    (("top", "back", "bottom", "front"), "r", "s"),
)


class _Level(NamedTuple):
    size: int
    symbols: int
    moves: int


_LEVELS = {
    1: _Level(2, 5, 1),
    2: _Level(3, 5, 1),
    3: _Level(3, 7, 2),
    4: _Level(4, 10, 2),
    5: _Level(5, 16, 2),
}


def _turns(size: int) -> Iterator[Shuffle]:
    for faces, a, b in _AXES:
        turns = {
            f"turn {faces[0]} to {faces[1]}": {a: b, b: f"-{a}"},
            f"turn {faces[0]} past {faces[1]} to {faces[2]}": {a: f"-{a}", b: f"-{b}"},
            f"turn {faces[0]} to {faces[3]}": {a: f"-{b}", b: a},
        }
        for name, sources in turns.items():
            yield symmetry(name, size, {axis: sources.get(axis, axis) for axis in "rsc"})


@cache
def _family(size: int) -> list[Shuffle]:
    return list(_turns(size))


def draw(rng: Random, level: int) -> Draw | None:
    if rng.random() < 0.5:
        return drums.draw(rng, level)
    size, symbols, count = _LEVELS[level]
    first = scatter(rng, size**3, rng.choices(FOREGROUND, k=symbols))
    frames = play(first, rng.sample(_family(size), count), 2 * count + 1)
    return pose(_RULES, Layout(size, size, size), frames)


def solve(question: str) -> Solution:
    if ring := drums.SIZE.search(question):
        return drums.solve(question, int(ring[1]))
    layout, frames = read_frames(question)
    size = layout.rows
    if layout != Layout(size, size, size) or size < 2:
        raise Unsolvable("the frames are not slices of a cube")
    return solve_shuffles(Grid(layout, [f"s{n + 1}" for n in range(size)]), frames, _family(size))


TASKS = (
    Task(
        "sequence-3d",
        "A cube shown as slices turns, or a drum is rebuilt from overlapping windows",
        "grid",
        draw,
        solve,
        variations=Variations(
            scatterings(_LEVELS[5].size ** 3, _LEVELS[5].symbols),
            "First frames of cubes at level 5: backgrounds, times choices of cells, times a symbol for each.",
        ),
    ),
)

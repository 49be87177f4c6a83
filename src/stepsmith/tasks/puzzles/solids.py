"""sequence-3d: a cube shown as slices turns about its axes, or a drum is rebuilt from windows (see drums)."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from random import Random
from typing import NamedTuple

from stepsmith.tasks.puzzles import drums
from stepsmith.tasks.puzzles.alternation import TWO_MOVES, play
from stepsmith.tasks.puzzles.frames import FOREGROUND, Layout, pose, read_frames, scatter, scatterings
from stepsmith.tasks.puzzles.shuffles import Shuffle, solve_shuffles
from stepsmith.tasks.task import Draw, Solution, Task, Unsolvable, Variations

_RULES = (
    "A cube of cells is shown as slices side by side, from its front slice on the left to its back slice "
    f"on the right, all seen from the front. {TWO_MOVES} A move turns the whole cube by a quarter or "
    "a half about one of its three axes."
)
# The faces that a turn about each axis passes through, and the two coordinates that it mixes. A cell's
# coordinates are (row, slice, column), which is their order in the text.
_AXES = (
    (("top", "right", "bottom", "left"), 0, 2),
    (("front", "right", "back", "left"), 1, 2),
    (("top", "back", "bottom", "front"), 0, 1),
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
        cells = [list(cell) for cell in product(range(size), repeat=3)]
        for quarters in (1, 2, 3):
            for cell in cells:
                cell[a], cell[b] = cell[b], size - 1 - cell[a]
            name = (
                f"turn a half, swapping {faces[0]} with {faces[2]} and {faces[1]} with {faces[3]}"
                if quarters == 2
                else f"turn a quarter, taking the {faces[0]} to the {faces[quarters]}"
            )
            yield Shuffle(name, [(row * size + depth) * size + column for row, depth, column in cells])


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

    def name_cell(cell: int) -> str:
        return f"({cell // size % size + 1}, {cell // size**2 + 1}, {cell % size + 1})"

    return solve_shuffles(layout, frames, _family(size), "(slice, row, column)", name_cell)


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

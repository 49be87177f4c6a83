"""sequence-2d: a square grid of symbols turns, reflects or shifts."""

from collections.abc import Callable
from functools import cache
from itertools import product
from random import Random
from typing import NamedTuple

from stepsmith.tasks.puzzles.alternation import TWO_MOVES, play
from stepsmith.tasks.puzzles.frames import FOREGROUND, Layout, pose, read_frames, scatter, scatterings
from stepsmith.tasks.puzzles.shuffles import Shuffle, solve_shuffles
from stepsmith.tasks.task import Draw, Solution, Task, Unsolvable, Variations

_RULES = (
    f"A grid of symbols changes. {TWO_MOVES} A move turns the whole grid, mirrors it (in a middle line or a "
    "diagonal), or shifts it. Cells that are shifted over an edge come back at the opposite edge."
)

# Where each sends (row, column). A negative number counts from the far edge, as in an index.
_SYMMETRIES: dict[str, Callable[[int, int], tuple[int, int]]] = {
    "turn a quarter clockwise": lambda r, c: (c, ~r),
    "turn a quarter anticlockwise": lambda r, c: (~c, r),
    "turn a half": lambda r, c: (~r, ~c),
    "mirror left to right": lambda r, c: (r, ~c),
    "mirror top to bottom": lambda r, c: (~r, c),
    "mirror in the diagonal from the top left": lambda r, c: (c, r),
    "mirror in the diagonal from the top right": lambda r, c: (~c, ~r),
}


class _Level(NamedTuple):
    size: int
    symbols: int
    moves: int
    furthest: int
    """The longest shift along one axis."""


_LEVELS = {
    1: _Level(4, 4, 1, 1),
    2: _Level(5, 6, 1, 2),
    3: _Level(6, 9, 2, 1),
    4: _Level(7, 16, 2, 2),
    5: _Level(8, 30, 2, 3),
}


def _shuffle(size: int, name: str, targets: list[tuple[int, int]]) -> Shuffle:
    return Shuffle(name, [row % size * size + column % size for row, column in targets])


@cache
def _symmetries(size: int) -> list[Shuffle]:
    cells = list(product(range(size), repeat=2))
    return [_shuffle(size, name, [send(*cell) for cell in cells]) for name, send in _SYMMETRIES.items()]


@cache
def _shift(size: int, down: int, right: int) -> Shuffle:
    ways = ((down, "down", "up"), (right, "right", "left"))
    parts = [f"{abs(cells)} {forwards if cells > 0 else backwards}" for cells, forwards, backwards in ways if cells]
    name = f"shift {' and '.join(parts)}" if parts else "change nothing"
    return _shuffle(size, name, [(r + down, c + right) for r, c in product(range(size), repeat=2)])


@cache
def _family(size: int) -> list[Shuffle]:
    distances = range(size // 2 + 1 - size, size // 2 + 1)
    return [*_symmetries(size), *(_shift(size, *shift) for shift in product(distances, repeat=2))]


def draw(rng: Random, level: int) -> Draw | None:
    size, symbols, count, furthest = _LEVELS[level]
    # A move that undoes itself only repeats frames unless another comes between.
    symmetries = _symmetries(size) if count == 2 else _symmetries(size)[:2]
    shifts = [shift for shift in product(range(-furthest, furthest + 1), repeat=2) if any(shift)]
    moves = [rng.choice(symmetries) if rng.random() < 0.5 else _shift(size, *rng.choice(shifts)) for _ in range(count)]
    first = scatter(rng, size * size, rng.choices(FOREGROUND, k=symbols))
    return pose(_RULES, Layout(size, size), play(first, moves, 2 * count + 1))


def solve(question: str) -> Solution:
    layout, frames = read_frames(question)
    size = layout.rows
    if layout != Layout(size, size) or size < 2:
        raise Unsolvable("the frames are not square grids")
    return solve_shuffles(
        layout,
        frames,
        _family(size),
        "(row, column)",
        lambda cell: f"({cell // size + 1}, {cell % size + 1})",
    )


TASKS = (
    Task(
        "sequence-2d",
        "A grid of symbols turns, reflects or shifts; draw the next frame",
        "grid",
        draw,
        solve,
        variations=Variations(
            scatterings(_LEVELS[5].size ** 2, _LEVELS[5].symbols),
            "First frames at level 5: backgrounds, times choices of cells, times a symbol for each.",
        ),
    ),
)

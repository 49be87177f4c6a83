"""sequence-2d: a square grid of symbols turns, reflects or shifts."""

from functools import cache
from itertools import product
from random import Random
from typing import NamedTuple

from stepsmith.tasks.puzzles.alternation import TWO_MOVES, play
from stepsmith.tasks.puzzles.cells import Grid
from stepsmith.tasks.puzzles.frames import FOREGROUND, Layout, pose, read_frames, scatter, scatterings
from stepsmith.tasks.puzzles.shuffles import Shuffle, solve_shuffles, symmetry
from stepsmith.tasks.task import Draw, Size, Solution, Task, Unsolvable, Variations

_RULES = (
    f"A grid of symbols changes. {TWO_MOVES} A move turns the whole grid, mirrors it (in a middle line or a "
    "diagonal), or shifts it. Cells that are shifted over an edge come back at the opposite edge."
)

# A cell's new row and column, each as an old coordinate. With a minus, it counts from the far edge.
_SYMMETRIES = {
    "turn clockwise": ("c", "-r"),
    "turn anticlockwise": ("-c", "r"),
    "half turn": ("-r", "-c"),
    "mirror sideways": ("r", "-c"),
    "mirror upside down": ("-r", "c"),
    "mirror in the falling diagonal": ("c", "r"),
    "mirror in the rising diagonal": ("-c", "-r"),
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


@cache
def _symmetries(size: int) -> list[Shuffle]:
    return [symmetry(name, size, dict(zip("rc", sources, strict=True))) for name, sources in _SYMMETRIES.items()]


@cache
def _shift(size: int, down: int, right: int) -> Shuffle:
    targets = [(r + down) % size * size + (c + right) % size for r, c in product(range(size), repeat=2)]
    return Shuffle(f"shift r{down:+} c{right:+}", f"wrap round to stay in 1 to {size}", targets)


@cache
def _family(size: int) -> list[Shuffle]:
    distances = range(size // 2 + 1 - size, size // 2 + 1)
    return [*(_shift(size, *shift) for shift in product(distances, repeat=2)), *_symmetries(size)]


def draw(rng: Random, level: int) -> Draw | None:
    return _draw(rng, _LEVELS[level])


def _draw(rng: Random, level: _Level) -> Draw | None:
    size, symbols, count, furthest = level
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
    return solve_shuffles(Grid(layout), frames, _family(size))


def _sized(rng: Random, size: int) -> Draw | None:
    return _draw(rng, _LEVELS[1]._replace(size=size))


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
        sized=_sized,
        size=Size("cells along a side", range(4, 5), range(4, 9)),
    ),
)

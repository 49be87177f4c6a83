"""Moves that only rearrange cells, and the solver that the grid and solid puzzles share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from operator import itemgetter

from stepsmith.tasks.puzzles.alternation import breakdown, infer, objection
from stepsmith.tasks.puzzles.cells import Grid, filled
from stepsmith.tasks.puzzles.frames import BACKGROUNDS
from stepsmith.tasks.task import Solution, Step, worked

# Two usually settle the move. With a third, one slip is outvoted.
_FOLLOWED = 3


class Shuffle:
    """A named rearrangement: cell `n` goes to `targets[n]`. `formula` says the same of its coordinates."""

    def __init__(self, name: str, formula: str, targets: Iterable[int]) -> None:
        self.name = name
        self.formula = formula
        self.targets = tuple(targets)
        self._gather = itemgetter(*sorted(range(len(self.targets)), key=self.targets.__getitem__))

    def __str__(self) -> str:
        return self.name

    def apply(self, frame: str) -> str:
        return "".join(self._gather(frame))


def symmetry(name: str, size: int, sources: Mapping[str, str]) -> Shuffle:
    """A turn or mirror of a square or cube. `sources` has its axes in the order of the text.

    It gives each new coordinate as an old one, which with a minus counts from the far side.
    """
    targets = []
    for coordinates in product(range(size), repeat=len(sources)):
        old, target = dict(zip(sources, coordinates, strict=True)), 0
        for source in sources.values():
            target = target * size + (old[source] if source in old else size - 1 - old[source[1]])
        targets.append(target)
    parts = [f"new {axis} is {source.replace('-', f'{size + 1} - ')}" for axis, source in sources.items()]
    return Shuffle(name, ", ".join(parts), targets)


def _rarest(frame: str) -> int:
    """The cell of the symbol that is easiest to follow."""
    return frame.index(min(dict.fromkeys(frame), key=lambda mark: (mark in BACKGROUNDS, frame.count(mark))))


def _either(moves: Iterable[Shuffle]) -> str:
    return " or ".join(map(str, moves))


def _narrow(grid: Grid, frames: Sequence[str], family: Sequence[Shuffle]) -> Iterator[Step]:
    """Follows symbols in reading order, keeping the moves that fit them all, until one is left."""
    before, after = frames[-3:-1]
    left, cells = list(family), filled(before)
    for number, cell in enumerate(cells, 1):
        places = [place for place, mark in enumerate(after) if mark == before[cell]]
        fitting = [move for move in family if move.targets[cell] in places]
        left = [move for move in left if move in fitting]
        yield Step("follow a symbol", f"{before[cell]} {grid.name(cell)} went to {' or '.join(map(grid.name, places))}")
        yield Step("list the moves", f"That fits {_either(fitting)}")
        if number >= min(_FOLLOWED, len(cells)):
            yield Step("find the move", f"All fit {_either(left)}")
            if len(left) == 1:
                return
    yield from filter(None, (objection(move, frames) for move in left))


def solve_shuffles(grid: Grid, frames: Sequence[str], family: Sequence[Shuffle]) -> Solution:
    def moves_between(before: str, after: str) -> Iterator[Shuffle]:
        cell = _rarest(before)
        likely = (move for move in family if after[move.targets[cell]] == before[cell])
        return (move for move in likely if move.apply(before) == after)

    move, last = infer(frames, moves_between), len(frames)
    ending = move.apply(frames[-1])
    steps = [
        *grid.read(last - 2, frames[-3]),
        *grid.read(last - 1, frames[-2]),
        *_narrow(grid, frames, family),
        *grid.read(last, frames[-1]),
        Step("state the move", f"Now {move}: {move.formula}"),
        *(
            Step("move a symbol", f"{frames[-1][cell]} {grid.name(cell)} goes to {grid.name(move.targets[cell])}")
            for cell in filled(frames[-1])
        ),
        *grid.draw(last + 1, ending),
    ]
    return worked(breakdown(frames), steps, "Drop the labels.", grid.layout.render(ending))

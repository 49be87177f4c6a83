"""Moves that only rearrange cells, and the solver that the grid and solid puzzles share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter

from stepsmith.tasks.puzzles.alternation import infer, steps_taken
from stepsmith.tasks.puzzles.frames import BACKGROUNDS, Layout
from stepsmith.tasks.task import Solution, worked


class Shuffle:
    """A named rearrangement: cell `n` goes to `targets[n]`."""

    def __init__(self, name: str, targets: Iterable[int]) -> None:
        self.name = name
        self.targets = tuple(targets)
        self._gather = itemgetter(*sorted(range(len(self.targets)), key=self.targets.__getitem__))

    def apply(self, frame: str) -> str:
        return "".join(self._gather(frame))


def _rarest(frame: str) -> int:
    """The cell of the symbol that is easiest to follow."""
    return frame.index(min(dict.fromkeys(frame), key=lambda mark: (mark in BACKGROUNDS, frame.count(mark))))


def solve_shuffles(
    layout: Layout,
    frames: Sequence[str],
    family: Sequence[Shuffle],
    axes: str,
    name_cell: Callable[[int], str],
) -> Solution:
    def moves_between(before: str, after: str) -> Iterator[Shuffle]:
        cell = _rarest(before)
        likely = (move for move in family if after[move.targets[cell]] == before[cell])
        return (move for move in likely if move.apply(before) == after)

    def journey(frame: str, cell: int, move: Shuffle) -> str:
        return f"{frame[cell]} goes from {name_cell(cell)} to {name_cell(move.targets[cell])}"

    move, other = infer(frames, moves_between)
    last = len(frames)
    steps = [
        f"From {n} to {n + 1}, {journey(frame, _rarest(frame), taken)}, and all cells fit this: {taken.name}."
        for n, (frame, taken) in enumerate(zip(frames, steps_taken(frames, move, other), strict=False), 1)
    ]
    steps.append(f"Next is the move from {last - 2} to {last - 1} again. In frame {last}:")
    steps += [journey(frames[-1], cell, move) for cell, mark in enumerate(frames[-1]) if mark not in BACKGROUNDS]
    return worked(
        f"Write cells as {axes}, counting from 1. Find each move, then make the next one on frame {last}.",
        steps,
        "Draw each symbol in its new cell.",
        layout.render(move.apply(frames[-1])),
    )

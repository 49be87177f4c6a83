"""The rule behind every sequence puzzle: two moves take turns, and they may be the same move."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from stepsmith.tasks.task import Step, Unsolvable, only

TWO_MOVES = "Two moves take turns from frame to frame; they may be the same move."


class Applicable(Protocol):
    def apply(self, frame: str) -> str: ...


def play(first: str, moves: Sequence[Applicable], shown: int) -> list[str]:
    """The frames to show, and one more."""
    frames = [first]
    for step in range(shown):
        frames.append(moves[step % len(moves)].apply(frames[-1]))
    return frames


def infer[Move: Applicable](frames: Sequence[str], moves_between: Callable[[str, str], Iterable[Move]]) -> Move:
    """The move that comes next.

    `moves_between` gives every move of the family that turns one frame into another, simplest first.
    """
    last = len(frames) - 1

    def fitting(latest: int) -> list[Move]:
        moves = moves_between(frames[latest], frames[latest + 1])
        earlier = range(latest - 2, -1, -2)
        return [move for move in moves if all(move.apply(frames[t]) == frames[t + 1] for t in earlier)]

    coming, other = fitting(last - 2), fitting(last - 1)
    if not other:
        raise Unsolvable("no rule fits the question")
    only(move.apply(frames[last]) for move in coming)
    return coming[0]


def breakdown(frames: Sequence[str]) -> str:
    last = len(frames)
    return f"Find the move from frame {last - 2} to {last - 1}, and make it on frame {last}."


def objection(move: Applicable, frames: Sequence[str]) -> Step | None:
    """The line that says why `move` is not the one that comes next, if it is not."""
    for t in range(len(frames) - 3, -1, -2):
        if move.apply(frames[t]) != frames[t + 1]:
            return Step("rule out a move", f"Not {move}, which does not turn frame {t + 1} into frame {t + 2}")
    return None

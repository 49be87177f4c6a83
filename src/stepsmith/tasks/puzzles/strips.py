"""sequence-1d: a pattern on a strip is edited and slides along, wrapping round."""

from collections.abc import Callable, Iterator
from random import Random
from string import ascii_uppercase
from typing import NamedTuple

from stepsmith.tasks.puzzles.alternation import TWO_MOVES, infer, play, steps_taken
from stepsmith.tasks.puzzles.frames import (
    BACKGROUNDS,
    FOREGROUND,
    Layout,
    pose,
    read_frames,
    scatter,
    scatterings,
)
from stepsmith.tasks.task import Draw, Solution, Task, Unsolvable, Variations, worked

_WRAPS = "Cells that leave one end come back at the other."
_SLIDES = f"A strip slides the same way at every step. {_WRAPS}"
_EDITS_AND_SLIDES = (
    f"A pattern of symbols lies on a strip. {TWO_MOVES} A move may first change the symbols, leaving the "
    "empty cells where they are: it reverses their order, sends the first to the back or the last to the "
    f"front of that order, or turns the first into a copy of the last. Then it may slide the strip. {_WRAPS}"
)

_EDITS: dict[str, Callable[[list[str]], list[str]]] = {
    "reverse the symbols": lambda symbols: symbols[::-1],
    "send the first symbol to the back": lambda symbols: symbols[1:] + symbols[:1],
    "send the last symbol to the front": lambda symbols: symbols[-1:] + symbols[:-1],
    "copy the last symbol over the first": lambda symbols: symbols[-1:] + symbols[1:],
}


def _edited(frame: str, edit: str | None) -> str:
    if edit is None:
        return frame
    symbols = iter(_EDITS[edit]([cell for cell in frame if cell not in BACKGROUNDS]))
    return "".join([cell if cell in BACKGROUNDS else next(symbols) for cell in frame])


class Move(NamedTuple):
    edit: str | None
    slide: int
    """Cells to the right."""

    def apply(self, frame: str) -> str:
        frame = _edited(frame, self.edit)
        return frame[-self.slide :] + frame[: -self.slide]

    def __str__(self) -> str:
        slide = f"slide {abs(self.slide)} {'right' if self.slide > 0 else 'left'}" if self.slide else None
        return ", then ".join(filter(None, (self.edit, slide))) or "change nothing"


_NUDGES = {Move(None, -1): "last", Move(None, 1): "second"}


class _Level(NamedTuple):
    widths: range
    symbols: int
    fastest: int
    moves: int
    edited: int
    """How many of the moves change the symbols."""


# No width occurs at two levels, so no puzzle does.
_FIRST_WIDTHS = range(7, 13)
_LEVELS = {
    2: _Level(range(13, 15), 5, 3, 1, 0),
    3: _Level(range(15, 17), 5, 3, 1, 1),
    4: _Level(range(17, 19), 6, 4, 2, 1),
    5: _Level(range(19, 22), 8, 6, 2, 2),
}


def _draw_first_level(rng: Random) -> Draw | None:
    """Distinct letters with short gaps: a small model can copy those, but cannot count a long run."""
    width, background = rng.choice(_FIRST_WIDTHS), rng.choice(BACKGROUNDS)
    first = "".join([rng.choice((letter, letter, background)) for letter in rng.sample(ascii_uppercase, width)])
    if first.find(background) < 1 or background * 3 in first:
        return None
    return pose(_SLIDES, Layout(1, width), play(first, [rng.choice(list(_NUDGES))], 3))


def draw(rng: Random, level: int) -> Draw | None:
    if level == 1:
        return _draw_first_level(rng)
    widths, symbols, fastest, count, edited = _LEVELS[level]
    width = rng.choice(widths)
    edits = [*rng.sample(list(_EDITS), edited), *[None] * (count - edited)]
    rng.shuffle(edits)
    moves = [Move(edit, rng.randint(1, fastest) * rng.choice((-1, 1))) for edit in edits]
    frames = play(scatter(rng, width, rng.choices(FOREGROUND, k=symbols)), moves, 2 * count + 1)
    return pose(_EDITS_AND_SLIDES if edited else _SLIDES, Layout(1, width), frames)


def _moves_between(before: str, after: str) -> Iterator[Move]:
    width = len(before)
    for edit in (None, *_EDITS):
        twice = _edited(before, edit) * 2
        cut = twice.find(after)
        while 0 <= cut < width:
            yield Move(edit, -cut if 2 * cut <= width else width - cut)
            cut = twice.find(after, cut + 1)


def solve(question: str) -> Solution:
    layout, frames = read_frames(question)
    if layout.cells != layout.columns:
        raise Unsolvable("the frames are not strips")
    move, other = infer(frames, _moves_between)
    last, show = len(frames), " ".join
    lead = frames[0][0]
    if move == other and move in _NUDGES and frames[0].count(lead) == 1:
        # Copying on from a symbol shows a small model the direction; comparing two frames does not.
        breakdown = "Follow the first cell to find the slide."
        steps = [
            f"Frame 1 starts with {lead}.",
            f"From there, frame 2 reads {show(frames[1][frames[1].index(lead) :])}",
            f"It is now {_NUDGES[move]}, so {move}.",
        ]
    else:
        breakdown = f"Find the move between each frame and the next, then make the next move on frame {last}."
        steps = [f"From {n} to {n + 1}: {m}." for n, m in enumerate(steps_taken(frames, move, other), 1)]
        steps.append(f"Next is the move from {last - 2} to {last - 1} again.")
    steps.append(f"Frame {last} is {show(frames[-1])}")
    edited = _edited(frames[-1], move.edit)
    if move.edit:
        steps.append(f"With its symbols changed it is {show(edited)}")
    if move.slide > 0:
        steps.append(f"Its end {show(edited[-move.slide :])} goes to the front.")
    elif move.slide < 0:
        steps.append(f"Its front {show(edited[: -move.slide])} goes to the end.")
    answer = show(move.apply(frames[-1]))
    return worked(breakdown, steps, answer, answer)


TASKS = (
    Task(
        "sequence-1d",
        "A pattern on a strip slides and changes; draw the next frame",
        "grid",
        draw,
        solve,
        variations=Variations(
            sum(scatterings(width, _LEVELS[5].symbols) for width in _LEVELS[5].widths),
            "First frames at level 5: backgrounds, times choices of cells, times a symbol for each.",
        ),
    ),
)

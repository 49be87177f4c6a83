"""sequence-1d: a pattern on a strip is edited and slides along, wrapping round."""

from collections.abc import Callable, Iterator, Sequence
from random import Random
from string import ascii_uppercase
from typing import NamedTuple

from stepsmith.tasks.puzzles.alternation import TWO_MOVES, breakdown, infer, objection, play
from stepsmith.tasks.puzzles.cells import draw_strip, filled, read_strip
from stepsmith.tasks.puzzles.frames import (
    BACKGROUNDS,
    FOREGROUND,
    Layout,
    pose,
    read_frames,
    scatter,
    scatterings,
)
from stepsmith.tasks.task import Draw, Size, Solution, Step, Task, Unsolvable, Variations, worked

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


def _draw_first_level(rng: Random, width: int) -> Draw | None:
    """Distinct letters with short gaps: a small model can copy those, but cannot count a long run."""
    background = rng.choice(BACKGROUNDS)
    first = "".join([rng.choice((letter, letter, background)) for letter in rng.sample(ascii_uppercase, width)])
    if first.find(background) < 1 or background * 3 in first:
        return None
    return pose(_SLIDES, Layout(1, width), play(first, [rng.choice(list(_NUDGES))], 3))


def draw(rng: Random, level: int) -> Draw | None:
    if level == 1:
        return _draw_first_level(rng, rng.choice(_FIRST_WIDTHS))
    widths, symbols, fastest, count, edited = _LEVELS[level]
    width = rng.choice(widths)
    edits = [*rng.sample(list(_EDITS), edited), *[None] * (count - edited)]
    rng.shuffle(edits)
    moves = [Move(edit, rng.randint(1, fastest) * rng.choice((-1, 1))) for edit in edits]
    frames = play(scatter(rng, width, rng.choices(FOREGROUND, k=symbols)), moves, 2 * count + 1)
    return pose(_EDITS_AND_SLIDES if edited else _SLIDES, Layout(1, width), frames)


def _shortest(slide: int, width: int) -> int:
    """The same slide, by the shorter way round."""
    return (slide + width // 2) % width - width // 2


def _moves_between(before: str, after: str) -> Iterator[Move]:
    width = len(before)
    for edit in (None, *_EDITS):
        twice = _edited(before, edit) * 2
        cut = twice.find(after)
        while 0 <= cut < width:
            yield Move(edit, _shortest(-cut, width))
            cut = twice.find(after, cut + 1)


def _follow_first_cell(frames: Sequence[str], move: Move) -> Solution:
    """For the first level's strips, which a small model can copy as they stand."""
    show, lead, last = " ".join, frames[0][0], frames[-1]
    answer = show(move.apply(last))
    carried = f"Its end {last[-1]} goes to the front." if move.slide > 0 else f"Its front {last[0]} goes to the end."
    steps = [
        Step("copy a cell", f"Frame 1 starts with {lead}."),
        # Copying on from a symbol shows a small model the direction; comparing two frames does not.
        Step("follow a symbol", f"From there, frame 2 reads {show(frames[1][frames[1].index(lead) :])}"),
        Step("find the move", f"It is now {_NUDGES[move]}, so {move}."),
        Step("copy a row", f"Frame {len(frames)} is {show(last)}"),
        Step("move a symbol", carried),
    ]
    return worked("Follow the first cell to find the slide.", steps, answer, answer)


def _try_slides(frames: Sequence[str], found: Move) -> Iterator[Step]:
    """Tries the first symbol's cell against each filled cell of the next frame, until that gives `found`."""
    before, after = frames[-3:-1]
    width, cells, places = len(before), filled(before), filled(after)
    for place in places:
        slide = _shortest(place - cells[0], width)
        targets = [(cell + slide) % width for cell in cells]
        miss = next((n for n, target in enumerate(targets) if target not in places), None)
        tried = ", ".join([f"c{cells[n] + 1} to c{targets[n] + 1}" for n in range(1, (miss or len(cells) - 1) + 1)])
        verdict = "empty" if miss else "all filled"
        yield Step("try a slide", f"c{cells[0] + 1} to c{place + 1} is {slide:+}; {tried or 'no others'}: {verdict}")
        if miss:
            continue
        old, new = " ".join([before[cell] for cell in cells]), " ".join([after[target] for target in targets])
        yield Step("follow a symbol", f"So {old} arrived as {new}")
        moves = [move for move in _moves_between(before, after) if move.slide == slide]
        yield Step("find the move", f"That fits {'; or '.join(map(str, moves)) or 'no move'}")
        yield from filter(None, (objection(move, frames) for move in moves))
        if found in moves:
            return


def _make(move: Move, frame: str) -> Iterator[Step]:
    edited, cells = _edited(frame, move.edit), filled(frame)
    yield Step("state the move", f"Now {move}")
    if move.edit:
        old, new = (" ".join([text[cell] for cell in cells]) for text in (frame, edited))
        yield Step("change the symbols", f"So {old} becomes {new}")
    for cell in cells:
        reached = cell + move.slide
        wrapped = "" if 0 <= reached < len(frame) else f", which wraps round to c{reached % len(frame) + 1}"
        yield Step("move a symbol", f"{edited[cell]} c{cell + 1} {move.slide:+} gives c{reached + 1}{wrapped}")


def solve(question: str) -> Solution:
    layout, frames = read_frames(question)
    if layout.cells != layout.columns:
        raise Unsolvable("the frames are not strips")
    move, last, first = infer(frames, _moves_between), len(frames), frames[0]
    runs = any(background * 3 in first for background in BACKGROUNDS)
    if last == 3 and move in _NUDGES and first.count(first[0]) == 1 and not runs:
        return _follow_first_cell(frames, move)
    ending = move.apply(frames[-1])
    steps = [
        *read_strip(last - 2, frames[-3]),
        *read_strip(last - 1, frames[-2]),
        *_try_slides(frames, move),
        *read_strip(last, frames[-1]),
        *_make(move, frames[-1]),
        *draw_strip(last + 1, ending),
    ]
    return worked(breakdown(frames), steps, "Drop the labels.", layout.render(ending))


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
        sized=_draw_first_level,
        size=Size("cells in a strip", _FIRST_WIDTHS, range(_FIRST_WIDTHS.start, len(ascii_uppercase) + 1)),
    ),
)

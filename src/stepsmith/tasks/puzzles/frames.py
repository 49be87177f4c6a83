"""Frames as text. In code a frame is the string of its cells in reading order, with a Layout beside it."""

import re
from collections.abc import Sequence
from functools import cache
from math import comb
from random import Random
from string import ascii_uppercase, digits
from typing import NamedTuple

from stepsmith.tasks.task import Draw, Unsolvable

BACKGROUNDS = ".,_'`"
# No Markdown or LaTeX marks, and no operators: a row must never read as a sum.
FOREGROUND = ascii_uppercase + digits + "@%&?"

_FRAME = re.compile(r"^Frame \d+(?: \(.*\))?:(?: (.+)|\n(.+(?:\n.+)*))", re.MULTILINE)
_PLAIN_BACKGROUND = dict.fromkeys(map(ord, BACKGROUNDS), ord("."))


class Layout(NamedTuple):
    rows: int
    columns: int
    panels: int = 1
    """Slices or faces, side by side."""

    @property
    def cells(self) -> int:
        return self.rows * self.columns * self.panels

    def render(self, frame: str) -> str:
        return _template(self) % tuple(frame)


@cache
def _template(layout: Layout) -> str:
    row = " | ".join([" ".join(["%s"] * layout.columns)] * layout.panels)
    return "\n".join([row] * layout.rows)


def frames_shown(question: str) -> list[str]:
    """The text of each frame in a question, in the form that an answer takes."""
    return [strip or grid for strip, grid in _FRAME.findall(question)]


def read_frames(question: str) -> tuple[Layout, list[str]]:
    shown = frames_shown(question)
    if len(shown) < 3:
        raise Unsolvable("the question shows fewer than three frames")
    rows = shown[0].split("\n")
    panels = rows[0].split(" | ")
    layout = Layout(len(rows), len(panels[0].split()), len(panels))
    frames = [text.replace(" ", "").replace("|", "").replace("\n", "") for text in shown]
    if any(len(frame) != layout.cells for frame in frames):
        raise Unsolvable("the frames differ in size")
    return layout, frames


def pose(rules: str, layout: Layout, frames: Sequence[str], label: str = "") -> Draw | None:
    """Shows all the frames but the last, and asks for that. None if copying one would answer it."""
    *shown, answer = frames
    if answer in shown:
        return None
    before, between = (" ", "\n") if layout.rows == 1 else ("\n", "\n\n")
    parts = [f"Frame {n}{label}:{before}{layout.render(frame)}" for n, frame in enumerate(shown, 1)]
    form = "with spaces between cells" if layout.rows == 1 else "laid out like the others, without a heading"
    question = between.join([rules, *parts, f"Draw frame {len(frames)}, {form}."])
    return Draw(question, layout.render(answer), f"{tuple(layout)} {anonymous(''.join(shown))}")


def anonymous(cells: str) -> str:
    """`cells` with one background, and with symbols renamed in order of first appearance."""
    symbols = (ord(cell) for cell in dict.fromkeys(cells) if cell not in BACKGROUNDS)
    return cells.translate(_PLAIN_BACKGROUND | dict(zip(symbols, FOREGROUND.encode(), strict=False)))


def scatter(rng: Random, cells: int, symbols: Sequence[str]) -> str:
    """A frame with these symbols in random cells of a random background."""
    frame = [rng.choice(BACKGROUNDS)] * cells
    for cell, symbol in zip(rng.sample(range(cells), len(symbols)), symbols, strict=True):
        frame[cell] = symbol
    return "".join(frame)


def scatterings(cells: int, symbols: int) -> int:
    """How many frames have that many cells filled, each with any symbol."""
    return len(BACKGROUNDS) * comb(cells, symbols) * len(FOREGROUND) ** symbols

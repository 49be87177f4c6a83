"""The lines of a trace that turn a frame into a list of its symbols' cells, and such a list back into a frame.

Every number carries a letter, as in `r2 c4`, so that it is never taken for a symbol or for another coordinate.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import batched

from stepsmith.tasks.puzzles.frames import BACKGROUNDS, Layout
from stepsmith.tasks.task import Step


def filled(frame: str) -> list[int]:
    """The cells that hold symbols."""
    return [cell for cell, mark in enumerate(frame) if mark not in BACKGROUNDS]


def numbered(cells: str, first: int = 1) -> str:
    return " ".join([f"c{n} {mark}" for n, mark in enumerate(cells, first)])


def _listed(strip: str) -> str:
    return ", ".join([numbered(strip[cell], cell + 1) for cell in filled(strip)]) or "none"


def read_strip(number: int, strip: str) -> Iterator[Step]:
    yield Step("number the cells", f"Frame {number}: {numbered(strip)}")
    yield Step("place the symbols", f"So {_listed(strip)}")


def draw_strip(number: int, strip: str) -> Iterator[Step]:
    yield Step("sort the symbols", f"Frame {number} has {_listed(strip)}")
    yield Step("draw a row", numbered(strip))


class Grid:
    """Frames of several rows. `panels` names the slices or faces, if there are any."""

    def __init__(self, layout: Layout, panels: Sequence[str] = ()) -> None:
        self.layout = layout
        prefixes = [f"{panel} " for panel in panels] or [""]
        self._across = [f"{prefix}c{n + 1}" for prefix in prefixes for n in range(layout.columns)]

    def name(self, cell: int) -> str:
        row, across = divmod(cell, len(self._across))
        return f"r{row + 1} {self._across[across]}"

    def _rows(self, frame: str) -> list[str]:
        return ["".join(row) for row in batched(frame, len(self._across), strict=True)]

    def _labelled(self, frame: str) -> list[str]:
        return [f"r{n}: {line}" for n, line in enumerate(self.layout.render(frame).split("\n"), 1)]

    def read(self, number: int, frame: str, name: Callable[[int], str] | None = None) -> Iterator[Step]:
        """Copies each row as it stands, so that its symbols are placed from one short line, not from the question."""
        name = name or self.name
        yield Step("copy a row", f"Frame {number}:")
        for n, (row, line) in enumerate(zip(self._rows(frame), self._labelled(frame), strict=True)):
            yield Step("copy a row", line)
            if found := [f"{row[cell]} {name(n * len(row) + cell)}" for cell in filled(row)]:
                yield Step("place the symbols", f"So {', '.join(found)}")

    def draw(self, number: int, frame: str) -> Iterator[Step]:
        for n, row in enumerate(self._rows(frame), 1):
            found = ", ".join([f"{row[cell]} {self._across[cell]}" for cell in filled(row)])
            yield Step("sort the symbols", f"r{n} has {found or 'none'}")
        yield Step("draw a row", "\n".join([f"Frame {number}:", *self._labelled(frame)]))

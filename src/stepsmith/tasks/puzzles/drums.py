"""The drum form of sequence-3d: rebuild a ring of symbols from overlapping windows, given in any order."""

import re
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from stepsmith.tasks.puzzles.cells import numbered
from stepsmith.tasks.puzzles.frames import BACKGROUNDS, FOREGROUND, anonymous
from stepsmith.tasks.task import Draw, Solution, Step, Unsolvable, only, worked

_OVERLAP = 2
_RULES = (
    "A drum has a ring of {size} cells round it. Each window shows neighbouring cells, from left to right. "
    "The windows are listed in no particular order, but together they go once round the drum: each "
    f"starts further on than the one before it, and shares at least {_OVERLAP} cells with it."
)
_ASK = "Write the whole ring once, starting with window 1, with spaces between cells."
SIZE = re.compile(r"A drum has a ring of (\d+) cells")
_WINDOW = re.compile(r"^Window \d+: (.+)$", re.MULTILINE)


class _Level(NamedTuple):
    size: int
    window: int
    symbols: int


_LEVELS = {
    1: _Level(9, 5, 6),
    2: _Level(11, 5, 6),
    3: _Level(14, 5, 6),
    4: _Level(18, 6, 5),
    5: _Level(24, 6, 4),
}


def draw(rng: Random, level: int) -> Draw:
    size, width, symbols = _LEVELS[level]
    twice = "".join(rng.choices([rng.choice(BACKGROUNDS), *rng.sample(FOREGROUND, symbols)], k=size)) * 2
    longest = width - _OVERLAP
    starts = [0]
    while size - starts[-1] > longest:
        starts.append(starts[-1] + rng.randint(longest - 1, longest))
    rng.shuffle(starts)
    windows = [f"Window {n}: {' '.join(twice[at : at + width])}" for n, at in enumerate(starts, 1)]
    return Draw(
        "\n".join([_RULES.format(size=size), *windows, _ASK]),
        " ".join(twice[starts[0] : starts[0] + size]),
        # The same ring through other windows is the same puzzle: whoever remembers it has the answer.
        "drum " + min(anonymous(twice[at : at + size]) for at in range(size)),
    )


def _search(windows: list[str], size: int, strip: str, unused: list[int]) -> Iterator[Step | str]:
    """Every ring that the unused windows make after `strip`, among the lines that tell of the search."""
    width, show = len(windows[0]), " ".join
    if not unused:
        closes = _OVERLAP <= len(strip) - size < width and strip.startswith(strip[size:])
        spare = max(len(strip) - size, _OVERLAP)
        compared = f"Past c{size} is {show(strip[size:]) or 'nothing'} and the start is {show(strip[:spare])}"
        yield Step("close the ring", f"{compared}: {'yes' if closes else 'no'}")
        if closes:
            yield strip[:size]
        return
    ends = f"It ends {show(strip[1 - width :])} at c{len(strip)}. Left: {show([f'w{n + 1}' for n in unused])}"
    yield Step("list the windows", ends)
    for shared in range(width - 1, max(_OVERLAP - 1, len(strip) - size), -1):
        end = strip[-shared:]
        fitting = [n for n in unused if windows[n].startswith(end)]
        starts = [f"w{n + 1} {show(windows[n][:shared])} {'yes' if n in fitting else 'no'}" for n in unused]
        yield Step("compare ends", f"Try {show(end)}: {', '.join(starts)}")
        for n in fitting:
            rest = windows[n][shared:]
            yield Step("add a window", f"w{n + 1} {show(windows[n])} adds {numbered(rest, len(strip) + 1)}")
            yield from _search(windows, size, strip + rest, [other for other in unused if other != n])
            yield Step("go back", f"Undo w{n + 1}. {ends}")


def solve(question: str, size: int) -> Solution:
    windows = [text.replace(" ", "") for text in _WINDOW.findall(question)]
    if len({len(window) for window in windows}) != 1:
        raise Unsolvable("the question needs windows of one width")
    search = list(_search(windows, size, windows[0], list(range(1, len(windows)))))
    ring = only(found for found in search if isinstance(found, str))
    steps = [Step("number the cells", f"w1 gives {numbered(windows[0])}"), *search[: search.index(ring)]]
    breakdown = f"Join windows by their longest overlap, until the ring of {size} cells closes."
    return worked(breakdown, steps, numbered(ring), " ".join(ring))

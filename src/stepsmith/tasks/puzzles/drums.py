"""The drum form of sequence-3d: rebuild a ring of symbols from overlapping windows, given in any order."""

import re
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from stepsmith.tasks.puzzles.frames import BACKGROUNDS, FOREGROUND, anonymous
from stepsmith.tasks.task import Draw, Solution, Unsolvable, only, worked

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


class _Link(NamedTuple):
    window: int
    shared: int


def _chains(windows: list[str], size: int, strip: str, chain: list[_Link]) -> Iterator[tuple[str, list[_Link]]]:
    """Every way to lay the unused windows after `strip` so that it runs into its own start."""
    width = len(windows[0])
    unused = sorted(set(range(1, len(windows))) - {link.window for link in chain})
    if not unused and _OVERLAP <= len(strip) - size < width and strip.startswith(strip[size:]):
        yield strip, chain
    for shared in range(_OVERLAP, width):
        if len(strip) - shared < size:
            for n in unused:
                if strip.endswith(windows[n][:shared]):
                    yield from _chains(windows, size, strip + windows[n][shared:], [*chain, _Link(n, shared)])


def solve(question: str, size: int) -> Solution:
    windows = [text.replace(" ", "") for text in _WINDOW.findall(question)]
    if len({len(window) for window in windows}) != 1:
        raise Unsolvable("the question needs windows of one width")
    found = list(_chains(windows, size, windows[0], []))
    answer = " ".join(only(strip[:size] for strip, _ in found))
    strip, chain = found[0]
    steps = [f"Window 1 gives {' '.join(windows[0])}"]
    for n, shared in chain:
        overlap, rest = windows[n][:shared], windows[n][shared:]
        steps.append(f"Window {n + 1} starts with {' '.join(overlap)} and adds {' '.join(rest)}")
    steps.append(f"The last cells, {' '.join(strip[size:])} are the start of window 1 again, so drop them.")
    return worked(f"Join windows where they overlap, until the ring of {size} cells closes.", steps, answer, answer)

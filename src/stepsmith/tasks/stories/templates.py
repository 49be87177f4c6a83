"""Wordings, each of which both writes a clause and reads it back: `{he} [buys|gets] {n} [new |]pens`."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count

type Piece = str | tuple[tuple[Piece, ...], ...]

_MARK = re.compile(r"(\{\w+\}|[][|])")


@cache
def _pieces(template: str) -> tuple[Piece, ...]:
    marks = filter(None, _MARK.split(f"{template}]"))

    def options() -> Piece:
        found: list[list[Piece]] = [[]]
        while (mark := next(marks)) != "]":
            if mark == "|":
                found.append([])
            else:
                found[-1].append(options() if mark == "[" else mark)
        return tuple(map(tuple, found))

    return (options(),)


def _chosen(pieces: Sequence[Piece], choose: Callable[[Sequence[tuple[Piece, ...]]], Sequence[Piece]]) -> Iterator[str]:
    for piece in pieces:
        yield from [piece] if isinstance(piece, str) else _chosen(choose(piece), choose)


def write(
    template: str,
    fill: Callable[[str], str],
    choose: Callable[[Sequence[tuple[Piece, ...]]], Sequence[Piece]] = lambda options: options[0],
) -> str:
    return "".join(fill(piece[1:-1]) if piece[0] == "{" else piece for piece in _chosen(_pieces(template), choose))


def reader(template: str, pattern_of: Callable[[str], str]) -> Callable[[str], list[tuple[str, str]] | None]:
    """A function that gives each slot with its text, if the whole clause fits the template."""
    numbering = count()

    def pattern(piece: Piece) -> str:
        if not isinstance(piece, str):
            return f"(?:{'|'.join(''.join(map(pattern, option)) for option in piece)})"
        return (
            f"(?P<{piece[1:-1]}_{next(numbering)}>{pattern_of(piece[1:-1])})" if piece[0] == "{" else re.escape(piece)
        )

    compiled = re.compile(pattern(_pieces(template)[0]), re.IGNORECASE)

    def read(clause: str) -> list[tuple[str, str]] | None:
        found = compiled.fullmatch(clause)
        return found and [(group.rpartition("_")[0], text) for group, text in found.groupdict().items() if text]

    return read

"""Reading a `grid` answer: rows of single characters, among which are markdown's own."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from stepsmith.answers.prose import Reading
from stepsmith.records import Choice

_NEVER_CELLS = re.compile(r"\\[\[\]()]|[*$\"\\]|^[ \t]*>")
_FENCE = re.compile(r"`{3}(?:text|txt|plaintext|plain|markdown|grid|python|ascii)?|~{3}")
_WORD = re.compile(r"[A-Za-z][a-z]")
_MATRIX = re.compile(r"\\begin\{(?:[pbv]?matrix\}|array\}\{[lcr| ]{1,99}\})((?:(?!\\begin|\\end).)*+)\\end", re.S)
_NESTED_LISTS = re.compile(r'\s*+\[\s*+\[?\s*+"')
_QUOTED_CELL = re.compile(r'"(.)"')
_TABLE_RULE = re.compile(r"\|(?: ?:?-{2,}+:? ?\|)++")
_INTRODUCTION = re.compile(r".*(?::| is) ")
_TEXT_COMMAND = re.compile(r"\\(?:text|texttt|mathrm|mathtt)\{([^{}]{0,200})\}")


class Block(NamedTuple):
    """The rows at the start of a text."""

    rows: list[str]
    end: int
    closed: bool
    """Something other than a row has followed, so no more will."""


def read(text: str, choices: Sequence[Choice] = ()) -> Reading | None:
    """The grid that follows a marker."""
    if matrix := _MATRIX.search(text):
        text = _TEXT_COMMAND.sub(r"\1", matrix[1]).replace("\n", "").replace("\\\\", "\n").replace("&", " ")
    elif _NESTED_LISTS.match(text):
        text = "\n".join(" ".join(_QUOTED_CELL.findall(row)) for row in re.split(r'(?<=")\s*\],', text))
    grid = "\n".join(leading_block(text).rows)
    return Reading(grid, grid) if grid else None


def read_unmarked(text: str, choices: Sequence[Choice] = ()) -> Reading | None:
    """The last block of rows."""
    lines = text.split("\n")
    inline, is_row = _drawn(lines)
    if not any(is_row):
        return read(text) if len(text.split()) == len(text.strip().split("\n")) else None
    last = first = len(lines) - 1 - is_row[::-1].index(True)
    while first and is_row[first - 1] and inline[first] == lines[first] and inline[first - 1] == lines[first - 1]:
        first -= 1
    return read("\n".join(inline[first : last + 1]))


def count_rows(text: str) -> int:
    """How many of its lines are drawn as rows, of however many grids."""
    return sum(_drawn(text.split("\n"))[1])


def _drawn(lines: list[str]) -> tuple[list[str], list[bool]]:
    """The lines without any words that introduce a row, and which of them are rows."""
    inline = [line[words.end() :] if (words := _INTRODUCTION.match(line)) else line for line in lines]
    return inline, [not _FENCE.fullmatch(line.strip()) and _looks_drawn(line) for line in inline]


def normal(answer: str, choices: Sequence[Choice] = ()) -> str | None:
    """Rows of cells with single spaces between them."""
    rows = [" ".join("".join(line.split())) for line in answer.split("\n") if line.strip()]
    return None if re.search(r'[#*<>\\$:"]', answer) else "\n".join(rows) or None


def leading_block(text: str) -> Block:
    """The rows that `text` opens with, past any blank lines, opening fence or line of introduction."""
    lines = text.split("\n")
    # Where backquotes are the background and rows are written unspaced, three of them may be a row.
    fenced = not any(re.fullmatch(r"(?=.*`)(?!```)\S{3}", line.strip()) for line in lines[:12])
    rows: list[str] = []
    offset = end = 0
    for number, line in enumerate(lines, 1):
        line_end, offset = offset + len(line), offset + len(line) + 1
        bare = _NEVER_CELLS.sub("", line).strip()
        if fenced and _FENCE.fullmatch(bare):
            if rows:
                return Block(rows, line_end, number < len(lines))
        elif _TABLE_RULE.fullmatch(bare):
            continue
        elif (row := _row(bare, rows)) is not None:
            rows.append(row)
            end = line_end
        elif rows or (bare and not bare.endswith(":")):
            return Block(rows, end, number < len(lines) or len(_WORD.findall(bare)) > 2)
    return Block(rows, end, False)


def _row(line: str, above: list[str]) -> str | None:
    """`line` as a row of cells, if it is one."""
    # Bars stand only between slices, so one that opens a line belongs to a markdown table.
    tokens = (line.replace("|", " ") if line.startswith("|") else line).split()
    if len(tokens) > 1 and len(tokens[-1]) > 1 and all(len(token) == 1 for token in tokens[1:-1]):
        # Cells stand apart here, so what clings to the outer ones is a full stop or inline code.
        if len(tokens[0]) == 1 and tokens[-1][1:] == ".":
            tokens[-1] = tokens[-1][0]
        elif len(tokens[0]) == 2 and tokens[0][0] == "`" and tokens[-1][1:] in ("`", "`."):
            tokens[0], tokens[-1] = tokens[0][1], tokens[-1][0]
    elif len(tokens) == 1 and (code := re.fullmatch(r"`((?=.*[.,_'])[^`]+)`\.?", line)):
        tokens = [code[1]]
    row = normal("".join(tokens))
    if row is None:
        return None
    if all(len(token) == 1 for token in tokens):
        return row
    if above:
        # A word such as "Done." may be as wide as the grid.
        return row if len(row) == len(above[0]) and not re.fullmatch(r"[A-Z][a-z ]{3,}[.!]", line) else None
    return row if sum(bool(_WORD.match(token)) and token.rstrip(".,!").isalpha() for token in tokens) < 2 else None


def _looks_drawn(line: str) -> bool:
    """Whether a line, with no marker to vouch for it, is a row rather than words."""
    bare = _NEVER_CELLS.sub("", line).strip()
    row = _row(bare, [])
    if row is None or len(row) == 1:
        return False
    spaced = len(bare.split()) == len(row.split())
    return spaced or (" " not in bare.replace(" | ", "") and bool(re.search(r"[.,_'`].", bare)))

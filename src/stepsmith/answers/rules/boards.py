"""Rules for puzzles that ask for an arrangement. Any that meets the conditions is right."""

import re

from stepsmith.answers.rules.reading import every, rows
from stepsmith.answers.values import value

_ARITHMETIC = re.compile(r"[\d +*/()-]{1,400}")


def palindrome(answer: str, gold: str) -> bool:
    """Of the gold answer's letters."""
    word = answer.strip("'\"“”").lower()
    return word == word[::-1] and sorted(word) == sorted(gold)


def cryptarithm(answer: str, gold: str, terms: list[str], total: str) -> bool:
    pairs = every(r"([A-Z])[\"']? ?[=:] ?(\d)\b", answer)
    digit = dict(pairs)
    if sorted(letter for letter, _ in pairs) != sorted(set(total).union(*terms)):
        return False
    *added, added_up = spelled = ["".join(map(digit.__getitem__, word)) for word in (*terms, total)]
    distinct = len(set(digit.values())) == len(digit)
    return distinct and all(word[0] != "0" for word in spelled) and sum(map(int, added)) == int(added_up)


def colouring(answer: str, gold: str, vertices: int, edges: list[list[int]], colours: int) -> bool:
    """Vertices count from 0, and colours from 1."""
    pairs = [(int(vertex), int(shade)) for vertex, shade in every(r"\b(\d+)[\"']? ?[=:] ?[\"']?(\d+)", answer)]
    colour = dict(pairs)
    complete = sorted(vertex for vertex, _ in pairs) == list(range(vertices))
    return (
        complete and all(1 <= c <= colours for c in colour.values()) and all(colour[a] != colour[b] for a, b in edges)
    )


def countdown(answer: str, gold: str, using: list[int], target: int) -> bool:
    """Each number once, with brackets and the four operations."""
    sides = [side.strip() for side in answer.translate(str.maketrans("x[]", "*()")).split("=")]
    if len(sides) == 2 and str(target) in sides:
        sides.remove(str(target))
    if len(sides) != 1 or not _ARITHMETIC.fullmatch(sides[0]):
        return False
    return sorted(map(int, re.findall(r"\d+", sides[0]))) == sorted(using) and value(sides[0]) == target


def queens(answer: str, gold: str, placed: list[list[int]]) -> bool:
    """A board of the gold one's size that keeps the queens already `placed`."""
    board, size = ["".join(row) for row in rows(answer)], len(rows(gold))
    if len(board) != size or any(sorted(row) != ["Q", *"_" * (size - 1)] for row in board):
        return False
    columns = [row.index("Q") for row in board]
    lines = ({column + slope * row for row, column in enumerate(columns)} for slope in (-1, 0, 1))
    return all(len(line) == size for line in lines) and all(columns[row] == column for row, column in placed)


def survo(answer: str, gold: str, puzzle: list[list[int]], using: list[int]) -> bool:
    """The numbers fill the puzzle's zeros, and each row and column adds up to its last cell."""
    board = [list(map(int, row)) for row in rows(answer)]
    cells = [pair for ours, given in zip(board, puzzle, strict=True) for pair in zip(ours, given, strict=True)]
    return (
        all(given in (0, cell) for cell, given in cells)
        and sorted(cell for cell, given in cells if not given) == sorted(using)
        and all(sum(line[:-1]) == line[-1] for line in (*board, *zip(*board, strict=True)))
    )

"""Choosing the most varied traces when there are more than a cap allows."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import zip_longest

from stepsmith.hashing import digest
from stepsmith.records import Trace

_TEMPERATURE_BAND = 0.2


def grouped(rows: Iterable[int], key: Callable[[int], Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return list(groups.values())


def _in_turn(groups: Iterable[list[int]]) -> list[list[int]]:
    """Every group's first row, then every group's second, and so on."""
    return [[row for row in turn if row is not None] for turn in zip_longest(*groups)]


def varied(rows: Iterable[int], traces: Sequence[Trace]) -> list[int]:
    """`rows` in an order in which teachers take turns, and each teacher's temperatures do."""

    def band(row: int) -> float | None:
        temperature = traces[row].temperature
        return temperature and temperature // _TEMPERATURE_BAND

    # A hash breaks ties, so the choice depends neither on the order of the file nor on sample numbers.
    shuffled = sorted(rows, key=lambda row: digest(traces[row].teacher, traces[row].text))
    by_teacher = [
        [row for turn in _in_turn(grouped(own, band)) for row in turn]
        for own in grouped(shuffled, lambda row: traces[row].teacher)
    ]
    return [row for turn in _in_turn(by_teacher) for row in turn]


def varied_across(problems: Iterable[list[int]], traces: Sequence[Trace]) -> list[int]:
    """The rows of several problems, ordered so that each has one before any has a second."""
    return [row for turn in _in_turn(varied(rows, traces) for rows in problems) for row in varied(turn, traces)]

"""Rows that ask one question are one problem."""

from collections import defaultdict

from stepsmith.answers.grading import matches
from stepsmith.hashing import digest
from stepsmith.importing.rows import Row

_IDS = ("id", "question_id", "ID")


def _id(row: Row) -> str:
    return str(next((row.meta[name] for name in _IDS if name in row.meta), None))


def by_problem(rows: list[Row], official: bool) -> dict[str, list[Row]]:
    """The rows of each problem, by its fingerprint.

    A system message is mostly an instruction, so it counts only where it tells two rows of one question apart.
    """
    alike: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        key = digest("question", row.question, [(choice.label, choice.text) for choice in row.choices])
        if any(message.role != "system" for message in row.history):
            key = digest(key, row.history)
        if official and key in alike and _id(alike[key][0]) != _id(row):
            # A benchmark that asks a question twice, under two ids, counts it twice.
            key = digest(key, _id(row))
        alike[key].append(row)
    copies: dict[str, list[Row]] = defaultdict(list)
    for key, same in alike.items():
        differ = len({row.history for row in same}) > 1
        for row in same:
            copies[digest(key, row.history) if differ and row.history else key].append(row)
    return {key: _agreeing(same) if len(same) > 1 else same for key, same in copies.items()}


def _agreeing(same: list[Row]) -> list[Row]:
    """Rows that ask the same and want different things all have a fault: some column may be part of the question."""
    golden = [row for row in same if row.answer]
    other = next((row for row in golden if not _agree(row, golden[0])), None)
    if other is None and (golden or any(any(row.traces) for row in same)):
        return same
    first, last = (golden[0], other) if other else (same[0], same[-1])
    differing = [name for name in first.meta if first.meta[name] != last.meta.get(name) and name not in _IDS]
    if not (other or differing):
        return same
    fault = f"row {last.number} asks the same as row {first.number}"
    if other:
        there = f"row {other.number}" if other.path == first.path else other.where
        fault = f"row {first.number} has the gold answer {first.answer!r:.80}, but {there}, which asks the same, "
        fault += f"has {other.answer!r:.80}"
    if differing:
        fault += (
            f". They differ in {', '.join(differing):.200}; --column context=NAME makes a column part of the question"
        )
    return [row.faulted(fault) for row in same]


def _agree(row: Row, other: Row) -> bool:
    return row.answer == other.answer or matches(row.answer, other.answer, row.kind or "text", row.choices)

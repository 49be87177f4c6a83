"""How a text view is laid out, and how a solver reads it back.

A question has an instruction, a line of facts, any lines of filler, and last the query.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from stepsmith.tasks.task import Step, Unsolvable


def lay_out(instruction: str, facts: Iterable[str], query: str) -> str:
    return f"{instruction}\n{'. '.join(facts)}.\n{query}"


def read(question: str) -> tuple[list[str], str]:
    """The statements of a question, without their full stops, and its query."""
    lines = question.strip().split("\n")
    if len(lines) < 3:
        raise Unsolvable("expected an instruction, a line of facts and a query")
    # Filler has no full stop, so a statement counts wherever it stands.
    statements = [part.strip() for line in lines[1:-1] for part in line.split(".")[:-1]]
    return statements, lines[-1]


def parse(pattern: re.Pattern[str], text: str) -> re.Match[str]:
    match = pattern.fullmatch(text)
    if match is None:
        raise Unsolvable(f"cannot read '{text}'")
    return match


def look_up(pairs: Sequence[tuple[str, str]], subject: str) -> str:
    """The one value that the facts give `subject`."""
    values = {value for known, value in pairs if known == subject}
    if len(values) != 1:
        raise Unsolvable(f"the facts give {len(values)} answers for {subject}")
    return values.pop()


def listed(words: Iterable[str]) -> str:
    return ", ".join(words)


def gathering(lookups: Sequence[Sequence[Step]], values: Sequence[str]) -> Iterator[Step]:
    """Each value's steps, with a list that grows by one value at a time. The solution's own line adds the last."""
    for found, steps in enumerate(lookups, 1):
        yield from steps
        if 1 < found < len(values):
            yield Step("gather", f"So far: {listed(values[:found])}.")

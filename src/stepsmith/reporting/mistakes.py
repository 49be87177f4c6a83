"""The page's first wrong lines: each model's counts, and the lines themselves by task and kind of step."""

import re
from collections import Counter
from itertools import islice, takewhile
from operator import eq
from typing import NamedTuple

from stepsmith.evaluation.mistakes import Reading, fault_rows
from stepsmith.reporting.cases import fair_order
from stepsmith.reporting.outcome import Metrics, Outcome, Rows

# For each model, so that the page opens at once however large the run.
_MOST_LINES = 1000


class Listed(NamedTuple):
    task: str
    kind: str
    total: int
    readings: list[Reading]


class ModelMistakes(NamedTuple):
    name: str
    note: str
    rows: Rows
    listed: list[Listed]


def _shared(ours: list[str], theirs: list[str]) -> int:
    return sum(takewhile(bool, map(eq, ours, theirs, strict=False)))


def against(line: str, other: str) -> tuple[str, str, str]:
    """`line` in three: the start that it shares with `other`, what differs, and the end that it shares."""
    ours, theirs = (re.findall(r"\w+|\W", text) for text in (line, other))
    start = _shared(ours, theirs)
    end = len(ours) - _shared(ours[start:][::-1], theirs[start:][::-1])
    return "".join(ours[:start]), "".join(ours[start:end]), "".join(ours[end:])


def _listed(readings: list[Reading]) -> list[Listed]:
    groups = {at: (r.problem.task, r.mistake.kind) for at, r in enumerate(readings) if r.mistake and r.mistake.blamed}
    shown: dict[tuple[str, str], list[Reading]] = {}
    for at in sorted(islice(fair_order(groups.items()), _MOST_LINES)):
        shown.setdefault(groups[at], []).append(readings[at])
    return [Listed(*group, total, shown.get(group, [])) for group, total in Counter(groups.values()).most_common()]


def _note(counts: Metrics) -> str:
    """If right samples differ from the solver's too, a line that differs says less."""
    right, alike, wrong, other, cut_off = (
        sum(found[key] for found in counts.values())
        for key in ("right", "right_line_for_line", "wrong", "other_form", "cut_off")
    )
    note = f"Wrong samples: {wrong:,}"
    if other or cut_off:
        note += f", with {other:,} in another form and {cut_off:,} cut off"
    return f"{note}. Right ones: {right:,}" + f", with {alike:,} the solver's line for line" * bool(right) + "."


def by_model(outcome: Outcome, metrics: Metrics) -> list[ModelMistakes]:
    """The student first. Empty if no model has a wrong sample of a generated task."""
    found = [
        ModelMistakes(name, _note(counts), fault_rows(counts), _listed(outcome.readings[name]))
        for name, counts in sorted(metrics.get("mistakes", {}).items(), key=lambda model: model[0] != "student")
    ]
    return found if any(model.rows for model in found) else []

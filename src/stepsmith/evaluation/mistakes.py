"""Where a response first leaves its solver's trace. Only the text is compared, so no model or task is loaded.

A line that differs is blamed only if it is in the solver's own words: a response may be worded otherwise and right.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import asdict, dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, Literal, get_args

import pyarrow as pa

from stepsmith.evaluation.results import NOT_RUN, with_size
from stepsmith.reasoning import split
from stepsmith.records import Problem, Response
from stepsmith.tables import write_table
from stepsmith.tasks.task import ENDING, Solution

Fault = Literal["wrong_step", "wrong_ending", "cut_off", "other_form"]
FAULTS: tuple[Fault, ...] = get_args(Fault)

_TOKEN = re.compile(r"\w+|\S")
_WORD = re.compile(r"[^\W\d_]{2,}")
# One word that neither the question nor a solver has may be a slip of the pen.
_SLIPS = 1
# With no right line to go by, this much of the first line must be the solver's, or less if it has as many words.
_ALIKE, _ALIKE_WORD_FOR_WORD = 0.8, 0.5
# And this share of the reply's words must be known.
_KNOWN = 0.9


@dataclass(frozen=True, slots=True)
class Departure:
    """The first line that is not the solver's. Blank lines and spacing count for nothing."""

    fault: Fault
    line: int
    """Its number in the reply, from 1."""
    kind: str
    """That of the true line."""
    written: str
    """Empty if the reply had ended."""
    expected: str
    """Empty if the solver's trace had ended."""

    @property
    def blamed(self) -> bool:
        return self.fault in ("wrong_step", "wrong_ending")


@dataclass(frozen=True, slots=True)
class Reading:
    """A response, read beside the solver's trace."""

    problem: Problem
    response: Response
    followed: tuple[str, ...]
    """The kinds of the lines that it wrote before any departure."""
    departure: Departure | None

    @property
    def mistake(self) -> Departure | None:
        return None if self.response.correct else self.departure


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _is_reworded(written: str, expected: str, reply: str, first: bool, known: Set[str]) -> bool:
    if sum(word not in known for word in _words(written)) > _SLIPS:
        return True
    if not first:
        return False
    ours, theirs, words = _TOKEN.findall(expected), _TOKEN.findall(written), _words(reply)
    least = _ALIKE_WORD_FOR_WORD if len(_words(written)) == len(_words(expected)) else _ALIKE
    alike = ours[:1] == theirs[:1] and SequenceMatcher(None, ours, theirs, autojunk=False).ratio() >= least
    return not alike or sum(word in known for word in words) < _KNOWN * len(words)


def read_response(problem: Problem, response: Response, vocabulary: Set[str] = frozenset()) -> Reading:
    """`vocabulary` holds words that the solver uses for the task's other problems."""
    assert problem.solution
    steps = [step for step in Solution(problem.answer, problem.solution, problem.line_kinds).steps if step.text.strip()]
    parts = split(response.text)
    lines = [(number, line) for number, line in enumerate(parts.reply.split("\n"), 1) if line.strip()]
    at = 0
    while at < min(len(steps), len(lines)) and _TOKEN.findall(steps[at].text) == _TOKEN.findall(lines[at][1]):
        at += 1
    followed = tuple(step.kind for step in steps[:at])
    if at == len(steps) == len(lines) and response.correct:
        return Reading(problem, response, followed, None)

    kind, expected = steps[at] if at < len(steps) else (ENDING[-1], "")
    number, written = lines[at] if at < len(lines) else (lines[-1][0] + 1 if lines else 1, "")
    begun = at >= len(lines) - 1 and "".join(expected.split()).startswith("".join(written.split()))
    known = {*vocabulary, *_words(problem.question), *_words(problem.solution)}
    fault: Fault
    if response.finish_reason == "length" and begun and (lines or not parts.reasoning):
        fault = "cut_off"
    elif _is_reworded(written, expected, parts.reply, not at, known):
        fault = "other_form"
    else:
        fault = "wrong_ending" if kind in ENDING else "wrong_step"
    return Reading(problem, response, followed, Departure(fault, number, kind, written, expected))


def read_responses(problems: Sequence[Problem], responses: Iterable[Response]) -> list[Reading]:
    """Every sample that was written for a problem with a solver's trace, right or wrong."""
    solved = {problem.id: problem for problem in problems if problem.worked}
    vocabulary: dict[str, set[str]] = {}
    for problem in solved.values():
        vocabulary.setdefault(problem.task, set()).update(_words(problem.solution or ""))
    return [
        read_response(asked, response, vocabulary[asked.task])
        for response in responses
        if (asked := solved.get(response.problem_id)) and response.finish_reason not in NOT_RUN
    ]


def _counts(readings: Sequence[Reading]) -> dict[str, Any]:
    mistakes = [mistake for reading in readings if (mistake := reading.mistake)]
    wrong = Counter(mistake.kind for mistake in mistakes if mistake.blamed)
    reached = Counter(kind for reading in readings for kind in reading.followed) + wrong
    faults = Counter(mistake.fault for mistake in mistakes)
    return {
        "right": len(readings) - len(mistakes),
        "right_line_for_line": sum(reading.departure is None for reading in readings),
        "wrong": len(mistakes),
        **{fault: faults[fault] for fault in FAULTS},
        "kinds": {
            kind: {"wrong": wrong[kind], "reached": reached[kind]} for kind in sorted(reached, key=lambda k: -wrong[k])
        },
    }


def count_mistakes(readings: Sequence[Reading]) -> dict[str, dict[str, Any]]:
    """For each task, with its levels and sizes apart: the samples by fault, and the first wrong lines by kind.

    A kind's `reached` counts its lines that were written, rightly or not, with no departure before them.
    """
    levels = Counter(task for task, _ in {(r.problem.task, r.problem.level) for r in readings})
    groups: dict[str, list[Reading]] = {}
    for reading in readings:
        task, level, size = reading.problem.task, reading.problem.level, reading.problem.size
        name = f"{task} level {level}" if size is None and levels[task] > 1 else with_size(task, size)
        groups.setdefault(name, []).append(reading)
    return {name: _counts(own) for name, own in groups.items()}


def fault_rows(counts: dict[str, dict[str, Any]]) -> list[dict[str, str]]:
    """`count_mistakes` as rows of text, for the groups that have a wrong sample."""
    return [
        {
            "problems": name,
            "wrong samples": f"{found['wrong']:,}",
            **{fault.replace("_", " "): f"{found[fault]:,}" for fault in FAULTS},
            "first wrong lines, of those reached": ", ".join(
                f"{kind} {n['wrong']:,}/{n['reached']:,}" for kind, n in found["kinds"].items() if n["wrong"]
            ),
        }
        for name, found in counts.items()
        if found["wrong"]
    ]


def write_mistakes(folder: Path, readings: Sequence[Reading]) -> None:
    """A row for each wrong sample, if there is any."""
    rows = [
        {"problem_id": r.problem.id, "task": r.problem.task, "sample": r.response.sample} | asdict(r.mistake)
        for r in readings
        if r.mistake
    ]
    if rows:
        write_table(folder / "mistakes.parquet", pa.Table.from_pylist(rows))
    else:
        (folder / "mistakes.parquet").unlink(missing_ok=True)

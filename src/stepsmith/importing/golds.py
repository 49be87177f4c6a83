"""Each row's kind and gold answer, checked before anything is spent on it."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import cycle
from string import ascii_lowercase

from tqdm import tqdm

from stepsmith.answers import rules
from stepsmith.answers.extraction import find_answer
from stepsmith.answers.grading import extract, gradable, infer_kind
from stepsmith.answers.statements import find_statements
from stepsmith.answers.verifiers import needs_gold
from stepsmith.errors import UserError
from stepsmith.importing.kinds import letter_of, refuse_local_numbers, settle_kinds, with_decimal_mark
from stepsmith.importing.plugins import load_grader
from stepsmith.importing.rows import Row, tidy
from stepsmith.importing.settings import GoldIs, SourceSettings
from stepsmith.reasoning import combine, split

_LABEL_THEN_TEXT = re.compile(r"\(?([^).:]*)[).:]?\s*(.*)", re.DOTALL)

log = logging.getLogger(__name__)
MAX_GOLD_CHARS = 10_000
NAME_THE_GOLD = "call their column `answer`, or name it with `columns: {answer: NAME}` or --column answer=NAME"
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|REF|VALUE|NUM|NULL|SPILL|ERROR)!)")
_NUMBER_AND_UNIT = re.compile(r"\$?-?\d[\d,.]*(?: [a-z]+){1,3}")
_PROSE = re.compile("[a-z]{3}| = ")
_BARE_ANSWER = re.compile(r"\S+(?: \S+){0,2}")
_SENTENCE = re.compile(r"[a-z]{2} [a-z]{2,20} [a-z]{2}|\n")
_CLOSING_A = re.compile(r"\nA: ?(-?[\d,.]{1,40})\Z")


def _by_label(row: Row) -> list[str]:
    """`B`, `(b)` or `B) blue`."""
    label, text = _LABEL_THEN_TEXT.findall(row.answer.casefold())[0]
    # Options that count themselves off as 1, 2, 3 may still be meant by letter.
    named = zip(row.choices, cycle(ascii_lowercase))
    return [
        choice.label
        for choice, letter in named
        if (label == choice.label.casefold() or (label == letter and choice.label.isdigit() and not _by_text(row)))
        and text in ("", choice.text.casefold())
    ]


def _by_text(row: Row) -> list[str]:
    exact = [choice.label for choice in row.choices if choice.text == row.answer]
    return exact or [choice.label for choice in row.choices if choice.text.casefold() == row.answer.casefold()]


def _by_index(first: int) -> Callable[[Row], list[str]]:
    return lambda row: [c.label for at, c in enumerate(row.choices, first) if row.answer in (f"{at}", f"{at}.0")]


_READINGS: dict[GoldIs, Callable[[Row], list[str]]] = {
    "label": _by_label,
    "text": _by_text,
    "index0": _by_index(0),
    "index1": _by_index(1),
}


def with_labels(rows: list[Row], gold_is: GoldIs | None) -> list[Row]:
    """A gold of `2` can be a label, a text or an index from 0 or 1, so one reading must fit all rows."""
    readings = {name: list(map(_READINGS[name], rows)) for name in ([gold_is] if gold_is else _READINGS)}
    misses = {name: sum(len(labels) != 1 for labels in found) for name, found in readings.items()}
    best = min(misses, key=misses.__getitem__)
    found = readings[best]
    if misses[best] and not gold_is and best in ("label", "text"):
        found = [label or text for label, text in zip(readings["label"], readings["text"], strict=True)]
    rivals = [
        name for name in readings if misses[name] == misses[best] < len(rows) / 2 and _clash(readings[name], found)
    ]
    if rivals and best != "label":
        raise UserError(
            f"{rows[0].path}: the gold answers fit the options both as {best} and as {rivals[0]} "
            "(index0 counts from 0, index1 from 1); say which with `gold_is` or --gold-is"
        )
    return list(map(_labelled, rows, found, strict=True))


def _clash(reading: list[list[str]], other: list[list[str]]) -> bool:
    return any(one and another and one != another for one, another in zip(reading, other, strict=True))


def _labelled(row: Row, labels: list[str]) -> Row:
    if len(labels) == 1:
        return replace(row, answer=labels[0])
    return row.faulted(
        f"the gold answer {row.answer!r:.80} cannot be graded as choice: it names {len(labels) or 'none'} "
        f"of the options {', '.join(choice.label for choice in row.choices)}. Give the right option's label"
    )


def has_verifier(source: SourceSettings) -> bool:
    return source.grader is not None and not needs_gold(load_grader(source.grader))


def with_golds(rows: list[Row], source: SourceSettings, *, own_answers: bool, semicolons: bool) -> list[Row]:
    """The rows with a kind each, and with the option's label as the gold of a choice.

    With `own_answers`, a file that has no golds takes those that its traces state.
    """
    verifier = has_verifier(source)
    if any(row.answer for row in rows):
        if not source.grader:
            rows = [_unwrapped(row) for row in rows]
        rows = [_checked(row, verifier) for row in rows]
    elif not verifier:
        rows = _found_elsewhere(rows, own_answers)
    if source.decimal:
        rows = _where(rows, lambda row: not row.choices, lambda some: with_decimal_mark(some, source.decimal or "."))
    elif not source.grader:
        plain = [row for row in rows if row.answer and row.kind in (None, "number") and not (row.choices or row.fault)]
        refuse_local_numbers(plain, semicolons)

    mixed = any(row.kind for row in rows)

    def with_kinds(some: list[Row]) -> list[Row]:
        return [replace(row, kind=kind) for row, kind in zip(some, settle_kinds(some, mixed=mixed), strict=True)]

    rows = _where(rows, lambda row: not row.kind and not row.choices, with_kinds)
    rows = [row if row.kind else replace(row, kind="choice" if row.choices else "text") for row in rows]
    rows = _where(
        rows, lambda r: r.kind == "choice" and bool(r.choices), lambda some: with_labels(some, source.gold_is)
    )
    rows = _where(
        rows, lambda row: row.kind == "choice" and not row.choices, lambda some: list(map(_bare_letter, some))
    )
    return with_gradable(rows, source)


def _where(rows: list[Row], wanted: Callable[[Row], bool], change: Callable[[list[Row]], list[Row]]) -> list[Row]:
    """The rows, with those changed together that are valid, have a gold and are `wanted`."""
    places = [at for at, row in enumerate(rows) if row.answer and not row.fault and wanted(row)]
    changed = dict(zip(places, change([rows[at] for at in places]), strict=True)) if places else {}
    return [changed.get(at, row) for at, row in enumerate(rows)]


def _bare_letter(row: Row) -> Row:
    return replace(row, answer=letter_of(row.answer) or row.answer)


def with_gradable(rows: list[Row], source: SourceSettings) -> list[Row]:
    """A gold that no response could match is a fault."""
    if source.grader:
        load_grader(source.grader)
        return rows
    is_gradable = cache(gradable)
    return [
        row
        if row.fault or not row.answer or rules.KEY in row.meta or is_gradable(row.answer, row.kind, row.choices)
        else row.faulted(
            f"the gold answer {row.answer!r:.80} cannot be graded as {row.kind}. "
            "Mend it, set `kind`, or supply a `grader`"
            + ". If these are replies, pass --column response=NAME"
            * bool(_SENTENCE.search(row.answer))
        )
        for row in tqdm(rows, "Checking gold answers", unit="row", delay=2, leave=False)
    ]


def _checked(row: Row, verifier: bool) -> Row:
    if _SPREADSHEET_ERROR.fullmatch(row.answer):
        return row.faulted(f"no gold answer, only the spreadsheet's {row.answer}")
    if not (row.answer or row.unverified):
        return row.faulted("no gold answer")
    if len(row.answer) > MAX_GOLD_CHARS and not verifier:
        return row.faulted(
            f"the gold answer is too long, at over {MAX_GOLD_CHARS:,} characters. Worked solutions go in `solution`"
        )
    return row


def _found_elsewhere(rows: list[Row], own_answers: bool) -> list[Row]:
    """Golds from solutions, or from the traces themselves, if most rows state one. The others are unverified."""
    valid = [row for row in rows if not row.fault]
    if not valid or all(row.unverified for row in valid):
        return rows
    path = rows[0].path
    if not any(row.solution or any(row.traces) for row in valid):
        raise UserError(f"{path}: no gold answers, and no traces that state one; {NAME_THE_GOLD}")
    for find in (_from_solution, _from_traces)[: 1 + own_answers]:
        found = list(map(find, rows))
        if 2 * (stated := sum(bool(row.answer) for row in found)) >= len(valid):
            whose = "solution's" if find is _from_solution else "trace's own"
            rest = f", and the {len(valid) - stated:,} rows that state none are unverified" * (stated < len(valid))
            log.warning("%s: no column of gold answers, so each %s answer is taken as right%s", path, whose, rest)
            return found
    log.warning("%s: no gold answers, so its traces are unverified; if it has any, %s", path, NAME_THE_GOLD)
    return rows


def _from_solution(row: Row) -> Row:
    bare = "" if _SENTENCE.search(row.solution) else row.solution
    return replace(row, answer=_stated(row.solution, row) or bare)


def _from_traces(row: Row) -> Row:
    traces = list(filter(None, map(tidy, row.traces)))
    if len(traces) == 1 and _BARE_ANSWER.fullmatch(traces[0]):
        return replace(row, answer=_stated(traces[0], row) or traces[0], traces=())
    stated = {_stated(trace, row) or (row.kind and extract(trace, row.kind, row.choices)) for trace in traces}
    answers = sorted(filter(None, stated))
    if len(answers) > 1:
        return row.faulted(f"no gold answer, and its traces give {answers[0]!r:.80} and {answers[1]!r:.80}")
    return replace(row, answer="".join(answers))


def _unwrapped(row: Row) -> Row:
    """A gold that is a worked solution becomes a trace. A drawing's `####` is a wall, not a marker."""
    if row.choices or not _PROSE.search(row.answer):
        return row
    stated = _stated(row.answer, row)
    if stated is None or (row.kind or infer_kind([row.answer])) == "json":
        return row
    if row.thought and len(row.traces) == 1:
        return replace(row, answer=stated, traces=(str(combine(row.traces[0], row.answer)),))
    shows_working = "\n" in row.answer or len(row.answer) > len(stated) + len("The final answer is: .")
    return replace(row, answer=stated, worked=row.answer * shows_working)


def _stated(text: str, row: Row) -> str | None:
    """The answer that `text` marks as one, as in `#### 7`, a box or `The answer is 7`."""
    statements = list(find_statements(split(text).reply, row.kind or "text"))
    if not statements:
        return closing[1] if (closing := _CLOSING_A.search(text)) else None
    if row.kind or row.choices:
        return extract(text, row.kind or "choice", row.choices)
    reading = find_answer(text, "math" if statements[-1].form == "box" else "text", ())
    written = reading.written.rstrip(". ") if reading.value else None
    return extract(text, "number") if written and _NUMBER_AND_UNIT.fullmatch(written) else written

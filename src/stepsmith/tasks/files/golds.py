"""Each row's kind and gold answer, checked before anything is spent on it."""

import logging
import re
from dataclasses import replace
from functools import cache

from tqdm import tqdm

from stepsmith.answers.extraction import find_answer
from stepsmith.answers.grading import extract, gradable, infer_kind
from stepsmith.answers.statements import find_statements
from stepsmith.errors import UserError
from stepsmith.plugins import load_attribute
from stepsmith.records import Kind
from stepsmith.tasks.files.options import gold_labels
from stepsmith.tasks.files.rows import Row, refuse
from stepsmith.tasks.files.settings import SourceSettings

log = logging.getLogger(__name__)

MAX_GOLD_CHARS = 10_000
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|REF|VALUE|NUM|NULL|SPILL|ERROR)!)")
# 3,5 and 1.234,5 and 1 234.
_LOCAL_NUMBER = re.compile(r"[-−]?(?:\d+,\d+|\d{1,3}(?:[.\s'’]\d{3})+(?:[.,]\d+)?)")
_NUMBER_AND_UNIT = re.compile(r"\$?-?\d[\d,.]*(?: [a-z]+){1,3}")
_PROSE = re.compile("[a-z]{3}| = ")
_BARE_ANSWER = re.compile(r"\S+(?: \S+){0,2}")
_LISTS_OPTIONS = re.compile(r"\bA[).:] .*?\bB[).:] ", re.DOTALL)


def with_golds(rows: list[Row], source: SourceSettings) -> list[Row]:
    """The rows with a kind each, and with the option's label as the gold of a choice."""
    if not any(row.answer for row in rows):
        rows = _from_traces(rows)
    elif not source.grader:
        rows = list(map(_unwrapped, rows))
    refuse(
        [
            f"{row.where}: no gold answer" + f", only the spreadsheet's {row.answer}" * bool(row.answer)
            for row in rows
            if not row.answer or _SPREADSHEET_ERROR.fullmatch(row.answer)
        ],
        "Every row needs one.",
    )
    refuse(
        [f"{row.where}: the gold answer is too long" for row in rows if len(row.answer) > MAX_GOLD_CHARS],
        f"The limit is {MAX_GOLD_CHARS:,} characters. Worked solutions go in a column `solution`.",
    )
    inferred = _inferred_kind([row for row in rows if not row.kind and not row.choices])
    rows = [row if row.kind else replace(row, kind="choice" if row.choices else inferred) for row in rows]
    asked = [at for at, row in enumerate(rows) if row.kind == "choice" and row.choices]
    for at, label in zip(asked, gold_labels([rows[at] for at in asked], source.gold_is), strict=True):
        rows[at] = replace(rows[at], answer=label)
    check_gradable(rows, source)
    return rows


def check_gradable(rows: list[Row], source: SourceSettings) -> None:
    if source.grader:
        if not callable(load_attribute(source.grader, "grade")):
            raise UserError(f"{source.grader}: `grade` must be a function of an answer and the gold answer")
        return
    is_gradable = cache(gradable)
    refuse(
        [
            f"{row.where}: the gold answer {row.answer!r:.80} cannot be graded as {row.kind}"
            for row in tqdm(rows, "Checking gold answers", unit="row", delay=2, leave=False)
            if not is_gradable(row.answer, row.kind, row.choices)
        ],
        "Mend the answer, set `kind`, or supply a `grader`.",
    )


def _from_traces(rows: list[Row]) -> list[Row]:
    rows = [_from_trace(row) for row in rows]
    if not any(row.answer for row in rows):
        raise UserError(
            f"{rows[0].path}: no gold answers, and no traces that state one; call their column `answer`, "
            "or name it with `columns: {answer: NAME}` or --column answer=NAME"
        )
    if any(row.references for row in rows):
        log.warning("%s: no column of gold answers, so each trace's own answer is taken as right", rows[0].path)
    return rows


def _from_trace(row: Row) -> Row:
    if not row.references:
        return row
    trace, *others = row.references
    if _BARE_ANSWER.fullmatch(trace) and not others:
        return replace(row, answer=_stated(trace, row) or trace, references=())
    stated = {_stated(trace, row) or (row.kind and extract(trace, row.kind, row.choices)) for trace in row.references}
    answers = sorted(filter(None, stated))
    if len(answers) > 1:
        raise UserError(f"{row.where}: no gold answer, and its traces give {answers[0]!r:.80} and {answers[1]!r:.80}")
    return replace(row, answer="".join(answers))


def _unwrapped(row: Row) -> Row:
    """A gold that is a worked solution becomes a trace. A drawing's `####` is a wall, not a marker."""
    stated = _stated(row.answer, row) if _PROSE.search(row.answer) and not row.choices else None
    if stated is None:
        return row
    shows_working = "\n" in row.answer or len(row.answer) > len(stated) + len("The final answer is: .")
    return replace(row, answer=stated, references=(row.answer,) * shows_working + row.references)


def _stated(text: str, row: Row) -> str | None:
    """The answer that `text` marks as one, as in `#### 7`, a box or `The answer is 7`."""
    statements = list(find_statements(text, row.kind or "text"))
    if not statements:
        return None
    if row.kind or row.choices:
        return extract(text, row.kind or "choice", row.choices)
    reading = find_answer(text, "math" if statements[-1].form == "box" else "text", ())
    written = reading.written.rstrip(". ") if reading.value else None
    return extract(text, "number") if written and _NUMBER_AND_UNIT.fullmatch(written) else written


def _inferred_kind(rows: list[Row]) -> Kind:
    """One stray cell makes a column of numbers text, in which 7.0 is not 7. That must not pass unseen."""
    kind = infer_kind(row.answer for row in rows)
    if kind != "text":
        return kind
    if all(row.answer in set("ABCDEFGHIJ") and _LISTS_OPTIONS.search(row.question) for row in rows):
        return "choice"
    strays = [row for row in rows if infer_kind([row.answer]) != "number"]
    if all(_LOCAL_NUMBER.fullmatch(row.answer) for row in strays):
        refuse(
            [
                f"{row.where}: the gold answer {row.answer!r:.80} has a decimal comma or grouped digits"
                for row in strays
            ],
            "Write numbers as 1234.5, or set `kind` to text if these are lists.",
        )
    if 2 * len(strays) <= len(rows):
        log.warning(
            "%s: the gold answer %.80r is no plain number, so all are graded as text; `kind` overrides that",
            strays[0].where,
            strays[0].answer,
        )
    return kind

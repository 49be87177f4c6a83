"""Each row's kind and gold answer, checked before anything is spent on it."""

import re
from collections.abc import Callable
from dataclasses import replace

from stepsmith.answers.grading import gradable, infer_kind
from stepsmith.errors import UserError
from stepsmith.plugins import load_attribute
from stepsmith.tasks.files.rows import Row
from stepsmith.tasks.files.settings import GoldIs, SourceSettings

MAX_GOLD_CHARS = 10_000
_ROWS_SHOWN = 10
_LABEL_THEN_TEXT = re.compile(r"\(?([^).:]*)[).:]?\s*(.*)", re.DOTALL)


def refuse(faults: list[str], advice: str) -> None:
    """One message for all rows with a fault, so that mending a file takes one pass."""
    if faults:
        more = [f"and {len(faults) - _ROWS_SHOWN:,} more rows"] if len(faults) > _ROWS_SHOWN else []
        raise UserError("\n".join([*faults[:_ROWS_SHOWN], *more, advice]))


def with_golds(rows: list[Row], source: SourceSettings) -> list[Row]:
    """The rows with a kind each, and with the option's label as the gold of a choice."""
    refuse(
        [f"{row.where}: no gold answer" for row in rows if not row.answer],
        "Call its column `answer`, or name it with `columns: {answer: NAME}` or --column answer=NAME.",
    )
    refuse(
        [f"{row.where}: the gold answer is too long" for row in rows if len(row.answer) > MAX_GOLD_CHARS],
        f"The limit is {MAX_GOLD_CHARS:,} characters. Worked solutions go in a column `solution`.",
    )
    open_golds = [row.answer for row in rows if not row.kind and not row.choices]
    inferred = infer_kind(open_golds) if open_golds else "choice"
    rows = [row if row.kind else replace(row, kind="choice" if row.choices else inferred) for row in rows]
    rows = _with_labels(rows, source.gold_is)
    check_gradable(rows, source)
    return rows


def check_gradable(rows: list[Row], source: SourceSettings) -> None:
    if source.grader:
        if not callable(load_attribute(source.grader, "grade")):
            raise UserError(f"{source.grader}: `grade` must be a function of an answer and the gold answer")
    else:
        refuse(
            [
                f"{row.where}: the gold answer {row.answer!r:.80} cannot be graded as {row.kind}"
                for row in rows
                if row.kind and not gradable(row.answer, row.kind, row.choices)
            ],
            "Mend the answer, set `kind`, or supply a `grader`.",
        )


def _by_label(row: Row) -> list[str]:
    """`B`, `(b)` or `B) blue`."""
    label, text = _LABEL_THEN_TEXT.fullmatch(row.answer.casefold()).groups()  # type: ignore[union-attr]
    return [c.label for c in row.choices if c.label.casefold() == label and text in ("", c.text.casefold())]


def _by_text(row: Row) -> list[str]:
    exact = [choice.label for choice in row.choices if choice.text == row.answer]
    return exact or [
        choice.label for choice in row.choices if choice.text.casefold() == row.answer.casefold()
    ]


def _by_index(first: int) -> Callable[[Row], list[str]]:
    return lambda row: [choice.label for at, choice in enumerate(row.choices, first) if str(at) == row.answer]


_READINGS: dict[GoldIs, Callable[[Row], list[str]]] = {
    "label": _by_label,
    "text": _by_text,
    "index0": _by_index(0),
    "index1": _by_index(1),
}


def _with_labels(rows: list[Row], gold_is: GoldIs | None) -> list[Row]:
    """A gold of `2` can be a label, a text or an index from 0 or 1, so one reading must fit all rows."""
    asked = [row for row in rows if row.kind == "choice" and row.choices]
    readings = {name: list(map(_READINGS[name], asked)) for name in ([gold_is] if gold_is else _READINGS)}
    misses = {name: sum(len(labels) != 1 for labels in found) for name, found in readings.items()}
    best = min(misses, key=misses.__getitem__)
    found = readings[best]
    if misses[best] and not gold_is and best in ("label", "text"):
        found = [label or text for label, text in zip(readings["label"], readings["text"], strict=True)]
    refuse(
        [
            f"{row.where}: the gold answer {row.answer!r:.80} names {len(labels) or 'none'} of the options "
            + ", ".join(choice.label for choice in row.choices)
            for row, labels in zip(asked, found, strict=True)
            if len(labels) != 1
        ],
        "Give the right option's label.",
    )
    rivals = [name for name in readings if not misses[name] and readings[name] != found]
    if rivals and best != "label":
        raise UserError(
            f"{asked[0].path}: the gold answers fit the options both as {best} and as {rivals[0]} "
            "(index0 counts from 0, index1 from 1); say which with `gold_is` or --gold-is"
        )
    labels = iter(found)
    return [
        replace(row, answer=next(labels)[0]) if row.kind == "choice" and row.choices else row for row in rows
    ]

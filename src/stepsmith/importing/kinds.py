"""The kind of each gold in a column, and numbers as spreadsheets show them.

A gold has the kind that its form shows, unless it is at home in a column of another kind, as `7` is among formulas.
One odd gold never makes such a column, so it changes no other row, and no request that was paid for.
"""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from stepsmith.answers.grading import infer_kind
from stepsmith.errors import UserError
from stepsmith.importing.rows import Row
from stepsmith.records import Kind

# 3,5 and 1.234,5 and 1 234.
_LOCAL_NUMBER = re.compile(r"[-−]?(?:\d+,\d+|\d{1,3}(?:[.\s'’]\d{3})+(?:[.,]\d+)?)(?: ?[%€])?")
_EITHER_WAY = re.compile(r"[-−]?[1-9]\d{0,2}[.,]\d{3}")
_SURELY_A_POINT = re.compile(r"[-−]?[\d,]*\.\d+")
_ACCOUNTANTS_NEGATIVE = re.compile(r"\(\d[\d,.]*\)|\d[\d,.]*-")
_SAY_WHICH = "Say which mark is the decimal one with `decimal` or --decimal, or set `kind` if these are no numbers"

log = logging.getLogger(__name__)
_TELLING_SHARE = 0.02
_STRAY_SHARE = 0.1
_FEW = 2
_LETTER = re.compile(r"\(([A-Za-z])\)|([A-Z])[.)]?")
_WORD = re.compile(r"[^\W\d_]{3}")
_CODE = re.compile(r"0\d{3,}")


def with_decimal_mark(rows: list[Row], mark: str) -> list[Row]:
    written = re.compile(rf"[-−]?(?:\d+|\d{{1,3}}(?:[^\d{mark}/:^*+=-]\d{{3}})+)(?:[{mark}]\d+)?(?=(?: ?[%€])?$)")

    def plain(number: re.Match[str]) -> str:
        return re.sub(rf"[^-−\d{mark}]", "", number[0]).replace(mark, ".") + number.string[number.end() :]

    return [replace(row, answer=plain(number)) if (number := written.match(row.answer)) else row for row in rows]


def refuse_local_numbers(rows: list[Row], semicolons: bool) -> None:
    """Spreadsheets separate by semicolons where the comma is the decimal mark, so there `1.250` may be 1250.

    Such golds are never set aside: they show that others, which look plain, may be misread.
    """
    golds = {row.answer for row in rows}
    local = {gold for gold in golds if _LOCAL_NUMBER.fullmatch(gold) and infer_kind([gold]) != "number"}
    others = [kind for gold in golds - local if (kind := infer_kind([gold])) != "number"] if local else []
    if local and len(others) <= max(1, len(golds) / 10) and (semicolons or "math" not in others):
        row = next(row for row in rows if row.answer in local)
        raise UserError(
            f"{row.where}: the gold answer {row.answer!r:.80} has a decimal comma or grouped digits. {_SAY_WHICH}"
        )
    negatives = [row for row in rows if _ACCOUNTANTS_NEGATIVE.fullmatch(row.answer)]
    rest = [infer_kind([gold]) for gold in golds - {row.answer for row in negatives}] if negatives else []
    if "math" not in rest and 2 * rest.count("number") > len(rest):
        raise UserError(
            f"{negatives[0].where}: the gold answer {negatives[0].answer!r:.80} may be a negative number; "
            "write it with a minus sign in front, or set `kind`"
        )
    if semicolons and not any(_SURELY_A_POINT.fullmatch(gold) and not _EITHER_WAY.fullmatch(gold) for gold in golds):
        for row in rows:
            if _EITHER_WAY.fullmatch(row.answer):
                raise UserError(
                    f"{row.where}: the gold answer {row.answer!r} is ambiguous in a file with semicolons, "
                    f"where the comma is often the decimal mark. {_SAY_WHICH}"
                )


def lists_options(question: str, letter: str = "B") -> bool:
    """Whether the question counts off options, up to that letter."""
    return all(re.search(rf"\({mark}\)|\({mark.lower()}\) |\b{mark}[).:]\s", question) for mark in {"A", "B", letter})


def letter_of(gold: str) -> str | None:
    return (match[1] or match[2]).upper() if (match := _LETTER.fullmatch(gold)) else None


def settle_kinds(rows: Sequence[Row], *, mixed: bool) -> list[Kind]:
    """A kind for each row. In a file that is known to be `mixed` of several tasks, each gold speaks for itself."""
    own = {gold: infer_kind([gold]) for gold in {row.answer for row in rows}}
    golds = [gold for _, gold in {(row.question or row.number, row.answer) for row in rows}]
    counts = Counter(map(own.__getitem__, golds))
    distinct = Counter(own.values())
    formulas = distinct["math"] > 1 and counts["math"] >= _TELLING_SHARE * len(golds)
    column = None if mixed else _column_kind(counts, distinct, formulas)
    typical = min((gold for gold in own if own[gold] == column), default="")
    few = _STRAY_SHARE * len(golds)
    codes = not mixed and _are_codes({gold for gold in own if gold.isdecimal()})

    def kind_of(row: Row) -> Kind:
        kind, letter = own[row.answer], letter_of(row.answer)
        if column == "math" or (formulas and column != "text" and kind == "text" and _is_symbolic(row.answer)):
            return "math"
        if letter:
            # Responses were written to a prompt, which may have listed options that the file does not.
            unseen = column == "choice" and bool(row.traces)
            unasked = not row.question and (column == "choice" or (kind == "choice" and column != "text"))
            return "choice" if unseen or unasked or lists_options(row.question, letter) else "text"
        if column in ("grid", "json") and kind != "number" and infer_kind([row.answer, typical]) == column:
            return column
        return "text" if kind == "number" and (codes or (column == "text" and counts["number"] <= few)) else kind

    kinds = list(map(kind_of, rows))
    strays = [row for row, kind in zip(rows, kinds, strict=True) if kind == "text"]
    if strays and column == "number" and not codes:
        log.warning("%s: the gold answer %.80r is no number, and is graded as text", strays[0].where, strays[0].answer)
    return kinds


def _is_symbolic(gold: str) -> bool:
    return any(map(str.isdigit, gold)) and not _WORD.search(gold)


def _are_codes(digits: set[str]) -> bool:
    """Postcodes, strings of bits and the like, whose leading zeros matter."""
    padded = sum(_CODE.fullmatch(gold) is not None for gold in digits)
    return padded > max(1, _TELLING_SHARE * len(digits)) if padded else infer_kind(digits) == "text"


def _column_kind(questions: Counter[Kind], distinct: Counter[Kind], formulas: bool) -> Kind | None:
    """Most answers to competition problems are plain numbers, so a few formulas mark such a set.

    With more than a few words or letters beside them, the file mixes tasks.
    """
    total = questions.total()
    ((commonest, count),) = questions.most_common(1)
    others = total - questions["math"] - questions["number"]
    if formulas and others <= min(max(_FEW, _STRAY_SHARE * total), total / 3):
        return "math"
    if distinct["grid"] > 1:
        return "grid"  # Those of one row look like text.
    return commonest if 2 * count > total and commonest != "math" else None

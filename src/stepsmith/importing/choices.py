"""A question's options, from any of the ways in which files lay them out."""

import re
from collections.abc import Iterable
from itertools import takewhile
from string import ascii_uppercase
from typing import Any

import pyarrow as pa

from stepsmith.hashing import digest
from stepsmith.importing.columns import USUAL_NAMES, as_text, name_key, nested
from stepsmith.importing.faults import BadRow
from stepsmith.records import Choice

_OPTION_COLUMN = re.compile(r"(?:option|choice|ending|opt?|sol(?=\d)|answer(?=[a-j]))([a-j]|\d\d?)")
_SEPARATORS = tuple(map(re.compile, (r"\n", r"\|", r"\s(?=\(?[B-J][).:] )", ";")))
_LABELLED = re.compile(r"\(?([A-Za-z]|\d\d?)(?:\)\s*|[.:]\s+)(.*)", re.DOTALL)


def option_columns(table: pa.Table) -> dict[str, str]:
    """Label -> name, for tables with a column per option: `A`, `B`, or `option_a`, or `choice1`."""
    named = {m[1].upper(): name for name in table.column_names if (m := _OPTION_COLUMN.fullmatch(name_key(name)))}
    found = named or _letter_columns(table)
    ordered = sorted(found, key=lambda label: (len(label), label))
    return dict(zip(ascii_uppercase, map(found.__getitem__, ordered), strict=False)) if len(found) > 1 else {}


def _letter_columns(table: pa.Table) -> dict[str, str]:
    """Lower-case `a` and `b` may be a question's operands, so they count only where a gold names one."""
    names = {name.upper(): name for name in table.column_names}
    letters = {letter: names[letter] for letter in takewhile(names.__contains__, ascii_uppercase)}
    golds = (name for name in table.column_names if name_key(name) in map(name_key, USUAL_NAMES["answer"]))
    if all(map(str.isupper, letters.values())) or any(
        str(gold).upper() in letters for name in golds for gold in table[name].to_pylist()
    ):
        return letters
    return {}


def shuffled(question: str, right: str, wrong: Iterable[str]) -> tuple[tuple[Choice, ...], str]:
    """Options in an order that follows from their question and texts alone, and the right one's label."""
    texts = sorted({right, *wrong}, key=lambda text: digest("option", question, text))
    if not 1 < len(texts) <= len(ascii_uppercase):
        raise BadRow("a question needs 1 to 25 wrong options that differ from the right one")
    return tuple(map(Choice, ascii_uppercase, texts, strict=False)), ascii_uppercase[texts.index(right)]


def parse_choices(cell: Any) -> tuple[Choice, ...]:
    try:
        pairs = [(as_text(label), as_text(text)) for label, text in _pairs(nested(cell))]
    except (ValueError, TypeError, KeyError) as error:
        raise BadRow(
            f"cannot read the options {cell!r:.80}; give a list of 2 to 26 texts, or of objects with `label` and `text`"
        ) from error
    choices = tuple(Choice((label or "").strip(), text or "") for label, text in pairs)
    labels = {choice.label for choice in choices}
    if len(labels) < len(choices) or "" in labels:
        raise BadRow("each option needs a label of its own")
    return choices


def _pairs(cell: Any) -> Iterable[tuple[Any, Any]]:
    if not cell or cell != cell:  # pandas writes NaN for an empty cell.
        return []
    if isinstance(cell, str):
        return _lettered(_separated(cell.strip()))
    if isinstance(cell, dict):
        fields = _fields(cell)
        if isinstance(fields.get("text"), list):
            texts = fields["text"]
            return zip(fields["label"], texts, strict=True) if "label" in fields else _lettered(texts)
        return [(label, text) for label, text in cell.items() if (as_text(text) or "").strip()]
    if all(isinstance(option, dict) for option in cell):
        options = list(map(_fields, cell))
        if "label" not in options[0]:
            return _lettered([option["text"] for option in options])
        return [(option["label"], option["text"]) for option in options]
    if all(isinstance(option, list | tuple) for option in cell):
        return cell
    return _lettered(list(cell))


def _separated(text: str) -> list[str]:
    """Options on a line each, or between bars, labels or semicolons. Commas are too often their own."""
    if text.startswith("["):
        raise ValueError("a list that could not be parsed")
    for separator in _SEPARATORS:
        if len(parts := separator.split(text)) > 1:
            return [part.strip().rstrip(",;") for part in parts if part.strip()]
    return [text] if text else []


def _fields(option: dict[Any, Any]) -> dict[str, Any]:
    return {name_key(str(key)).removesuffix("s"): value for key, value in option.items()}


def _lettered(texts: list[Any]) -> Iterable[tuple[Any, Any]]:
    """Texts that count themselves off, as `A) red`, `B) blue`, keep those labels."""
    if len(texts) == 1:
        raise ValueError("one option")  # As NumPy's ['red' 'blue'] is to Python.
    marked = [match for text in texts if (match := _LABELLED.fullmatch(str(text)))]
    labels = "".join(match[1] for match in marked).upper()
    if len(marked) == len(texts) and (ascii_uppercase.startswith(labels) or "12345678910".startswith(labels)):
        return [(match[1], match[2]) for match in marked]
    return zip(ascii_uppercase[: len(texts)], texts, strict=True)

"""Which column plays which role, judged by its name and, where names mislead, by what it holds."""

import logging
import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from stepsmith.answers.grading import extract, infer_kind
from stepsmith.answers.statements import find_statements
from stepsmith.errors import UserError
from stepsmith.importing.choices import option_columns
from stepsmith.importing.columns import (
    AUTHORED,
    PASSAGES,
    REMARKS,
    RESPONSES,
    SOLUTIONS,
    USUAL_NAMES,
    as_text,
    cells,
    is_about_the_row,
    is_blank,
    locate,
    name_key,
    nested,
    require_column,
)
from stepsmith.importing.roles import Purpose, Roles, missing
from stepsmith.importing.settings import Role, SourceSettings
from stepsmith.importing.traces import find_traces
from stepsmith.records import KINDS

log = logging.getLogger(__name__)

_DIGITS = re.compile(r"\d+(?:\.\d+)?")
_WORDS = re.compile(r"[^\W\d_]{2}\s[^\W\d_]|[^\W\d_\0-\x7f]{6}")

_WRONG = re.compile(r"(?:(?:incorrect|wrong|false)(?:answer|option|choice|(?=\d))|distractor)s?(?:[a-j]|\d+)?")
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "-1": False, "false": False, "no": False}


def check_nothing_is_left(roles: Roles, source: SourceSettings) -> None:
    """Prose in a column without a role may be what the question is about. Where the questions show so, stop."""
    if "context" in source.columns or roles.is_ours:
        return
    known = roles.free((*RESPONSES, *SOLUTIONS, *REMARKS, *(name for names in USUAL_NAMES.values() for name in names)))
    asking = roles.free((*USUAL_NAMES["question"], *USUAL_NAMES["history"]))
    left = []
    for name in roles.unused():
        key = name_key(name)
        if (name in known and name not in asking) or is_about_the_row(name) or AUTHORED.fullmatch(key):
            continue
        if any(name in (own, own.partition(".")[0]) for own in roles["answer"] + roles["trace"] + roles["question"]):
            continue
        pairs = roles.beside_questions(name)
        worded = 2 * sum(_WORDS.search(cell) is not None for cell, _ in pairs) > len(pairs)
        if not (worded and roles.is_prose(name, 4)) or all(
            cell in asked or (asked and asked in cell) for cell, asked in pairs
        ):
            continue
        left.append(name)
        if not source.grader and (_is_spoken_of(name, pairs) or _has_the_numbers(roles, pairs)):
            raise UserError(
                f"{roles.path}: the questions seem to need the text in '{name}'. Put it before them with "
                f"--column 'context={name}' or `columns`, or leave it out with --column context="
            )
    if left:
        log.warning(
            "%s: models will not see the text in %.300s. If it is part of the question, pass --column 'context=%s'",
            roles.path,
            ", ".join(map(repr, left)),
            left[0],
        )


def _is_spoken_of(name: str, pairs: list[tuple[str, str]]) -> bool:
    mention = re.compile(rf"\b(?:the|this|following) {re.escape(name)}\b", re.IGNORECASE)
    return 2 * sum(bool(mention.search(asked)) for _, asked in pairs) > len(pairs)


def _has_the_numbers(roles: Roles, pairs: list[tuple[str, str]]) -> bool:
    """The golds are numbers, the questions have none, and the column has some, which are not the golds."""
    golds = [as_text(gold) or "" for own in roles["answer"] for gold in roles.sample(own)]
    if roles["context"] or roles["choices"] or len(golds) != len(pairs) or infer_kind(golds) != "number":
        return False
    found = ((_DIGITS.findall(cell), asked, gold) for (cell, asked), gold in zip(pairs, golds, strict=True))
    needed = (len(own) > 1 and gold not in own and not _DIGITS.search(asked) for own, asked, gold in found)
    return 2 * sum(needed) > len(pairs)


def find_roles(table: pa.Table, path: Path, source: SourceSettings, purpose: Purpose = "problems") -> Roles:
    """The columns that the settings name, and for the other roles those with usual names."""
    roles = Roles(table, path, purpose)
    for role, given in source.columns.items():
        names = filter(None, [given] if isinstance(given, str) else given)
        roles.names[role] = tuple(require_column(table, name, path) for name in names)
    if roles["answer"]:
        roles.names["answer"] = (locate(table, f"{roles['answer'][0]}.ground_truth", path) or roles["answer"][0],)
    if not source.header and all(name.startswith("column_") for name in table.column_names):
        _by_position(roles, purpose)
    _find_question(roles)
    if not (roles["question"] or roles["messages"] or purpose == "grading"):
        raise missing(roles, "question")
    if purpose != "questions":
        find_traces(roles, purpose)
        _find_answer(roles, source)
        roles.assign("kind", [name for name in roles.free(USUAL_NAMES["kind"]) if _holds_kinds(roles, name)])
    elif roles.names.get("wrong", _wrong_options(roles, source)):
        _find_answer(roles, source)
    if not roles["choices"] and roles["answer"]:
        roles.assign("wrong", _wrong_options(roles, source))
    if purpose == "problems":
        roles.assign("split", roles.free(USUAL_NAMES["split"]))
        check_nothing_is_left(roles, source)
    return roles


def _by_position(roles: Roles, purpose: Purpose) -> None:
    """Unnamed columns are a question, any options, and the gold. Two to be graded are a response and its gold."""
    first: Role = "trace" if purpose == "grading" and roles.table.num_columns == 2 else "question"
    named = bool(roles.names)
    roles.assign(first, roles.unused()[:1])
    if len(roles.unused()) == 2 and not named and purpose != "questions":
        raise UserError(
            f"{roles.path}: of three unnamed columns, the second and third could each be the gold or a trace; "
            "say which, as in --column trace=2 --column answer=3"
        )
    roles.assign("answer", roles.unused()[-1:])
    if len(roles.unused()) > 1 and not named:
        roles.assign("choices", roles.unused())


def _find_question(roles: Roles) -> None:
    roles.assign("question", roles.free(USUAL_NAMES["question"])[:1])
    passages = [name for name in roles.free(PASSAGES) if roles.is_prose(name) and not _is_quoted(roles, name)]
    contexts = [name for name in roles.free(USUAL_NAMES["context"]) if roles.sample(name)]
    roles.assign("context", [name for name in roles.table.column_names if name in (*passages, *contexts)])
    chats = roles.free(USUAL_NAMES["messages"])
    # Where a file has two chats, the longer one is the model's.
    roles.assign("messages", sorted(chats, key=lambda name: -len(str(roles.sample(name))))[:1])
    roles.assign("system", [name for name in roles.free(USUAL_NAMES["system"]) if roles.is_prose(name, 2)][:1])
    turns = roles.free(USUAL_NAMES["history"])
    roles.assign("history", [name for name in turns if all(isinstance(nested(c), list) for c in roles.sample(name))])
    spread = list(option_columns(roles.table.select(roles.unused())).values())
    roles.assign("choices", roles.free(USUAL_NAMES["choices"])[:1] or spread)


def _is_quoted(roles: Roles, name: str) -> bool:
    """Whether the questions already hold what the column does."""
    pairs = roles.beside_questions(name)
    return bool(pairs) and all(cell in question for cell, question in pairs)


def _find_answer(roles: Roles, source: SourceSettings) -> None:
    if "answer" in roles.names:
        return
    names = roles.free(USUAL_NAMES["answer"])
    flags = [name for name in names if _is_flag(roles, name)]
    roles.assign("answer", [name for name in names if name not in flags][:1])
    for name in flags if not (roles["answer"] or roles.solution or source.grader) else ():
        if not all(map(_flag, _flattened(cells(roles.table, name)))):
            raise UserError(
                f"{roles.path}: the column '{name}' seems to say whether each trace is right, and no column has the "
                f"gold answers. Add them, or keep the right rows only. If it has the golds, pass --column answer={name}"
            )


def _flattened(column: list[Any]) -> list[Any]:
    return [value for cell in column for value in (cell if isinstance(cell, list) else [cell])]


def _flag(cell: Any) -> bool | None:
    return _FLAGS.get((as_text(cell) or "").strip().lower().removesuffix(".0"))


def _is_flag(roles: Roles, name: str) -> bool:
    """Whether a `label` of ones and zeros judges the traces, which answer something else."""
    if name_key(name) not in ("label", "correct", "result"):
        return False
    traces = [trace for own in (*roles["trace"], *roles["messages"]) for trace in roles.responses(own)]
    values = _flattened(roles.sample(name))
    if not traces or any(_flag(value) is None for value in values):
        return False
    if name_key(name) == "correct" and not all(str(value).isdigit() for value in values):
        return True
    stated = list(filter(None, (extract(trace, "text") for trace in traces if any(find_statements(trace, "text")))))
    others = sum(_flag(answer.partition(",")[0]) is None for answer in stated)
    return not roles["choices"] and 2 * others > len(stated)


def _holds_kinds(roles: Roles, name: str) -> bool:
    """A column of this name may as well hold topics, which most rows then have."""
    given = [(as_text(cell) or "").strip().lower() for cell in cells(roles.table, name) if not is_blank(cell)]
    return 2 * len(given) <= roles.table.num_rows or not set(given).isdisjoint(KINDS)


def _wrong_options(roles: Roles, source: SourceSettings) -> list[str]:
    """One wrong answer beside the gold is more likely a counter-example than a choice of two."""
    names = [name for name in roles.unused() if _WRONG.fullmatch(name_key(name)) and roles.sample(name)]
    several = len(names) > 1 or any(isinstance(nested(roles.sample(name)[0]), list) for name in names)
    return names if several and source.kind in (None, "choice") else []

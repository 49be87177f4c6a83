"""A table's rows as questions, gold answers and traces, whatever its columns are called."""

import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from stepsmith.errors import UserError
from stepsmith.records import KINDS, Choice, Kind, Split
from stepsmith.tasks.files.columns import (
    as_text,
    choices_column,
    find_column,
    nested,
    option_columns,
    parse_choices,
    require_column,
    text_column,
)
from stepsmith.tasks.files.folders import split_in
from stepsmith.tasks.files.names import USUAL_NAMES
from stepsmith.tasks.files.settings import Role, SourceSettings

MAX_QUESTION_CHARS = 1_000_000
_ROWS_SHOWN = 10
_EDGES = " \0\t\n\u200b\ufeff"
_FULL_WIDTH_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")
_SPEAKERS = {"human": "user", "gpt": "assistant", "model": "assistant", "developer": "system"}


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    number: int
    question: str
    answer: str
    """Empty if the row has none."""
    choices: tuple[Choice, ...] = ()
    references: tuple[str, ...] = ()
    kind: Kind | None = None
    split: Split | None = None
    group: str = ""
    meta: dict[str, Any] = field(default_factory=dict)

    @property
    def where(self) -> str:
        return f"{self.path}, row {self.number}"


def refuse(faults: list[str], advice: str) -> None:
    """One message for all rows with a fault, so that mending a file takes one pass."""
    if faults:
        more = [f"and {len(faults) - _ROWS_SHOWN:,} more rows"] * (len(faults) > _ROWS_SHOWN)
        raise UserError("\n".join([*faults[:_ROWS_SHOWN], *more]) + f". {advice}")


def tidy(text: str | None) -> str:
    """Text without what editors add unseen. A drawing keeps the indent of its first line."""
    text = unicodedata.normalize("NFC", text or "").replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\xa0", " ").rstrip(_EDGES)
    return text.lstrip("\n") if "\n" in text.lstrip(_EDGES) else text.lstrip(_EDGES)


def find_roles(table: pa.Table, path: Path, source: SourceSettings) -> dict[Role, str]:
    """The column that plays each role: the one that the settings name, else the one with a usual name."""
    roles = {role: require_column(table, name, path) for role, name in source.columns.items()}
    for role, names in USUAL_NAMES.items():
        if role not in roles and (found := find_column(table.drop_columns(set(roles.values())), names, path)):
            roles[role] = found
    if "kind" in roles and "kind" not in source.columns:
        # A column of this name may as well hold topics.
        kinds = {tidy(kind).lower() for kind in text_column(table, roles["kind"], path)}
        if kinds.isdisjoint(KINDS):
            del roles["kind"]
    if "question" not in roles and "messages" not in roles:
        raise UserError(
            f"{path}: no column of questions among {', '.join(table.column_names):.500}; "
            "call it `question`, or name it with `columns: {question: NAME}` or --column question=NAME"
        )
    return roles


def read_columns(table: pa.Table, path: Path, source: SourceSettings, *, verbatim: bool = False) -> list[Row]:
    """Each row as its columns give it. Columns that play no role go into `meta`."""
    roles = find_roles(table, path, source)
    wording = (lambda text: text) if verbatim else tidy

    def texts(name: str | None) -> list[str]:
        return list(map(tidy, text_column(table, name, path))) if name else [""] * table.num_rows

    def cells(name: str | None) -> list[Any]:
        return table[name].to_pylist() if name else [None] * table.num_rows

    used = {*roles.values(), *(() if "choices" in roles else option_columns(table).values())}
    others = {name: cells(name) for name in table.column_names if name not in used}
    questions, traces, chats = (cells(roles.get(role)) for role in ("question", "trace", "messages"))
    contexts, answers, kinds, splits = (texts(roles.get(r)) for r in ("context", "answer", "kind", "split"))
    groups, options = texts(source.group), choices_column(table, path, roles.get("choices"))

    rows = []
    for index in range(table.num_rows):
        where = f"{path}, row {index + 1}"
        question, choices = questions[index], options[index]
        asked, replies = _chat(question if isinstance(question, list) else nested(chats[index]), where)
        if isinstance(question, dict):
            question, choices = _stem(question, where)
        question = wording((None if isinstance(question, list) else as_text(question)) or asked)
        if not question.strip():
            raise UserError(f"{where}: the question is empty")
        if contexts[index]:
            # Alpaca's `input` follows its instruction; a passage comes before its question.
            order = -1 if roles["context"].lower() == "input" else 1
            question = "\n\n".join((contexts[index], question)[::order])
        if len(question) > MAX_QUESTION_CHARS:
            raise UserError(f"{where}: the question is over the limit of {MAX_QUESTION_CHARS:,} characters")
        rows.append(
            Row(
                path,
                index + 1,
                question,
                answers[index].translate(_FULL_WIDTH_DIGITS),
                tuple(Choice(choice.label, wording(choice.text)) for choice in choices),
                tuple(filter(None, map(tidy, _traces(traces[index], where) or replies))),
                source.kind or _kind(kinds[index], where),
                _split(splits[index], where),
                groups[index],
                {name: column[index] for name, column in others.items() if column[index] not in (None, "")},
            )
        )
    return rows


def _stem(question: dict[str, Any], where: str) -> tuple[Any, tuple[Choice, ...]]:
    """AI2's files nest the options in the question."""
    if "stem" not in question:
        raise UserError(f"{where}: the question is an object without a `stem`")
    return question["stem"], parse_choices(question.get("choices"), where)


def _traces(cell: Any, where: str) -> list[str]:
    if isinstance(cell, list) and cell and isinstance(cell[0], dict):
        return _chat(cell, where)[1]
    return [as_text(trace) or "" for trace in (cell if isinstance(cell, list) else [cell]) if trace not in (None, "")]


def _chat(messages: Any, where: str) -> tuple[str, list[str]]:
    """The user's question and the assistant's reply, in OpenAI's or ShareGPT's form."""
    if not messages:
        return "", []
    if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
        raise UserError(f"{where}: expected a list of messages, each with `role` and `content`")
    said: dict[str, list[str]] = {"system": [], "user": [], "assistant": []}
    for message in messages:
        role = str(message.get("role") or message.get("from")).lower()
        role = _SPEAKERS.get(role, role)
        if role not in said:
            raise UserError(f"{where}: a message has the role '{role}', not system, user or assistant")
        text = _content(message.get("value") if message.get("content") is None else message["content"], where)
        thinking = message.get("reasoning_content") or message.get("reasoning") or message.get("thinking")
        said[role].append(f"<think>\n{thinking}\n</think>\n{text}" if thinking else text)
    if len(said["user"]) > 1:
        raise UserError(f"{where}: the chat has {len(said['user'])} user messages, and a problem is one question")
    return "".join(said["user"]), said["assistant"]


def _content(content: Any, where: str) -> str:
    if not isinstance(content, list):
        return as_text(content) or ""
    if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
        raise UserError(f"{where}: a message has a part that is not text")
    return "\n".join(part["text"] for part in content)


def _kind(cell: str, where: str) -> Kind | None:
    if cell and cell.lower() not in KINDS:
        raise UserError(f"{where}: the kind '{cell:.40}' is none of {', '.join(KINDS)}")
    return cast(Kind, cell.lower()) or None


def _split(cell: str, where: str) -> Split | None:
    split = split_in(cell)
    if cell and split is None:
        raise UserError(f"{where}: the split '{cell:.40}' is none of train, validation, test")
    return split

"""A table's rows as questions, gold answers and traces, whatever its columns are called."""

import json
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, cast

from stepsmith.importing.chats import Chat, is_chat, read_chat, read_history, read_responses
from stepsmith.importing.choices import parse_choices, shuffled
from stepsmith.importing.columns import as_text, cells, is_blank, name_key, nested, require_column
from stepsmith.importing.faults import BadRow, SetAside, tolerate
from stepsmith.importing.folders import split_in
from stepsmith.importing.roles import Roles
from stepsmith.importing.settings import Role, SourceSettings
from stepsmith.reasoning import combine
from stepsmith.records import KINDS, Choice, Kind, Message, Split

MAX_QUESTION_CHARS = 1_000_000
_EDGES = " \0\t\n\u200b\ufeff"
_FULL_WIDTH_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")
_AFTER_THE_QUESTION = "input"


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    number: int
    question: str
    answer: str
    """Empty if the row has none."""
    choices: tuple[Choice, ...] = ()
    traces: tuple[str, ...] = ()
    """Whole responses as they were written, empty ones included."""
    kind: Kind | None = None
    split: Split | None = None
    group: str = ""
    meta: dict[str, Any] = field(default_factory=dict)
    history: tuple[Message, ...] = ()
    solution: str = ""
    """A person's solution beside the traces, which is only a source of the gold."""
    worked: str = ""
    """The gold as it was written, if that was a worked solution."""
    unverified: bool = False
    """The file says that the row has no gold."""
    thought: bool = False
    """The traces are reasoning without a reply."""
    fault: str = ""
    """Why the row cannot be used."""

    @property
    def where(self) -> str:
        return f"{self.path}, row {self.number}"

    def faulted(self, fault: str) -> Self:
        return self if self.fault else replace(self, fault=fault)


def set_aside(rows: list[Row], source: SourceSettings) -> list[SetAside]:
    """The rows with a fault, if they are few enough."""
    bad = [SetAside(str(row.path), row.number, row.fault) for row in rows if row.fault]
    tolerate(bad, len(rows), source.max_bad_share)
    return bad


def tidy(text: str | None) -> str:
    """Text without what editors add unseen. A drawing keeps the indent of its first line."""
    text = unicodedata.normalize("NFC", text or "").replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\xa0", " ").rstrip(_EDGES)
    return text.lstrip("\n") if "\n" in text.lstrip(_EDGES) else text.lstrip(_EDGES)


def read_columns(roles: Roles, source: SourceSettings, *, verbatim: bool = False) -> list[Row]:
    """Each row as its columns give it, or with its fault. Columns that play no role go into `meta`."""
    reader = _Reader(roles, source, str if verbatim or roles.is_ours else tidy)
    rows = []
    for index in range(roles.table.num_rows):
        try:
            rows.append(reader.row(index))
        except BadRow as error:
            rows.append(Row(roles.path, index + 1, "", "", fault=str(error)))
    return rows


class _Reader:
    def __init__(self, roles: Roles, source: SourceSettings, wording: Callable[[str], str]) -> None:
        self.roles, self.source, self.wording = roles, source, wording
        self.others = roles.unused()
        self.group = source.group and require_column(roles.table, source.group, roles.path)
        names = {*self.others, self.group, *(name for names in roles.names.values() for name in names)}
        self.columns = {name: cells(roles.table, name) for name in names if name}
        golds = [_spelled(gold) for name in roles["answer"] for gold in self.columns[name] if not is_blank(gold)]
        # Some sets put every gold in a list, for the sake of the few questions that have several parts.
        listed = all(isinstance(gold, list) for gold in golds) and not source.grader
        self.unlists = listed and 2 * sum(len(gold) == 1 for gold in golds) > len(golds)

    def row(self, index: int) -> Row:
        own = {name: column[index] for name, column in self.columns.items()}

        def cell(role: Role) -> Any:
            return own[names[0]] if (names := self.roles[role]) else None

        try:
            chat = read_chat(cell("messages"))
            question, history, choices = self._asked(own, cell("question"), chat)
        except BadRow:
            if self.roles.purpose != "grading" or not self.roles["trace"] or self.source.grader:
                raise
            chat, question, history, choices = Chat(), "", (), ()  # A response can be graded without its question.
        if self.roles["history"]:
            history = read_history(cell("history")) or (() if self.roles.is_ours else history)
        # A file of responses may mix tasks, so there the settings' kind is only for rows without one.
        forced = self.source.kind if self.roles.purpose == "problems" else None
        kind = forced or _kind(tidy(as_text(cell("kind")))) or self.source.kind
        answer = self._gold(cell("answer"), kind)
        if names := self.roles["choices"]:
            spread = {chr(ord("A") + at): as_text(own[name]) for at, name in enumerate(names)}
            choices = parse_choices(own[names[0]] if len(names) == 1 else spread) or choices
        elif self.roles["wrong"] and answer:
            wrong = (tidy(as_text(text)) for name in self.roles["wrong"] for text in _listed(own[name]))
            choices, answer = shuffled(question, answer, filter(None, wrong))
        traces = self._traces(own, answer)
        if not any(traces):
            traces = chat.replies or (read_chat(cell("question")).replies if is_chat(cell("question")) else traces)
        return Row(
            self.roles.path,
            index + 1,
            question,
            answer,
            tuple(Choice(choice.label, self.wording(choice.text)) for choice in choices),
            traces,
            kind,
            _split(tidy(as_text(cell("split")))),
            tidy(as_text(own[self.group])) if self.group else "",
            self._meta(own),
            self._with_system(history, as_text(cell("system")) or ""),
            tidy(as_text(own[self.roles.solution])) if self.roles.solution else "",
            unverified=not answer and (self.roles.is_ours or as_text(own.get("verified")) in ("false", "False")),
            thought=bool(self.roles["reasoning"]) and not self.roles["trace"],
        )

    def _asked(self, own: dict[str, Any], cell: Any, chat: Chat) -> tuple[str, tuple[Message, ...], tuple[Choice, ...]]:
        choices: tuple[Choice, ...] = ()
        if isinstance(cell, list) or is_chat(cell):
            chat, cell = read_chat(cell), None
        elif isinstance(cell, dict):
            if "stem" not in cell:
                raise BadRow("the question is an object without a `stem`; name a field, as in question=question.text")
            cell, choices = cell["stem"], parse_choices(cell.get("choices"))  # AI2's files.
        question = as_text(cell) or ""
        # In a longer chat, a column of questions may hold the first one, and the reply is to the last.
        if not question.strip() or (any(m.role == "user" for m in chat.history) and question not in chat.question):
            question = question if self.roles.is_ours else chat.question
        before: list[str] = []
        after: list[str] = []
        for name in self.roles["context"]:
            # Alpaca's `input` follows its instruction; a passage comes before its question.
            (after if name.lower() == _AFTER_THE_QUESTION else before).append(tidy(as_text(own[name])))
        question = self.wording(question)
        if not (question.strip() or any(after)) and (self.roles["question"] or self.roles["messages"]):
            raise BadRow("the question is empty")
        question = "\n\n".join(filter(None, [*before, question, *after]))
        if len(question) > MAX_QUESTION_CHARS:
            raise BadRow(f"the question is over the limit of {MAX_QUESTION_CHARS:,} characters")
        return question, chat.history, choices

    def _with_system(self, history: tuple[Message, ...], system: str) -> tuple[Message, ...]:
        """One system message, first, unless the settings name no column for it."""
        if not (history or system):
            return ()
        said = dict.fromkeys(map(self.wording, [system, *(m.content for m in history if m.role == "system")]))
        system = "" if self.roles.names.get("system") == () else "\n\n".join(filter(None, said))
        turns = (Message(role, self.wording(content)) for role, content in history if role != "system")
        return (*[Message("system", system)] * bool(system), *turns)

    def _gold(self, cell: Any, kind: Kind | None) -> str:
        if self.unlists and kind != "json" and not is_blank(cell):
            if len(parts := nested(cell)) != 1:
                raise BadRow(
                    f"its {len(parts)} golds may be parts of one answer or alternatives. Take the first with "
                    f"--column answer={self.roles['answer'][0]}.0, the list with --kind json, or supply a `grader`"
                )
            (cell,) = parts
        return tidy(as_text(cell)).translate(_FULL_WIDTH_DIGITS)

    def _traces(self, own: dict[str, Any], gold: str) -> tuple[str, ...]:
        names, thoughts = self.roles["trace"], self.roles["reasoning"]
        if not names:
            return tuple(_responses(own[thoughts[0]], thoughts[0], gold)) if thoughts else ()
        traces = []
        for name, beside in zip(names, thoughts or [""] * len(names), strict=True):
            if len(names) > 1 and is_blank(own[name]) and not (beside and own[beside]):
                continue
            replies = _responses(own[name], name, gold)
            if beside and not is_blank(own[beside]):
                reasoning = _responses(own[beside], beside, gold)
                if len(replies) == 1:
                    reasoning = ["\n".join(reasoning)]  # A list of steps.
                if len(reasoning) != len(replies):
                    raise BadRow(f"'{beside}' has {len(reasoning)} texts, and '{name}' has {len(replies)}")
                replies = [str(combine(*pair)) for pair in zip(reasoning, replies, strict=True)]
            traces += replies
        return tuple(traces)

    def _meta(self, own: dict[str, Any]) -> dict[str, Any]:
        meta = {name: own[name] for name in self.others if own[name] not in (None, "")}
        if self.roles.is_ours and isinstance(stored := nested(meta.get("meta")), dict):
            return stored
        return meta


def _spelled(cell: Any) -> Any:
    """The list of texts that a CSV's cell spells, or else the cell."""
    return nested(cell) if isinstance(cell, str) and cell.startswith(('["', "['")) else cell


def _listed(cell: Any) -> list[Any]:
    return parsed if isinstance(parsed := nested(cell), list) else [cell]


def _responses(cell: Any, column: str, gold: str) -> list[str]:
    """A CSV spells a list of responses as text. So does a model whose answer is a list, and that stays text."""
    if isinstance(cell, str) and isinstance(parsed := _spelled(cell), list):
        prose = not gold.startswith("[") and all(" " in str(text) for text in parsed)
        cell = parsed if prose or name_key(column).endswith("s") else cell
    return read_responses(cell)


def _kind(cell: str) -> Kind | None:
    if cell and cell.lower() not in KINDS:
        raise BadRow(f"the kind '{cell:.40}' is none of {', '.join(KINDS)}")
    return cast(Kind, cell.lower()) or None


def _split(cell: str) -> Split | None:
    split = split_in(cell) if cell else None
    if cell and split is None:
        raise BadRow(f"the split '{cell:.40}' is none of train, validation, test; --column split= ignores the column")
    return split


def meta_text(meta: dict[str, Any]) -> str:
    return json.dumps(dict(sorted(meta.items())), ensure_ascii=False, default=str)

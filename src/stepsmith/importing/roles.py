"""The columns that play each role in a table, and what they hold."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from stepsmith.errors import UserError
from stepsmith.importing.chats import read_responses
from stepsmith.importing.columns import NO_HEADER_HINT, as_text, cells, is_blank, locate
from stepsmith.importing.faults import BadRow
from stepsmith.importing.settings import Role

Purpose = Literal["problems", "grading", "cleaning", "questions"]
"""What is wanted of a file: Problems, responses to grade or to clean, or held-out questions."""

_SAMPLE = 200


@dataclass
class Roles:
    """A table, and the names of the columns that play each role."""

    table: pa.Table
    path: Path
    purpose: Purpose = "problems"
    names: dict[Role, tuple[str, ...]] = field(default_factory=dict)
    solution: str | None = None
    """A person's solution beside a model's responses. It has the gold where no column does."""

    def __getitem__(self, role: Role) -> tuple[str, ...]:
        return self.names.get(role, ())

    def __str__(self) -> str:
        return ", ".join(f"{role}={'+'.join(filter(None, names))}" for role, names in self.names.items() if any(names))

    @cached_property
    def is_ours(self) -> bool:
        """Stepsmith wrote the table, so its text is exact and a missing gold is meant."""
        return {"fingerprint", "question", "answer", "kind"} <= set(self.table.column_names)

    def unused(self) -> list[str]:
        used = {name for names in self.names.values() for name in names}
        return [name for name in self.table.column_names if name not in used]

    def sample(self, name: str) -> list[Any]:
        """The column's first cells that hold anything."""
        for part in (self.table[:_SAMPLE], self.table):
            if found := [cell for cell in cells(part, name) if not is_blank(cell)]:
                return found[:_SAMPLE]
        return []

    def is_prose(self, name: str, words: int = 3) -> bool:
        texts = [as_text(cell) or "" for cell in self.sample(name)]
        wordy = (
            len(text.split(None, words)) >= words or (len(text) >= 3 * words and not text.isascii()) for text in texts
        )
        return 2 * sum(wordy) >= len(texts) > 0

    def beside_questions(self, name: str) -> list[tuple[str, str]]:
        top = self.table[:_SAMPLE]
        asked = (self["question"] or self["messages"] or (name,))[0]
        pairs = zip(cells(top, name), cells(top, asked), strict=True)
        return [
            ((as_text(cell) or "").strip(), as_text(question) or "") for cell, question in pairs if not is_blank(cell)
        ]

    def responses(self, name: str) -> list[str]:
        found = []
        for cell in self.sample(name):
            with suppress(BadRow):  # It is reported when the rows are read.
                found += read_responses(cell)
        return found

    def free(self, names: tuple[str, ...]) -> list[str]:
        """The columns with those names that have no role yet, the filled ones first."""
        rest = self.table.select(self.unused())
        found = dict.fromkeys(filter(None, (locate(rest, name, self.path) for name in names)))
        return sorted(found, key=lambda name: not self.sample(name))

    def assign(self, role: Role, names: list[str]) -> None:
        if names:
            self.names.setdefault(role, tuple(names))


def missing(roles: Roles, word: str) -> UserError:
    hint = f". {NO_HEADER_HINT}" if re.search(r"\.(?:csv|tsv|tab|txt|xlsx)", roles.path.name.lower()) else ""
    return UserError(
        f"{roles.path}: no column of {word}s among {', '.join(roles.table.column_names):.500}; "
        f"call it `{word}`, or name it with `columns: {{{word}: NAME}}` or --column {word}=NAME{hint}"
    )

"""Prompts, completions and their columns, as a trainer passes them in memory, read like a user's file."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from stepsmith.answers.grading import kind_of
from stepsmith.answers.verifiers import Grader, Verifier, needs_gold, simple_grader
from stepsmith.errors import UserError
from stepsmith.importing import graders
from stepsmith.importing.choices import parse_choices
from stepsmith.importing.columns import as_text
from stepsmith.importing.faults import BadRow
from stepsmith.importing.golds import with_golds
from stepsmith.importing.plugins import load_grader
from stepsmith.importing.rows import Row, meta_text
from stepsmith.importing.settings import SourceSettings
from stepsmith.reasoning import OPEN, message_fields, read_message
from stepsmith.records import KINDS, Choice, Kind, Message, Problem

_GOLDS = ("answer", "gold", "solution", "ground_truth")
# TRL passes these beside the dataset's columns.
_NOT_COLUMNS = ("completion_ids", "environments")
_ROLES = ("system", "user", "assistant")


def checked_kind(kind: Any) -> Kind | None:
    if kind is not None and kind not in KINDS:
        raise UserError(f"unknown kind {kind!r:.80}; choose from {', '.join(KINDS)}")
    return kind


def read_batch(
    prompts: Sequence[Any] | None, completions: Sequence[Any], given: Mapping[str, Any]
) -> Iterator[tuple[Problem, str, Grader | None]]:
    """Each completion's problem, its text, and its grader. Whatever is not a column in `given` is passed over."""
    if not _is_column(completions):
        raise UserError(f"`completions` must be a list, not {type(completions).__name__}")
    columns = {name: cells for name, cells in given.items() if _is_column(cells) and name not in _NOT_COLUMNS}
    columns |= {} if prompts is None else {"prompt": prompts}
    gold = next((name for name in _GOLDS if name in given), None)
    for name in filter(None, (gold, "prompt" * (prompts is not None))):
        if not _is_column(columns.get(name)) or len(columns[name]) != len(completions):
            raise UserError(f"`{name}` must be a list with a value for each of the {len(completions):,} completions")
    columns = {name: list(cells) for name, cells in columns.items() if len(cells) == len(completions)}
    marks = [mark if isinstance(mark, str) else None for mark in columns.pop(graders.COLUMN, [None] * len(completions))]
    shared = None if _is_column(given.get("grader")) else _grader(given.get("grader"))
    own = {mark: _grader(graders.recall([mark], "the dataset")) or shared for mark in set(marks)}
    for place, (completion, mark) in enumerate(zip(completions, marks, strict=True)):
        row = {name: cells[place] for name, cells in columns.items()}
        if gold is None and needs_gold(own[mark]):
            raise UserError(f"no gold answers: the dataset needs a column `answer`, and has {sorted(columns)}")
        try:
            prompt = row.pop("prompt", "")
            yield _problem(row, gold, prompt, own[mark]), _response(completion, prompt), own[mark]
        except (BadRow, ValueError) as error:
            raise UserError(f"completion {place}: " * (len(completions) > 1) + str(error)) from error


def _is_column(cells: Any) -> bool:
    return hasattr(cells, "__len__") and not isinstance(cells, str | bytes | Mapping)


def _grader(given: Any) -> Grader | None:
    if given is None or isinstance(given, Verifier):
        return given
    return load_grader(Path(given)) if isinstance(given, str | os.PathLike) else simple_grader(given)


def _problem(row: dict[str, Any], gold: str | None, prompt: Any, grader: Grader | None) -> Problem:
    answer = (as_text(row.pop(gold or "", None)) or "").strip()
    kind = row.pop("kind") if row.get("kind") in KINDS else None
    choices = parse_choices(row.pop("choices", None))
    question = row.pop("question", None) or (prompt if isinstance(prompt, str) else _spoken(prompt[-1]))
    if "fingerprint" in row and kind:  # It was read and checked when the dataset was made.
        return Problem("", "", "train", 1, question, answer, kind, "", choices, row.get("meta") or "{}")
    if not answer and needs_gold(grader):
        raise BadRow("its gold answer is empty")
    if grader is None or choices:
        answer, kind = _gold(answer, kind, choices)
    meta = meta_text(row) if isinstance(grader, Verifier) else "{}"
    return Problem("", "", "train", 1, str(question), answer, kind or kind_of(answer), "", choices, meta)


@lru_cache(maxsize=4096)
def _gold(answer: str, kind: Kind | None, choices: tuple[Choice, ...]) -> tuple[str, Kind | None]:
    """Each gold is read by itself, so that no reward depends on the rest of its batch."""
    if choices and answer.isdecimal() and answer not in {choice.label for choice in choices}:
        raise BadRow(f"the gold answer {answer} could count the options from 0 or from 1; give the right one's label")
    if not (kind or choices or any(map(str.isalpha, answer))):
        kind = kind_of(answer)  # A file is refused over a gold such as 2,3. Here that would end a training run.
    rows = [Row(Path("`answer`"), 1, "", answer, choices, kind=kind)]
    (row,) = with_golds(rows, SourceSettings(), own_answers=False, semicolons=False)
    if row.fault:
        raise BadRow(row.fault)
    return row.answer, row.kind


def _spoken(message: Any) -> str:
    return message_fields(message)[1] if isinstance(message, Mapping) else ""


def _response(completion: Any, prompt: Any) -> str:
    """The last thing that the assistant said, after its reasoning."""
    if isinstance(completion, str):
        # A template may have opened a think block, which this text then never closes.
        return OPEN + completion if isinstance(prompt, str) and prompt.rstrip().endswith(OPEN) else completion
    messages = [completion] if isinstance(completion, Mapping) else completion
    if not (_is_column(messages) and all(isinstance(message, Mapping) for message in messages)):
        raise BadRow(f"a response must be a string or a list of messages, not {completion!r:.80}")
    said = [message for message in messages if message.get("role", "assistant") == "assistant"]
    return str(read_message(said[-1])) if said else ""


def read_prompts(prompts: Any) -> list[str | tuple[Message, ...]]:
    """Questions and conversations, of which `prompts` may be one, a list, or a dataset's column `prompt`."""
    if hasattr(prompts, "column_names"):
        if "prompt" not in prompts.column_names:
            raise UserError(f"the dataset needs a column `prompt`, and has {list(prompts.column_names)}")
        prompts = prompts["prompt"]
    listed = list(prompts) if isinstance(prompts, Iterable) and not isinstance(prompts, str | Mapping) else [prompts]
    if listed and all(isinstance(prompt, Mapping) for prompt in listed):
        listed = [listed]
    return [prompt if isinstance(prompt, str) else _conversation(prompt) for prompt in listed]


def _conversation(prompt: Any) -> tuple[Message, ...]:
    try:
        messages = tuple(Message(turn["role"], message_fields(turn)[1]) for turn in prompt)
    except TypeError, KeyError, ValueError:
        messages = ()
    if not messages or any(message.role not in _ROLES for message in messages):
        raise UserError(
            f"a prompt must be a question, or messages with a `role` ({', '.join(_ROLES)}) and text as `content`; "
            f"not {prompt!r:.80}"
        )
    return messages

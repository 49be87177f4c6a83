"""Chats in OpenAI's, ShareGPT's or Alpaca's form, and cells that hold one response or several."""

import re
from typing import Any, NamedTuple

from stepsmith.importing.columns import as_text, is_blank, nested
from stepsmith.importing.faults import BadRow
from stepsmith.reasoning import FIELDS, Parts, read_message
from stepsmith.records import Message

_SPEAKERS = {"human": "user", "gpt": "assistant", "model": "assistant", "bot": "assistant", "developer": "system"}
_SPELLS_A_CHAT = re.compile(r"""\s*\[\s*\{\s*["'](?:role|content|from|value)["']\s*:""")


class Chat(NamedTuple):
    history: tuple[Message, ...] = ()
    question: str = ""
    """The user's last message."""
    replies: tuple[str, ...] = ()
    """What the assistant said to that, reasoning included."""


def is_chat(cell: Any) -> bool:
    """Whether a cell is a list of messages, or the text that a CSV has in place of one."""
    if isinstance(cell, str):
        return _SPELLS_A_CHAT.match(cell) is not None and re.search(r"""["'](?:role|from)["']""", cell) is not None
    return isinstance(cell, list) and any(isinstance(m, dict) and ("role" in m or "from" in m) for m in cell)


def read_chat(cell: Any) -> Chat:
    turns = _turns(cell)
    last = max((at for at, (role, _) in enumerate(turns) if role == "user"), default=-1)
    before = (turn for at, turn in enumerate(turns) if at < last or turn[0] == "system")
    return Chat(
        tuple(_message(role, parts) for role, parts in before),
        turns[last][1].reply if last >= 0 else "",
        tuple(str(parts) for role, parts in turns[last + 1 :] if role == "assistant"),
    )


def read_history(cell: Any) -> tuple[Message, ...]:
    """Messages, or Alpaca's pairs of a question and its reply."""
    cell = nested(cell)
    if isinstance(cell, list) and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in cell):
        cell = [{"role": r, "content": text} for pair in cell for r, text in zip(("user", "gpt"), pair, strict=True)]
    return tuple(_message(role, parts) for role, parts in _turns(cell))


def _message(role: Any, parts: Parts) -> Message:
    """An earlier turn goes without its reasoning, as models see it."""
    return Message(role, parts.reply)


def _turns(cell: Any) -> list[tuple[str, Parts]]:
    messages = nested(cell)
    if is_blank(messages):
        return []
    if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
        raise BadRow("expected a list of messages, each with `role` and `content`")
    turns = []
    for message in messages:
        role = str(message.get("role") or message.get("from")).strip().lower()
        role = _SPEAKERS.get(role, role)
        if role not in ("system", "user", "assistant"):
            raise BadRow(f"a message has the role '{role:.40}', not system, user or assistant")
        turns.append((role, _said(message, role == "assistant")))
    return turns


def _said(message: dict[str, Any], may_think: bool) -> Parts:
    """A user who writes `<think>` is giving an instruction, and it stays."""
    content = message.get("value") if message.get("content") is None else message["content"]
    if not isinstance(content, list):
        content = as_text(content) or ""
    elif not all(isinstance(part, str) or (isinstance(part, dict) and _is_text(part)) for part in content):
        raise BadRow("a message has a part that is not text")
    elif not may_think:
        content = "\n".join(part if isinstance(part, str) else part.get("text") or "" for part in content)
    try:
        return read_message({**message, "content": content}) if may_think else Parts("", str(content))
    except ValueError as error:
        raise BadRow(str(error)) from error


def _is_text(part: dict[str, Any]) -> bool:
    thought = part.get("type") in ("thinking", "reasoning", "redacted_thinking")
    return thought or any(isinstance(part.get(field), str) for field in ("text", *FIELDS))


def read_responses(cell: Any) -> list[str]:
    """Each response in a cell: a text, a message, a chat, a server's whole reply, or a list of those."""
    if is_chat(cell):
        return list(read_chat(cell).replies)
    if isinstance(cell, list):
        return [response for item in cell for response in read_responses(item)]
    if isinstance(cell, dict):
        if inner := cell.get("message") or ("usage" in cell and cell.get("choices")):
            return read_responses(inner)
        if "content" in cell:
            return [str(_said(cell, may_think=True))]
        cell = cell.get("text", cell)
    return [as_text(cell) or ""]

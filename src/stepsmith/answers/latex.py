"""Reading a `math` answer. Math-Verify decides whether two expressions are equal."""

import re
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from stepsmith.answers import numbers
from stepsmith.answers.prose import NO_ANSWER, REFUSAL, TAIL, Reading, first_line, last_reading, sentences
from stepsmith.records import Choice

MAX_CHARACTERS = 1000
_SECONDS = 5

_DELIMITED = re.compile(
    r"(?<!\\)\$\$?((?:[^$\\]|\\.){1,1000}+)\$\$?|\\[(\[]((?:[^\\]|\\[^()\[\]]){1,1000}+)\\[)\]]", re.S
)
_DECORATION = re.compile(r"\\(?:left|right|displaystyle)(?![a-z])|(?<!\\)\\[!,;]|\*\*(?!\d)")
_WORDS = re.compile(r"(?<![\\\w{])[A-Za-z]{2,20} [A-Za-z]{2,20}\b(?![^{}]{0,80}\})")


def read(text: str, choices: Sequence[Choice] = ()) -> Reading | None:
    """The expression that follows a marker."""
    text = text[:TAIL].lstrip(" \t\r\n*")
    if display := _DELIMITED.match(text):
        text = display[0].replace("\n", " ") + text[display.end() :]
    elif text.startswith("\\begin"):
        text = text.partition("\n\n")[0].replace("\n", " ")
    line = first_line(text)
    return _in_sentence(line if _DELIMITED.search(line) else "".join(sentences(line)[:1]), marked=True)


def read_unmarked(text: str, choices: Sequence[Choice] = ()) -> Reading | None:
    """The expression in the last sentence that has one."""
    joined = _DELIMITED.sub(lambda span: span[0].replace("\n", " "), text[-TAIL:])
    # A response that is nothing but an expression needs no delimiters.
    bare = "\n" not in joined.strip() and not _WORDS.search(joined)
    return last_reading(joined, lambda sentence, before: _in_sentence(sentence, marked=bare))


def normal(answer: str, choices: Sequence[Choice] = ()) -> str | None:
    """LaTeX without its delimiters and the commands that only change its looks."""
    text = re.sub(r"√ ?(\d+|\w|\([^()]{1,80}\))", r"\\sqrt{\1}", answer.strip().removesuffix("."))
    if delimited := _DELIMITED.fullmatch(text):
        text = delimited[1] or delimited[2]
    text = " ".join(re.sub(r"\\[dt]frac", r"\\frac", _DECORATION.sub("", text)).split()).removesuffix(".")
    return text if 0 < len(text) <= MAX_CHARACTERS else None


def same(answer: str, gold: str) -> bool:
    if answer.replace(" ", "") == gold.replace(" ", ""):
        return True
    from math_verify import verify

    return verify(parsed(gold), parsed(answer), timeout_seconds=_time_limit())


@lru_cache(maxsize=4096)
def parsed(expression: str) -> list[Any]:
    from math_verify import LatexExtractionConfig, parse

    return parse(f"\\boxed{{{expression}}}", [LatexExtractionConfig()], parsing_timeout=_time_limit())


def _time_limit() -> Any:
    """Math-Verify keeps time with an alarm signal, which only the main thread can receive."""
    return _SECONDS if threading.current_thread() is threading.main_thread() else None


def _in_sentence(sentence: str, marked: bool) -> Reading | None:
    spans = list(_DELIMITED.finditer(sentence))
    direct = not spans or spans[0].start() == 0
    if not spans and REFUSAL.search(sentence):
        return NO_ANSWER
    if not spans and (_WORDS.search(sentence) or not marked):
        return numbers.read(sentence) if marked else numbers.read_unmarked(sentence)
    written = sentence
    if spans:
        at = 0 if marked and direct else len(spans) - 1
        first = last = at
        while first and _joins(sentence, spans[first - 1], spans[first]):
            first -= 1
        while last + 1 < len(spans) and _joins(sentence, spans[last], spans[last + 1]):
            last += 1
        # "x = 1 or x = 2" lists solutions, and a hedge so written equals no single value.
        written = ", ".join(dict.fromkeys((span[1] or span[2]).strip() for span in spans[first : last + 1]))
    value = normal(written)
    return Reading(value, written, direct) if value else None


def _joins(sentence: str, left: re.Match[str], right: re.Match[str]) -> bool:
    return sentence[left.end() : right.start()].strip() in (",", "and", "or", ", and", ", or")

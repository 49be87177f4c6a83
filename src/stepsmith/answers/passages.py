"""A response's answer whole and as written, however many lines it has, for a user's grader to judge."""

import re
from textwrap import dedent

from stepsmith.answers.extraction import own_turn, until_next_question
from stepsmith.answers.prose import CODE, PLACEHOLDER, without_asides
from stepsmith.answers.statements import Statement, find_statements

_FENCE = re.compile(
    r"(?P<fence>`{3,9}+)(?:[\w+#-]{0,20}[ \t\r]{0,9}\n)?(?P<code>.*?)(?:(?P<closed>(?P=fence))|\Z)", re.S
)
_INTRODUCTION = re.compile(r"[\s*_]*+(?:(?:[^\n]{0,300}:|[A-Z][a-z]* [a-z][^\n]{0,300}\.)[\s*]*+)?")
_SENTENCE = re.compile(r"[*#> (]{0,8}(?:[A-Z][a-z'’]*,? (?:\S+ ){0,2}[a-z]{2}.*[.!:?][*)]*|[A-Z][a-z]+\**:.*)\s*")
_BULLETS = re.compile(r"(?:[-*•]|\d{1,2}[.)]) ")
_WRAPPED = re.compile(r"\*\*(.+)\*\*\.?|`([^`]+)`\.?|\$\$?([^$]+)\$\$?\.?|\\[(\[](.+)\\[)\]]\.?", re.S)


def whole_answer(response: str) -> str | None:
    """What the response marks as its answer, or else its last code block, or else all of its reply."""
    text = own_turn(response)
    blocks = list(_FENCE.finditer(text))
    masked = _without_code(text)
    held: Statement | None = None
    end = seen = 0
    for statement in find_statements(masked, "json"):
        if held and len(until_next_question(since := masked[seen : statement.start])) < len(since):
            break
        seen = statement.start
        if _is_marked(masked, statement, bool(blocks)) and not (held and held.final and not statement.final):
            held, end = statement, len(text)
        elif held and (statement.final or statement.enclosed):
            end = min(end, statement.start)
    if held and held.enclosed:
        inside = text[held.begin : held.begin + len(held.text)]
        return _passage(inside, enclosed=True)
    if held:
        return _passage(until_next_question(text[held.begin : end]), enclosed=False)
    if blocks:
        return _code(blocks[-1])
    fields = [statement.text for statement in find_statements(text, "text") if statement.form == "field"]
    return (fields[-1].strip() if fields else text) or None


def several_lines(response: str) -> str | None:
    """The whole answer where it is code or runs over lines, and None where it is words or a list of them."""
    answer = whole_answer(response)
    if answer is None or answer == (text := own_turn(response)):
        return answer if answer and CODE.match(answer) else None
    return answer if "```" in text or ("\n" in answer and not _BULLETS.match(answer)) else None


def final_answers(response: str) -> set[str]:
    """Everything that the response boxes or marks as final, whole and without its spacing."""
    text = own_turn(response)
    masked = _without_code(text)
    passages = (
        _passage(text[statement.begin : statement.begin + len(statement.text)], statement.enclosed)
        for statement in find_statements(masked, "json")
        if (statement.final or statement.enclosed) and _is_marked(masked, statement, has_code=False)
    )
    return {"".join(passage.split()).removesuffix(".") for passage in passages if passage}


def _without_code(text: str) -> str:
    """Within code, `answer = 3` marks nothing."""
    return _FENCE.sub(lambda block: "\0" * len(block[0]) if "<answer>" not in block[0] else block[0], text)


def _is_marked(text: str, statement: Statement, has_code: bool) -> bool:
    """Beside a code block, "the answer is 3" tells of what the code does. `answer = 3` is code."""
    remark = has_code and statement.form == "phrase" and "\0" not in statement.text
    return not remark and text[statement.begin - 1] != "=" and not PLACEHOLDER.match(statement.text)


def _code(block: re.Match[str]) -> str | None:
    return (dedent(block["code"]).strip() or None) if block["closed"] else None


def _passage(text: str, enclosed: bool) -> str | None:
    block = _FENCE.search(text)
    if block and _INTRODUCTION.fullmatch(text, 0, block.start()):
        return _code(block)
    text = dedent(re.sub(r"^\*\*(?=\s)", "", text)).strip()
    if not enclosed:
        first, *rest = text.split("\n")
        if _SENTENCE.fullmatch(first):
            text = text[: len(first) - 1] + without_asides(text[len(first) - 1 :])
        else:  # After code or a formula, a sentence is a remark.
            remark = next((at for at, line in enumerate(rest) if _SENTENCE.fullmatch(line)), None)
            text = "\n".join([first, *rest[:remark]])
    text = text.strip()
    text = text.removesuffix("**") if text.count("**") == 1 else text
    for _ in range(2):
        if wrapped := _WRAPPED.fullmatch(text):
            text = wrapped[wrapped.lastindex or 0].strip()
    return text or None

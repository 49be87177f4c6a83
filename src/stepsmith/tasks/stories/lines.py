"""The form of a word problem's trace. Each line asks for a quantity, and then calculates it."""

import re
from collections.abc import Iterable

from stepsmith.tasks.stories.expressions import Expression
from stepsmith.tasks.stories.working import working
from stepsmith.tasks.task import Solution, Step, worked

# Unlike the grader's, it leaves a calculation whole at "150 km per hr. = 1/50", and an aside with its question.
SENTENCE_END = re.compile(r"(?<=[\w)%][.!?])(?<!\b[MD]r\.)(?<!\bMs\.)(?<!\bMrs\.)(?<!\b[A-Z]\.)\s+(?=[A-Z$\d])")
_ASKING = re.compile(r".*,(?: then)? (?=(?:how|what|calculate|find|determine)\b)")
_NO_UNIT = frozenset(
    """
    a after altogether an and as at because before but by each every for from he her his if in is it left off on or per
    she since so than that the their them they this to was when which while with worth
    """.split()  # noqa: SIM905
)
_COUNTED = frozenset({"are", "were", "of", "will", "have"})
_PLURAL = re.compile(r".*[^s'’u]s|people|children|(?:wo)?men|feet|teeth|fish|sheep|mice|[ckm]?[mg]|ml|lb|oz|ft|mph")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def framed(question: str, steps: Iterable[Step | str], answer: str) -> Solution:
    """The steps, after what the question's last sentence asks."""
    asked = _ASKING.sub("", SENTENCE_END.split(" ".join(question.split()))[-1])
    return worked(capital(asked), steps, answer, answer)


def sought(lead: str, expression: Expression, tail: str, currency: str = "", percent: bool = False) -> str:
    """For the sentence `lead`, value, `tail`: `Ann has how many pens? 6 * 7 = 42 pens.`

    A model writes from left to right, so only words that precede a calculation can help it to choose the numbers.
    """
    tail = tail.rstrip(" .,;!")
    words = re.findall(r"[\w'’-]+|\S", tail)
    counted = tail.startswith(" ") and words[0][0].isalpha() and words[0] not in _NO_UNIT
    blank = "what percent" if percent else "how many" if counted and not currency else "how much"
    question = f"{lead}{blank}{tail.replace('/', ' per ', 1) if tail.startswith('/') else tail}?"
    unit = "%" if percent else _unit(words) if counted and not currency else ""
    return f"{capital(question)} {working(expression, currency, unit)}."


def _unit(words: list[str]) -> str:
    """The opening words, as far as a plural noun."""
    for count, word in enumerate(words[:3], 1):
        if word in _NO_UNIT or word in _COUNTED or not word[0].isalpha():
            break
        if _PLURAL.fullmatch(word):
            return "".join(f" {word}" for word in words[:count])
    return ""

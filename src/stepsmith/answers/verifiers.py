"""Users' own graders: a `grade` of the answer and the gold one, or a `verify` that sees the whole row."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stepsmith.errors import UserError
from stepsmith.reasoning import split
from stepsmith.records import Problem

_FOR_A_BALLOT = ("question", "answer", "row")
_FOR_A_SCORE = (*_FOR_A_BALLOT, "response", "reply", "gold")


@dataclass(frozen=True)
class Verifier:
    """Functions that take, by name, whichever they need of a problem and a response."""

    verify: Callable[..., Any]
    """A score from 0 to 1."""
    ballot: Callable[..., Any] | None = None
    """What answers that vote together have in common. It is shown no gold answer."""

    def __post_init__(self) -> None:
        self._wanted  # noqa: B018  A wrong signature is refused before anything is sampled.

    @cached_property
    def _wanted(self) -> tuple[list[str], list[str]]:
        ballot = _parameters("ballot", self.ballot, _FOR_A_BALLOT) if self.ballot else []
        return _parameters("verify", self.verify, _FOR_A_SCORE), ballot

    def score(self, problem: Problem, response: str, answer: str) -> float:
        more = {"response": response, "reply": split(response).reply, "gold": problem.answer}
        score = _call(self.verify, self._wanted[0], problem, answer, more)
        if not hasattr(score, "__float__") or not 0 <= float(score) <= 1:
            raise UserError(f"the verifier gave {score!r:.80} for the answer {answer!r:.80}; a score is from 0 to 1")
        return round(float(score), 9)  # Ten tenths are full marks.

    def ballot_of(self, problem: Problem, answer: str) -> str | None:
        """None for an answer that casts no vote."""
        if self.ballot is None:
            return " ".join(answer.split())
        ballot = _call(self.ballot, self._wanted[1], problem, answer, {})
        return None if ballot is None else repr(sorted(ballot, key=repr) if isinstance(ballot, set) else ballot)


Grader = Callable[[str, str], Any] | Verifier
"""A function of (the answer as the response wrote it, the gold answer), or a verifier."""


def needs_gold(grader: Grader | None) -> bool:
    """Whether a problem without a gold answer cannot be graded."""
    return not isinstance(grader, Verifier)


def score_simply(grade: Callable[[str, str], Any], answer: str, gold: str) -> float:
    """Any true value is full marks, except that a share is a score."""
    try:
        score = grade(answer, gold)
        return round(score, 9) if isinstance(score, float) and 0 < score < 1 else float(bool(score))
    except Exception as error:
        raise _failure(error, f"answer {answer[:80]!r} and gold {gold[:80]!r}") from error


def simple_grader(grade: Any) -> Grader:
    try:
        inspect.signature(grade).bind("answer", "gold")
    except TypeError:
        raise UserError(
            "`grade` must be a function of an answer and the gold answer; "
            f"one that is called `verify` may take any of {', '.join(_FOR_A_SCORE)}"
        ) from None
    simple: Grader = grade
    return simple


def _parameters(name: str, function: Any, offered: tuple[str, ...]) -> list[str]:
    if not callable(function):
        raise UserError(f"`{name}` must be a function")
    parameters = inspect.signature(function).parameters.values()
    for parameter in parameters:
        required = parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
        if required and (parameter.name not in offered or parameter.kind is parameter.POSITIONAL_ONLY):
            raise UserError(f"`{name}` asks for `{parameter.name}`, and may take any of {', '.join(offered)}, by name")
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return list(offered)
    return [parameter.name for parameter in parameters if parameter.name in offered]


def _call(function: Callable[..., Any], wanted: list[str], problem: Problem, answer: str, more: dict[str, str]) -> Any:
    row = json.loads(problem.meta)
    offered = {"question": problem.question, "answer": answer, "row": row, **more}
    try:
        return function(**{name: offered[name] for name in wanted})
    except Exception as error:
        columns = f" (`row` has {list(row)}; the column of answers is `gold`)" if isinstance(error, KeyError) else ""
        raise _failure(error, f"answer {answer[:80]!r} to {problem.question[:80]!r}{columns}") from error


def _failure(error: Exception, case: str) -> UserError:
    return UserError(f"the grader failed on {case}: {type(error).__name__}: {error}")

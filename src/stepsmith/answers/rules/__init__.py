"""Built-in rules that judge an answer whole. A problem names its rule in `meta`, with the facts that the rule needs.

A rule gives full credit or none. It reads the answer as data, in time that grows with its length.
"""

import json
from collections.abc import Callable
from typing import Any

from stepsmith.answers.rules import boards, equal, plans
from stepsmith.answers.rules.reading import cleaned
from stepsmith.answers.verifiers import Grader, Verifier
from stepsmith.records import Problem

KEY = "stepsmith.rule"
_LONGEST = 20_000

type Rule = Callable[..., bool]
"""A function of the cleaned answer, the gold one and any facts. It may raise ValueError for what it cannot read."""

RULES: dict[str, Rule] = {
    rule.__name__: rule
    for rule in (
        *(equal.string, equal.words, equal.numbers, equal.grid, equal.digits, equal.factors, equal.polynomial),
        *(equal.groups, equal.roles),
        *(boards.palindrome, boards.cryptarithm, boards.colouring, boards.countdown, boards.queens, boards.survo),
        *(plans.route, plans.sokoban, plans.buttons, plans.cube, plans.boxes, plans.traffic),
    )
}


def naming(rule: Rule, **facts: Any) -> str:
    """The `meta` of a problem that `rule` judges."""
    return json.dumps({KEY: {"name": rule.__name__, **facts}}, ensure_ascii=False)


def _verify(answer: str, gold: str, row: dict[str, Any]) -> bool:
    facts = dict(row[KEY])
    if (name := facts.pop("name", None)) not in RULES:
        raise LookupError(f"this release has no rule called {name!r}")
    try:
        return len(answer) <= _LONGEST and RULES[name](cleaned(answer), gold, **facts)
    except ValueError, ZeroDivisionError:
        return False


def _ballot(answer: str) -> str:
    return " ".join(cleaned(answer[:_LONGEST]).translate(str.maketrans(",[]'\"", " " * 5)).split())


_BY_RULE = Verifier(_verify, _ballot)


def grader_for(problem: Problem, grader: Grader | None) -> Grader | None:
    """The user's grader, or else the rule that the problem names, or else None."""
    return grader or (_BY_RULE if KEY in problem.meta and KEY in json.loads(problem.meta) else None)

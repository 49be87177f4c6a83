"""Logic."""

import re
from random import Random
from typing import Any

from stepsmith.answers.rules import equal
from stepsmith.tasks.gym.adoption import Item, adopt, relabelled, require

_OPPOSITE = {"lying": "telling-truth", "telling-truth": "lying"}


def _as_worded(statement: Any) -> object:
    """Denying that someone lies is worded as saying that they tell the truth."""
    if not isinstance(statement, tuple):
        return statement
    if statement[0] == "not" and statement[1][0] in _OPPOSITE:
        return _OPPOSITE[statement[1][0]], statement[1][1]
    return tuple(map(_as_worded, statement))


@adopt("text", n_people=[3, 4, 5, 6])
def knights_knaves(item: Item) -> object:
    """Tell who lies from what each says."""
    item.judged_by(equal.roles)
    return _as_worded(item["statements"])


@adopt("text", num_people=[3, 4, 4], num_characteristics=[2, 2, 4])
def zebra_puzzles(item: Item) -> object:
    """Work out who lives in a house from clues."""
    item.question = item.question.replace("??", "?")
    return sorted(re.findall(r"^\d+\. (.*)", item.question, re.M))


@adopt("number", terms=[2, 3, 4, 6, 8], inputs=[(2, 3), (2, 3), (2, 4), (3, 4), (3, 5)])
def circuit_logic(item: Item) -> object:
    """Find the output of a drawn logic circuit."""
    item.note("An XOR gate is on when an odd number of its inputs are on.")
    return item["expression"], sorted(item["assignments"].items())


@adopt("number", max_entities=50, task_type_weights=(1, 1, 0))
def aiw(item: Item) -> object:
    """Count a brother's sisters, or a friend's friends."""
    # One wording asks about a man whom it never introduced. The third kind, of colleagues, has wrong answers.
    require(item["task_type"] == "friends" or item.question.count(item.question.split()[0]) == 2)
    return item["task_type"], re.findall(r"\d+", item.question)


@adopt("number")
def self_reference(item: Item) -> object:
    """Count the consistent readings of statements about themselves."""
    item.note("A solution marks each statement true or false, so that every mark is right.")
    return item.question


def _fresh_experiments(generator: Any, _: Random) -> None:
    generator.config.size = 5  # The fewest that hold all three kinds.
    generator.questions = generator._generate_questions()


@adopt("text", _fresh_experiments)
def acre(item: Item) -> object:
    """Infer which objects set off a detector."""
    trials = [(things.split(", "), light) for things, light in re.findall(r"^(.*) → (on|off)$", item.question, re.M)]
    asked = item.question.partition("New test case:\n")[2].partition("\n")[0].split(", ")
    item.judged_by(equal.string)  # To the usual grader, "undetermined" declines to answer.
    item.note("The light is on exactly when at least one blicket is on the detector.")
    return relabelled([word for things, light in trials for word in (*things, light)] + asked, keep=("on", "off"))

"""Fully bracketed expressions over digits: drawing one as a tree, and reading one from its text."""

from operator import add, mul, sub
from random import Random
from typing import NamedTuple

from stepsmith.tasks.task import Unsolvable

LIMIT = 99
"""No node's value is further from zero."""
BRACKETS = ("()", "[]", "{}")
OPERATIONS = {"+": add, "-": sub, "*": mul}
DIGITS = "0123456789"


class Node(NamedTuple):
    value: int
    opener: int
    """The position of its opening bracket, counting atoms from 0."""
    closer: int


class Expression(NamedTuple):
    atoms: str
    """One character an atom, without spaces."""
    nodes: list[Node]
    """The internal nodes in post-order, so the root is last."""


class Step(NamedTuple):
    left: int
    operator: str
    right: int
    value: int


def draw_expression(rng: Random, depth: int) -> Expression:
    """A tree of at most `depth` operators from root to digit."""
    random = rng.random
    atoms: list[str] = []
    nodes: list[Node] = []

    def grow(room: int) -> int:
        if room == 0 or (room < depth and random() < 0.3):
            digit = int(random() * 10)
            atoms.append(DIGITS[digit])
            return digit
        start = len(atoms)
        pair = BRACKETS[int(random() * 3)]
        operator = "*" if (chance := random()) < 0.2 else "+" if chance < 0.6 else "-"
        atoms.append(pair[0])
        left = grow(room - 1)
        atoms.append(operator)
        value = OPERATIONS[operator](left, grow(room - 1))
        nodes.append(Node(value, start, len(atoms)))
        atoms.append(pair[1])
        return value

    while True:
        grow(depth)
        if all(-LIMIT <= node.value <= LIMIT for node in nodes):
            return Expression("".join(atoms), nodes)
        atoms.clear()
        nodes.clear()


def evaluate(atoms: str) -> list[Step]:
    """The operations of an expression, in the order in which their brackets close."""
    steps = []
    stack: list[int | str] = []
    for atom in atoms:
        if atom in ")]}":
            match stack[-4:]:
                case [str(opener), int(left), "+" | "-" | "*" as operator, int(right)] if opener + atom in BRACKETS:
                    steps.append(Step(left, operator, right, OPERATIONS[operator](left, right)))
                    stack[-4:] = [steps[-1].value]
                case _:
                    raise Unsolvable(f"a bracket of {atoms} does not close exactly one operation")
        else:
            stack.append(int(atom) if atom in DIGITS else atom)
    if len(stack) != 1 or not steps:
        raise Unsolvable(f"{atoms} is not one fully bracketed expression")
    return steps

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


class Operation(NamedTuple):
    left: int
    operator: str
    right: int
    value: int
    rest: str
    """The expression with this and all earlier values filled in, and a space between atoms."""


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


def draw_small_values(rng: Random, operations: int, most: int) -> tuple[str, int]:
    """The atoms and value of so many operations on the digits 1 to 9, whose values all lie from 1 to `most`.

    Each part is drawn again until it fits, since a whole large tree would hardly ever.
    """

    def grow(count: int) -> tuple[str, int]:
        while count:
            before = rng.randrange(count)
            (left, first), (right, second) = grow(before), grow(count - 1 - before)
            fitting = [operator for operator, apply in OPERATIONS.items() if 0 < apply(first, second) <= most]
            if fitting:
                (operator,) = rng.choices(fitting, [1 if operator == "*" else 2 for operator in fitting])
                pair = rng.choice(BRACKETS)
                return pair[0] + left + operator + right + pair[1], OPERATIONS[operator](first, second)
        digit = rng.randint(1, 9)
        return str(digit), digit

    return grow(operations)


def evaluate(atoms: str) -> list[Operation]:
    """The operations of an expression, in the order in which their brackets close."""
    steps = []
    stack: list[int | str] = []
    for place, atom in enumerate(atoms, 1):
        if atom in ")]}":
            match stack[-4:]:
                case [str(opener), int(left), "+" | "-" | "*" as operator, int(right)] if opener + atom in BRACKETS:
                    stack[-4:] = [value := OPERATIONS[operator](left, right)]
                    steps.append(Operation(left, operator, right, value, " ".join([*map(str, stack), *atoms[place:]])))
                case _:
                    raise Unsolvable(f"a bracket of {atoms} does not close exactly one operation")
        else:
            stack.append(int(atom) if atom in DIGITS else atom)
    if len(stack) != 1 or not steps:
        raise Unsolvable(f"{atoms} is not one fully bracketed expression")
    return steps

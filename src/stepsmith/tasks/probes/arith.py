"""`probe-arith`: the value, the inner nodes or the matching brackets of the first of several expressions."""

import re
from dataclasses import dataclass
from math import log2
from random import Random

from stepsmith.tasks.probes.expressions import (
    BRACKETS,
    DIGITS,
    LIMIT,
    OPERATIONS,
    Expression,
    Node,
    Step,
    draw_expression,
    evaluate,
)
from stepsmith.tasks.probes.family import Atoms, Family
from stepsmith.tasks.probes.wording import lay_out, parse, read
from stepsmith.tasks.task import Draw, Solution, Task, Unsolvable, Variations, worked

# Expressions, their greatest depth, the nodes in the first, and how many of those `subexpr` asks for.
_LEVELS = {
    2: (2, 3, range(3, 5), 1),
    3: (4, 3, range(4, 8), 1),
    4: (8, 3, range(6, 8), 2),
    5: (16, 4, range(8, 16), 4),
}
_SPACED = str.maketrans({operator: f" {operator} " for operator in OPERATIONS})
_ROUND = str.maketrans("[]{}", "()()")

_BRACKETS_RULE = "Brackets (), [] and {} all mean the same."
_INSTRUCTIONS = {
    "eval": _BRACKETS_RULE,
    "subexpr": f"{_BRACKETS_RULE} Each pair of brackets is a node. An expression's nodes are numbered "
    "from 0, in the order of their closing brackets.",
    "match": "Positions count an expression's digits, operators and brackets from 0. Spaces do not count.",
}
_QUERY = re.compile(
    r"What is the value of the first expression\?"
    r"|In the first expression, what is the (?:value of node|sum of the values of nodes)"
    r" (?P<nodes>\d{1,4}(?:(?:,| and) \d{1,4})*)\?"
    r"|In the first expression, at what position does the bracket at position (?P<opener>\d{1,4}) close\?"
)


@dataclass(frozen=True, slots=True)
class Sheet:
    expressions: list[Expression]
    task: str
    asked: list[int]
    """Indices of the first expression's nodes."""

    @property
    def identity(self) -> str:
        return self.expressions[0].atoms.translate(_ROUND)

    @property
    def _nodes(self) -> list[Node]:
        return [self.expressions[0].nodes[index] for index in self.asked]

    def text(self) -> Draw:
        nodes = self._nodes
        # Several nodes are summed, so that every answer is one number and is graded as one.
        answer = nodes[0].closer if self.task == "match" else sum(node.value for node in nodes)
        if self.task == "eval":
            query = "What is the value of the first expression?"
        elif self.task == "match":
            query = f"at what position does the bracket at position {nodes[0].opener} close?"
        elif len(nodes) == 1:
            query = f"what is the value of node {self.asked[0]}?"
        else:
            *others, last = map(str, self.asked)
            query = f"what is the sum of the values of nodes {', '.join(others)} and {last}?"
        question = lay_out(
            _INSTRUCTIONS[self.task],
            [expression.atoms.translate(_SPACED) for expression in self.expressions],
            query if self.task == "eval" else f"In the first expression, {query}",
        )
        return Draw(question, str(answer), self.identity)

    def atoms(self, seq_len: int) -> Atoms:
        nodes = self._nodes
        if self.task == "eval":
            query, answer = ["eval"], str(nodes[0].value)
            prize = len(answer) * log2(10)
        elif self.task == "match":
            query, answer = ["match", *str(nodes[0].opener)], str(nodes[0].closer)
            prize = log2(seq_len)
        else:
            query = ["sub", *"".join(f"{index}." for index in self.asked)]
            answer = ".".join(str(node.value) for node in nodes)
            prize = len(nodes) * log2(2 * LIMIT + 1)
        facts = [list(expression.atoms) for expression in self.expressions]
        values = tuple(node.value for node in self.expressions[0].nodes)
        return Atoms(self.task, facts, 0, query, list(answer), prize, values)


def _ask(rng: Random, expressions: list[Expression], most: int) -> Sheet:
    nodes = len(expressions[0].nodes)
    chance = rng.random()
    if chance < 0.2:
        return Sheet(expressions, "eval", [nodes - 1])
    if chance < 0.7:
        return Sheet(expressions, "subexpr", rng.sample(range(nodes), min(most, nodes)))
    return Sheet(expressions, "match", [rng.randrange(nodes)])


def _draw_easy(rng: Random) -> Expression:
    """Two operations on the digits 1 to 9, with no negative or large value on the way."""
    while True:
        expression = draw_expression(rng, 2)
        atoms, nodes = expression
        if len(nodes) == 2 and "0" not in atoms and all(0 < node.value <= 30 for node in nodes):
            return expression


def _draw_text(rng: Random, level: int) -> Draw:
    if level == 1:
        return Sheet([_draw_easy(rng), draw_expression(rng, 1)], "eval", [1]).text()
    count, depth, sizes, most = _LEVELS[level]
    first = draw_expression(rng, depth)
    while len(first.nodes) not in sizes:
        first = draw_expression(rng, depth)
    return _ask(rng, [first, *(draw_expression(rng, depth) for _ in range(count - 1))], most).text()


def _operand(value: int) -> str:
    return f"({value})" if value < 0 else str(value)


def _written(step: Step) -> str:
    return f"{_operand(step.left)} {step.operator} {_operand(step.right)} = {step.value}"


def _solve_nodes(shown: str, steps: list[Step], asked: list[int]) -> Solution:
    if max(asked) >= len(steps):
        raise Unsolvable(f"the first expression has no node {max(asked)}")
    lines = [f"Node {index} is {_written(step)}" for index, step in enumerate(steps[: max(asked) + 1])]
    values = [steps[index].value for index in asked]
    if len(asked) == 1:
        conclusion = f"The value of node {asked[0]} is {values[0]}."
    else:
        conclusion = f"The sum is {' + '.join(map(_operand, values))} = {sum(values)}."
    return worked(f"{shown} Work out its nodes as they close.", lines, conclusion, str(sum(values)))


def _solve_match(shown: str, atoms: str, opener: int) -> Solution:
    if opener >= len(atoms) or atoms[opener] not in "([{":
        raise Unsolvable(f"no bracket opens at position {opener}")
    lines, depth = [], 0
    for position, atom in enumerate(atoms):
        lines.append(f"Position {position} is {atom}")
        if position >= opener and atom in "()[]{}":
            depth += 1 if atom in "([{" else -1
            lines[-1] += f" and leaves {depth} open"
            if depth == 0:
                break
    plan = f"{shown} Count open brackets from position {opener} on, until none is left."
    return worked(plan, lines, f"The bracket closes at position {position}.", str(position))


def solve(question: str) -> Solution:
    statements, query = read(question)
    if not statements:
        raise Unsolvable("there is no expression")
    asked = parse(_QUERY, query)
    atoms = statements[0].replace(" ", "")
    steps = evaluate(atoms)
    shown = f"The first expression is {statements[0]}."
    if asked["opener"]:
        return _solve_match(shown, atoms, int(asked["opener"]))
    if asked["nodes"]:
        return _solve_nodes(shown, steps, [int(index) for index in re.findall(r"\d+", asked["nodes"])])
    return worked(shown, map(_written, steps), f"The value is {steps[-1].value}.", str(steps[-1].value))


FAMILY = Family(
    Task(
        "probe-arith",
        "Values and matching brackets of nested arithmetic",
        "number",
        _draw_text,
        solve,
        variations=Variations(
            (6**7 * 10**8) ** 4,
            "At least the level 3 lists of four full trees with + and - alone, which never leave the range.",
        ),
    ),
    lambda rng, pools, multiple: _ask(
        rng, [draw_expression(rng, 3) for _ in range(4 * multiple)], 4 if multiple >= 4 else 2
    ),
    symbols=(*DIGITS, *OPERATIONS, *"".join(BRACKETS), "eval", "sub", "match"),
    pools={},
)

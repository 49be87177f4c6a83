"""`probe-arith`: the value, the inner nodes or the matching brackets of the first of several expressions."""

import re
from collections.abc import Iterator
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
    Operation,
    draw_expression,
    draw_small_values,
    evaluate,
)
from stepsmith.tasks.probes.family import Atoms, Family
from stepsmith.tasks.probes.wording import lay_out, listed, parse, read
from stepsmith.tasks.task import Draw, Size, Solution, Step, Task, Unsolvable, Variations, worked

# Expressions, their greatest depth, the nodes in the first, and how many of those `subexpr` asks for.
_LEVELS = {
    2: (2, 3, range(3, 5), 1),
    3: (4, 3, range(4, 8), 1),
    4: (8, 3, range(6, 8), 2),
    5: (16, 4, range(8, 16), 4),
}
_SPACED = str.maketrans({operator: f" {operator} " for operator in OPERATIONS})
_ROUND = str.maketrans("[]{}", "()()")
_PIECE = re.compile(r"[^-+*]+[-+*]?")
_EASY_LIMIT = 30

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
        if len(nodes) == 2 and "0" not in atoms and all(0 < node.value <= _EASY_LIMIT for node in nodes):
            return expression


def _draw_text(rng: Random, level: int) -> Draw:
    if level == 1:
        return Sheet([_draw_easy(rng), draw_expression(rng, 1)], "eval", [1]).text()
    count, depth, sizes, most = _LEVELS[level]
    first = draw_expression(rng, depth)
    while len(first.nodes) not in sizes:
        first = draw_expression(rng, depth)
    return _ask(rng, [first, *(draw_expression(rng, depth) for _ in range(count - 1))], most).text()


def _draw_sized(rng: Random, size: int) -> Draw:
    atoms, value = draw_small_values(rng, size, _EASY_LIMIT)
    # `eval` asks only for the root, so no other node is needed.
    first = Expression(atoms, [Node(value, 0, len(atoms) - 1)])
    return Sheet([first, draw_expression(rng, 1)], "eval", [0]).text()


def _operand(value: int) -> str:
    return f"({value})" if value < 0 else str(value)


def _working(operations: list[Operation], *, numbered: bool) -> Iterator[Step]:
    """The expression is written out again after each operation, so the next is always at its first closing bracket."""
    for index, (left, operator, right, value, rest) in enumerate(operations):
        name = f"Node {index} is " if numbered else ""
        yield Step("work out", f"{name}{_operand(left)} {operator} {_operand(right)} = {value}")
        if index + 1 < len(operations):
            yield Step("fill in", f"That leaves {rest}")


def _solve_nodes(shown: str, operations: list[Operation], asked: list[int]) -> Solution:
    if max(asked) >= len(operations):
        raise Unsolvable(f"the first expression has no node {max(asked)}")
    steps = list(_working(operations[: max(asked) + 1], numbered=True))
    total = operations[asked[0]].value
    if len(asked) == 1:
        return worked(f"{shown} Find node {asked[0]}.", steps, f"The value of node {asked[0]} is {total}.", str(total))
    for place, index in enumerate(asked):
        value = operations[index].value
        steps.append(Step("look up", f"Node {index} has the value {value}."))
        if place:
            steps.append(Step("add", f"{_operand(total)} + {_operand(value)} = {(total := total + value)}"))
    return worked(f"{shown} Add nodes {listed(map(str, asked))}.", steps, f"The sum is {total}.", str(total))


def _counting(atoms: str, opener: int) -> Iterator[tuple[int, Step]]:
    """Each step with the position that it has reached.

    Single atoms recur too often to keep one's place by, so the expression is read in pieces that end at an operator.
    """
    depth = 0
    for piece in _PIECE.finditer(atoms):
        yield piece.start(), Step("read on", f"Next comes {' '.join(piece[0])}")
        for position, atom in enumerate(piece[0], piece.start()):
            line = f"Position {position} is {atom}"
            if position < opener or atom not in "()[]{}":
                yield position, Step("position", line)
                continue
            depth += 1 if atom in "([{" else -1
            yield position, Step("count open", f"{line} and leaves {depth} open")
            if depth == 0:
                return


def _solve_match(shown: str, atoms: str, opener: int) -> Solution:
    if opener >= len(atoms) or atoms[opener] not in "([{":
        raise Unsolvable(f"no bracket opens at position {opener}")
    (*_, closer), steps = zip(*_counting(atoms, opener), strict=True)
    plan = f"{shown} Count open brackets from position {opener} on, until none is left."
    return worked(plan, steps, f"The bracket closes at position {closer}.", str(closer))


def solve(question: str) -> Solution:
    statements, query = read(question)
    if not statements:
        raise Unsolvable("there is no expression")
    asked = parse(_QUERY, query)
    atoms = statements[0].replace(" ", "")
    operations = evaluate(atoms)
    # Tokenizers join neighbouring brackets, and a student cannot take such a token apart.
    shown = f"The first expression is {' '.join(atoms)}."
    if asked["opener"]:
        return _solve_match(shown, atoms, int(asked["opener"]))
    if asked["nodes"]:
        return _solve_nodes(shown, operations, [int(index) for index in re.findall(r"\d+", asked["nodes"])])
    value = operations[-1].value
    return worked(shown, _working(operations, numbered=False), f"The value is {value}.", str(value))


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
        sized=_draw_sized,
        size=Size("operations", range(2, 3), range(1, 33)),
    ),
    lambda rng, pools, multiple, asked: _ask(
        rng, [draw_expression(rng, 3) for _ in range(4 * multiple)], asked or (4 if multiple >= 4 else 2)
    ),
    symbols=(*DIGITS, *OPERATIONS, *"".join(BRACKETS), "eval", "sub", "match"),
    pools={},
)

"""A story's clauses as equations, and the order in which they give the answer."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from stepsmith.tasks.stories.expressions import Expression, Number, Operation, parse
from stepsmith.tasks.stories.plot import Clause, Plot, Rule

_INVERSE = {"+": "-", "-": "+", "*": "/", "/": "*"}


class Key(NamedTuple):
    """A quantity, or a number in a rule's clause."""

    name: str
    members: tuple[str, ...] = ()
    place: int = -1
    """The clause that it belongs to, or the event after which it holds."""


class Equation(NamedTuple):
    left: Key
    formula: str
    terms: Mapping[str, Sequence[Key]]
    """What each name of the formula is the sum of."""
    rule: Rule
    place: int
    """Its clause, or -1 if it goes without saying."""

    @property
    def keys(self) -> list[Key]:
        return [self.left, *(key for keys in self.terms.values() for key in keys)]

    def solved(self, unknown: Key, value_of: Callable[[Key], Number]) -> Expression:
        """The calculation that gives one of its keys from the others."""
        blank = Number(Fraction(0))

        def total(name: str) -> Expression:
            terms: list[Expression] = [blank if key == unknown else value_of(key) for key in self.terms[name]]
            return reduce(lambda left, right: Operation(left, "+", right), terms)

        def holds_blank(expression: Expression) -> bool:
            if isinstance(expression, Number):
                return expression is blank
            return holds_blank(expression.left) or holds_blank(expression.right)

        side = parse(self.formula, total)
        if unknown == self.left:
            return side
        result: Expression = value_of(self.left)
        while isinstance(side, Operation):
            left, sign, right = side
            if holds_blank(left):
                side, result = left, Operation(result, _INVERSE[sign], right)
            elif sign in "+*":
                side, result = right, Operation(result, _INVERSE[sign], left)
            else:
                side, result = right, Operation(left, sign, result)
        return result


class System(NamedTuple):
    equations: list[Equation]
    given: dict[Key, tuple[int, str]]
    """The clause and the slot that state each known number."""
    goal: Key


def system_of(plot: Plot, clauses: Sequence[Clause], group: Sequence[str]) -> System:
    """The last clause is the question. `group` has every member that the story names."""
    latest: dict[str, Key] = {}

    def key(name: str, members: Mapping[str, str]) -> Key:
        quantity = plot.quantities[name]
        if quantity.follows:
            return latest.get(name) or key(quantity.follows, members)
        return Key(name, tuple(members[slot] for slot in quantity.members))

    def equations_of(rule: Rule, members: Mapping[str, str], place: int) -> Iterator[Equation]:
        terms = {name: [Key(name, place=place)] for name in (*rule.numbers, "part")}
        for term in rule.inputs:
            name, _, of = term.partition("_")
            bindings = [{"i": m} for m in group] if of == "sum" else [{"i": members["j"]} if of else members]
            terms[term] = [key(name, binding) for binding in bindings]
        if rule.is_event:
            latest[rule.defines] = Key(rule.defines, place=place)
        lines = [(key(rule.defines, members), rule.formula.replace("members", str(len(group))))]
        for left, formula in [(terms["part"][0], rule.via[0]), *lines] if rule.via else lines:
            used = {name: terms[name] for word in formula.split() if (name := word.strip("()")) in terms}
            if all(used.values()):
                yield Equation(left, formula, used, rule, place)

    equations: list[Equation] = []
    given: dict[Key, tuple[int, str]] = {}
    for place, (about, members) in enumerate(clauses[:-1]):
        if isinstance(about, Rule):
            equations += equations_of(about, members, place)
            given |= {Key(slot, place=place): (place, slot) for slot in about.numbers}
        else:
            given[key(about, members)] = (place, "v")
    for rule in (rule for rule in plot.rules if not rule.says):
        match plot.quantities[rule.defines].members:
            case "":
                bindings: list[Mapping[str, str]] = [{}]
            case "i":
                bindings = [{"i": member} for member in group]
            case slots:
                bindings = [c.members for c in clauses if c.about == rule.defines and set(c.members) == set(slots)]
        equations += (equation for members in bindings for equation in equations_of(rule, members, -1))
    asked, members = clauses[-1]
    return System(equations, given, key(str(asked), members))


def consequences(equations: Sequence[Equation], known: Collection[Key]) -> dict[Key, Equation]:
    """All that follows, in order, by solving one equation for one unknown at a time."""
    found: dict[Key, Equation] = {}
    waiting = [(equation, Counter(equation.keys)) for equation in equations]
    while True:
        before = len(found)
        for equation, keys in waiting:
            unknown = [key for key in keys if key not in known and key not in found]
            if len(unknown) == 1 and keys[unknown[0]] == 1:
                found[unknown[0]] = equation
        if len(found) == before:
            return found


def is_consistent(equations: Sequence[Equation], found: Mapping[Key, Equation], values: dict[Key, Number]) -> bool:
    """Whether every amount that follows is positive, and every equation holds. Adds those amounts to `values`."""
    for key, equation in found.items():
        values[key] = Number(equation.solved(key, values.__getitem__).value)
        if values[key].value <= 0:
            return False
    return all(
        equation.solved(equation.left, values.__getitem__).value == values[equation.left].value
        for equation in equations
        if all(key in values for key in equation.keys) and not any(found.get(key) is equation for key in equation.keys)
    )


def route(goal: Key, found: Mapping[Key, Equation]) -> dict[Key, Equation]:
    """Those that the goal needs, each as late as it can be. It is empty if the goal does not follow."""
    steps: dict[Key, Equation] = {}

    def visit(key: Key) -> None:
        if key in found and key not in steps:
            for other in found[key].keys:
                if other != key:
                    visit(other)
            steps[key] = found[key]

    visit(goal)
    return steps

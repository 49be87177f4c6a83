"""Drawing a story: its facts, then numbers that fit them, then words."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from random import Random

from stepsmith.tasks.stories.amounts import Amount, Kind
from stepsmith.tasks.stories.equations import Equation, Key, System, consequences, is_consistent, route, system_of
from stepsmith.tasks.stories.expressions import Expression, Number, numbers_in
from stepsmith.tasks.stories.outline import Outline
from stepsmith.tasks.stories.people import NAMES
from stepsmith.tasks.stories.plot import Clause, Plot, Rule
from stepsmith.tasks.stories.telling import Fact, tell
from stepsmith.tasks.stories.working import steps_of
from stepsmith.tasks.task import Draw

_OUTLINES, _NUMBERINGS, _TRIES = 12, 3, 12
_BACKWARDS = 0.25


def draw(plots: Sequence[Plot], rng: Random, level: int) -> Draw | None:
    """A story that takes one step more than its level."""
    (plot,) = rng.choices(plots, [plot.weight for plot in plots])
    cast = rng.choice(plot.casts)
    hero, *others = rng.sample(NAMES, 7)
    for _ in range(_OUTLINES):
        outline = Outline(plot, cast["members"].split(", ") if "members" in cast else others, rng)
        if not (clauses := outline.of(rng.choice(plot.goals.split()), level + 1)):
            continue
        system = system_of(plot, clauses, outline.group)
        if len(steps := _route(system)) != level + 1:
            continue
        for _ in range(_NUMBERINGS):
            if values := _simulate(plot, clauses, system, steps, rng):
                return _told(plot, {**cast, "who": hero}, clauses, outline.group, system, values, rng)
    return None


def _route(system: System) -> dict[Key, Equation]:
    return route(system.goal, consequences(system.equations, system.given))


def _kind(plot: Plot, clause: Clause, slot: str) -> Kind:
    return clause.about.numbers[slot] if isinstance(clause.about, Rule) else plot.quantities[clause.about].amount


def _is_plain(expression: Expression, amount: Amount) -> bool:
    """Whether it goes by way of whole things, or of whole cents."""
    if isinstance(expression, Number):
        return True
    if not (_is_plain(expression.left, amount) and _is_plain(expression.right, amount) and expression.right.value):
        return False
    return expression.value > 0 and (expression.value * (100 if amount.money else 1)).denominator == 1


def _simulate(
    plot: Plot, clauses: Sequence[Clause], system: System, steps: Mapping[Key, Equation], rng: Random
) -> dict[Key, Number] | None:
    """Each step draws the numbers that it is the first to use, until its result makes sense."""

    def drawn(key: Key) -> Number:
        place, slot = system.given[key]
        return _kind(plot, clauses[place], slot).draw(rng)

    values: dict[Key, Number] = {}
    for key, equation in steps.items():
        fresh = [other for other in equation.keys if other != key and other not in values]
        amount = plot.quantities[equation.rule.defines if key.name == "part" else key.name].amount
        for _ in range(_TRIES if fresh else 1):
            values |= {other: drawn(other) for other in fresh}
            expression = equation.solved(key, values.__getitem__)
            if _is_plain(expression, amount) and amount.admits(expression.value):
                values[key] = Number(expression.value)
                break
        else:
            return None
    values |= {key: drawn(key) for key in system.given if key not in values}
    sensible = is_consistent(system.equations, consequences(system.equations, system.given), values)
    return values if sensible and values[system.goal].value.denominator == 1 else None


def _may_be_asked(plot: Plot, clauses: Sequence[Clause], place: int) -> bool:
    """Whether a reader would still know, without this stated quantity, that it has a part in the result."""
    name, members = clauses[place]
    others = [*clauses[:place], *clauses[place + 1 :]]
    if members:
        listed = "{all}" in plot.quantities[str(clauses[-1].about)].says
        return listed or any(members["i"] in other.members.values() for other in others)
    changed = {other.about.defines for other in others if isinstance(other.about, Rule)}
    later = [other for other, quantity in plot.quantities.items() if quantity.follows == name]
    # A goal's question does not say that it means the time before any events.
    return not later or (changed.issuperset(later) and name not in plot.goals.split())


def _told(
    plot: Plot,
    words: Mapping[str, str],
    clauses: list[Clause],
    group: Sequence[str],
    system: System,
    values: Mapping[Key, Number],
    rng: Random,
) -> Draw:
    numbers: list[dict[str, Number]] = [{} for _ in clauses]
    for key, (place, slot) in system.given.items():
        numbers[place][slot] = values[key]
    steps, answer = _route(system), values[system.goal]
    used = {key for equation in steps.values() for key in equation.keys}
    stated = [place for key, (place, slot) in system.given.items() if slot == "v" and key in used]
    stated = [place for place in stated if _may_be_asked(plot, clauses, place)]
    if stated and rng.random() < _BACKWARDS:
        # The result is stated, and one of the numbers that led to it is asked for.
        hidden = rng.choice(stated)
        turned = [*clauses[:hidden], *clauses[hidden + 1 :], clauses[hidden]]
        if len(_route(system_of(plot, turned, group))) == len(steps) and numbers[hidden]["v"].value.denominator == 1:
            numbers[-1]["v"], answer = answer, numbers[hidden]["v"]
            clauses, numbers = turned, [*numbers[:hidden], *numbers[hidden + 1 :], {}]
    facts = [
        Fact(clause, {slot: _kind(plot, clause, slot).word(number, rng) for slot, number in own.items()})
        for clause, own in zip(clauses, numbers, strict=True)
    ]
    return Draw(tell(plot, words, facts, group, rng), str(answer), _instance(system_of(plot, clauses, group), numbers))


def _instance(system: System, numbers: Sequence[Mapping[str, Number]]) -> str:
    """Stories that calculate with the same numbers are one instance, whatever they are about."""
    values = {key: numbers[place][slot] for key, (place, slot) in system.given.items()}
    seen: set[Fraction] = set()
    for key, equation in _route(system).items():
        expression = equation.solved(key, values.__getitem__)
        values[key] = Number(expression.value)
        seen.update(number.value for step in steps_of(expression) for number in numbers_in(step))
    return " ".join(map(str, [*sorted(seen), "?", values[system.goal]]))

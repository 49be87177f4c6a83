"""Choosing a story's facts, from its question backwards."""

from collections.abc import Mapping, Sequence
from random import Random

from stepsmith.tasks.stories.plot import Clause, Plot, Rule

_REVERSED, _SPARE, _SHUFFLED = 0.3, 0.1, 0.4
_MOST_EVENTS = 4


class _NobodyLeft(Exception):
    """The story needs more members than its cast has."""


class Outline:
    def __init__(self, plot: Plot, members: Sequence[str], rng: Random) -> None:
        self.group: list[str] = []
        """The members that it names."""
        self._plot, self._rng = plot, rng
        # Days and months keep their order.
        self._unused = list(members) if plot.in_turn else rng.sample(members, len(members))
        self._clauses: list[Clause] = []
        self._settled: list[tuple[str, str]] = []

    def of(self, goal: str, steps: int) -> list[Clause] | None:
        """Facts from which `goal` follows in about so many steps, and then the question."""
        plot, rng, clauses = self._plot, self._rng, self._clauses
        try:
            members = {slot: self._newcomer() for slot in plot.quantities[goal].members}
            self._settle(goal, members, steps)
            compared = [name for name, member in self._settled if member and plot.quantities[name].members == "i"]
            if compared and rng.random() < _SPARE:
                clauses.insert(rng.randrange(len(clauses)), Clause(compared[0], {"i": self._newcomer()}))
        except _NobodyLeft:
            return None
        if plot.any_order and rng.random() < _SHUFFLED:
            clauses = clauses[::-1] if rng.random() < 0.7 else rng.sample(clauses, len(clauses))
        return [*clauses, Clause(goal, members)]

    def _newcomer(self) -> str:
        if not self._unused:
            raise _NobodyLeft
        self.group.append(self._unused.pop(0))
        return self.group[-1]

    def _settle(self, name: str, members: Mapping[str, str], steps: int) -> int:
        """State a quantity, or what it follows from. Gives the steps that this takes."""
        quantity, rules = self._plot.quantities[name], self._plot.rules_for[name]
        members = {slot: members[slot] for slot in quantity.members}
        if (entry := (name, "".join(members.values()))) in self._settled:
            return 0
        if quantity.follows:
            taken = self._events(name, steps)
        elif rules and (steps > 0 or "{all}" in quantity.says):
            taken = self._apply(self._rng.choices(rules, [rule.weight for rule in rules])[0], members, steps)
        else:
            self._clauses.append(Clause(name, members))
            taken = 0
        self._settled.append(entry)
        return taken

    def _events(self, name: str, steps: int) -> int:
        events, rules = [], list(self._plot.rules_for[name])
        for _ in range(self._rng.randint(min(1, steps), min(steps, _MOST_EVENTS, len(rules))) if steps > 0 else 0):
            events += self._rng.choices(rules, [rule.weight for rule in rules])
            rules.remove(events[-1])
        spare = steps - sum(2 if event.via else 1 for event in events)
        taken = self._settle(self._plot.quantities[name].follows, {}, self._rng.randint(0, max(spare, 0)))
        spare -= taken
        for event in events:
            own = 2 if event.via else 1
            took = self._apply(event, {}, own + spare)
            taken, spare = taken + took, spare + own - took
        return taken

    def _apply(self, rule: Rule, members: dict[str, str], steps: int) -> int:
        rng, needs = self._rng, []
        for term in rule.inputs:
            name, _, of = term.partition("_")
            if of == "sum":
                wanted = max(len(self.group), rng.choice((2, 2, 3, 3, 4) if steps > 2 else (2, 2, 3)))
                while len(self.group) < wanted:
                    self._newcomer()
                needs += [(name, {"i": member}) for member in self.group]
            elif of and "j" not in members:
                known = [member for other, member in self._settled if other == name]
                members = {**members, "j": rng.choice(known[-2:]) if known else self._newcomer()}
                needs.append((name, {"i": members["j"]}))
            elif term != rule.defines:
                if self._plot.quantities[name].members and "i" not in members:
                    members = {**members, "i": self._newcomer()}
                needs.append((name, {"i": members["j"]} if of else members))
        taken = 2 if rule.via else 1
        for place, (name, own) in enumerate(needs):
            left = max(steps - taken, 0)
            later = sum(bool(self._plot.rules_for[other]) for other, _ in needs[place + 1 :])
            taken += self._settle(name, own, min(rng.randint(0, left), rng.randint(0, left) + 1) if later else left)
        if rule.says:
            compares = f"{rule.defines}_j" in rule.inputs and not rule.via and not self._plot.in_turn
            if compares and rng.random() < _REVERSED:
                members = {"i": members["j"], "j": members["i"]}
            self._clauses.append(Clause(rule, members))
        return taken

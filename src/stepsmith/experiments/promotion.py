"""The rule by which a challenger becomes champion."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from stepsmith.evaluation.comparison import finding, gain, points
from stepsmith.evaluation.results import Score


@dataclass(frozen=True)
class Decision:
    promoted: bool
    reason: str


def _worsened(champion: Sequence[Score], challenger: Sequence[Score]) -> list[str]:
    """A gain at one level can hide a task's collapse at another, so its levels are checked too."""
    groups: dict[str, list[tuple[Score, Score]]] = {}
    for old, new in zip(champion, challenger, strict=True):
        for name in (old["task"], f"{old['task']} level {old['level']}"):
            groups.setdefault(name, []).append((old, new))
    changes = {name: gain(*zip(*pairs, strict=True)) for name, pairs in groups.items()}
    return [
        f"{name} clearly worsened, by {points(change)} points"
        for name, change in changes.items()
        if change and finding(change) == "worse"
    ]


def decide(champion: Sequence[Score], challenger: Sequence[Score], used: Collection[str] = ()) -> Decision:
    """Promote on a significant paired gain, unless a task has clearly worsened.

    The scores are of the same problems, in the same order. Those whose ids are in `used` have guided an earlier
    choice: they can still show a loss, but a gain on them could be the luck of trying again.
    """
    if fallen := _worsened(champion, challenger):
        return Decision(False, f"Refused: {fallen[0]}.")
    before, after = ([s for s in scores if s["problem_id"] not in used] for scores in (champion, challenger))
    if not (change := gain(before, after)):
        return Decision(False, "Refused: other runs have used every one of these validation problems; add new ones.")
    ran = sum(None not in (old["correct"], new["correct"]) for old, new in zip(before, after, strict=True))
    found = f"{points(change)} points on {ran:,} fresh validation problems (p = {change['p_value']:.2g})"
    if finding(change) == "better":
        return Decision(True, f"Promoted: {found}, and no task has clearly worsened.")
    return Decision(False, f"Refused: {found} is no significant gain.")

"""Reading the records that reinforcement learning keeps of its steps."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

Level = tuple[str, int]
"""A task, with one of its levels."""

Records = Sequence[Mapping[str, Any]]

_MOSTLY = 0.5


def groups_drawn(history: Records) -> Counter[Level]:
    drawn: Counter[Level] = Counter()
    for record in history:
        drawn.update({(entry["task"], entry["level"]): entry["groups"] for entry in record["levels"]})
    return drawn


def levels_practised(history: Records) -> set[Level]:
    return set(groups_drawn(history))


def as_metrics(history: Records, after: int) -> list[dict[str, Any]]:
    """The records' numbers under names of their own, in steps that follow `after` steps on traces."""
    return [
        {f"rl.{name}": value for name, value in record.items() if name != "step" and isinstance(value, int | float)}
        | {"step": after + record["step"]}
        for record in history
    ]


def stall(history: Records, patience: int) -> str | None:
    """Why no group has been mixed for `patience` steps, and what to try. None if one has."""
    recent = history[-patience:]
    if len(recent) < patience or any(record["mixed"] for record in recent):
        return None
    reward, cut_off = (fmean(record[name] for record in recent) for name in ("reward", "cut_off"))
    if reward == 1:
        cause = "Every sample was right. To go on, add harder levels or tasks"
    elif reward:
        cause = (
            f"Each problem's samples all earned the same, {reward:.0%} on average. "
            "Try a higher rl.temperature, more rl.samples, or levels between those solved and those not"
        )
    elif cut_off >= _MOSTLY:
        cause = f"No sample earned anything, and {cut_off:.0%} were cut off. Raise rl.max_tokens"
    else:
        cause = (
            "No sample earned anything. Rewards sharpen what a model sometimes does already: "
            "train on traces first, add an easier level, or raise rl.samples"
        )
    return f"Learning from rewards stopped at step {len(history):,}, after {patience} without a mixed group. {cause}."

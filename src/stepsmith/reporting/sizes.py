"""Which sizes of a task a student has met, so that a larger one can be called transfer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from stepsmith.training.lineage import Lineage


class Part(NamedTuple):
    """Training problems of one level or size."""

    task: str
    level: int
    size: int | None


@dataclass(frozen=True)
class Sizes:
    counts: str
    trained: list[int]
    """In rising order."""
    certain: bool
    """False if it also learnt problems whose size nothing records: of a higher level, or in an earlier run."""

    def is_beyond(self, size: int) -> bool | None:
        """Whether `size` is larger than any trained on. None if that is unknown, or the task was not trained on."""
        if self.trained and size <= self.trained[-1]:
            return False
        return True if self.trained and self.certain else None

    def scope(self, size: int) -> str:
        if size in self.trained:
            return "trained size"
        if not self.certain:
            return "perhaps trained"
        return "beyond training" if self.is_beyond(size) else "untrained size" if self.trained else "untrained task"


def sizes_of(
    task: str, facts: Mapping[str, Any], learnt: Iterable[Part], entries: Mapping[str, Any], lineage: Lineage
) -> Sizes:
    """`facts` are the task's in sizes.json, and `entries` the `tasks` of params, of which several may draw from it."""

    def source(name: str) -> str:
        entry = entries.get(name, {})
        return entry.get("code") or entry.get("generator") or name

    own = [part for part in learnt if source(part.task) == source(task)]
    first = [part for part in own if part.level == facts["level"]]
    trained = {size for part in first for size in ([part.size] if part.size else facts["usual"])}
    inherited = any(e["tasks"] is None or source(task) in map(source, e["tasks"]) for e in lineage)
    return Sizes(facts["counts"], sorted(trained), len(first) == len(own) and not inherited)

"""What a model could score without reasoning. A score means little unless it beats these."""

from collections import Counter
from collections.abc import Sequence

from stepsmith.records import Problem
from stepsmith.tasks.puzzles.frames import frames_shown


def shortcut_baselines(problems: Sequence[Problem]) -> dict[str, float]:
    """The accuracy of each shortcut that applies, with its best choice for these very problems."""
    if not problems:
        return {}
    hits = {"commonest answer": max(Counter(problem.answer for problem in problems).values())}
    shown = [(frames_shown(p.question), p.answer) for p in problems if p.kind == "grid"]
    if any(frames for frames, _ in shown):
        # A fixed choice of frame may count from the first or from the last.
        copies = Counter(
            place for frames, answer in shown for place in range(-len(frames), len(frames)) if frames[place] == answer
        )
        hits["copying a frame shown"] = max(copies.values(), default=0)
    return {name: right / len(problems) for name, right in hits.items()}

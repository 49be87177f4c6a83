"""The base with worked examples in its prompt: what could have been had without training."""

from collections import Counter
from collections.abc import Sequence

from stepsmith.evaluation.settings import EvaluatedModel
from stepsmith.records import Problem


def fit_to_examples(
    model: EvaluatedModel, problems: Sequence[Problem], examples: Sequence[Problem]
) -> tuple[EvaluatedModel, list[Problem]]:
    """The model with no more shots than each task can show, and the problems of the tasks that have any."""
    counts = Counter(example.task for example in examples)
    asked = [problem for problem in problems if counts[problem.task]]
    return model.model_copy(update={"shots": min([model.shots, *(counts[p.task] for p in asked)])}), asked

"""What the traces decide about the student: whether its template must let it think, and how long it may answer."""

from collections.abc import Sequence
from math import ceil
from typing import Self

from stepsmith.evaluation.settings import TOKEN_LIMIT, EvaluatedModel
from stepsmith.models.rendering import Renderer
from stepsmith.models.settings import PromptedModel
from stepsmith.pipeline.opening import open_renderer
from stepsmith.settings import Section
from stepsmith.workspace import Workspace

# A base model that thinks would otherwise be cut off before any answer, and so flatter its student.
_LEAST_TO_THINK = 4096
# How many of the longest traces are tokenized to find the limit.
LONGEST_MEASURED = 64


class Fit(Section):
    """`clean` writes it. It changes far less often than the traces, and so seldom has the base scored again."""

    template_options: dict[str, bool] = {}
    max_tokens: int = TOKEN_LIMIT

    @classmethod
    def read(cls, workspace: Workspace) -> Self:
        return cls.model_validate_json(workspace.fit.read_bytes()) if workspace.fit.is_file() else cls()

    @classmethod
    def switched(cls, student: PromptedModel, thinks: bool) -> Self:
        """With the template's switches that the student needs if its traces think, and the least token limit."""
        return cls(template_options=open_renderer(student).thinking_options() if thinks else {})

    def student[Model: PromptedModel](self, model: Model) -> Model:
        return model.model_copy(update={"template_options": {**self.template_options, **model.template_options}})

    def scored(self, name: str, model: EvaluatedModel, follows: Sequence[str]) -> EvaluatedModel:
        """An evaluated model's settings. Those in `follows` were given no token limit."""
        model = self.student(model) if name in ("base", "student") else model
        limit = max(model.max_tokens, self.max_tokens) if name in follows else model.max_tokens
        return model.model_copy(update={"max_tokens": limit})


def token_limit(renderer: Renderer, texts: Sequence[str]) -> int:
    """Room for a reply as long as the longest of `texts`."""
    longest = max(map(len, renderer.response_ids(texts)), default=1)
    thinks = renderer.form.thinks and renderer.form.around_reasoning
    return max(TOKEN_LIMIT * ceil(longest / TOKEN_LIMIT), _LEAST_TO_THINK if thinks else 0)

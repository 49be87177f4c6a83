"""What the traces decide about the student: whether its template must let it think, and how long it may answer."""

from collections.abc import Sequence
from functools import cached_property
from math import ceil
from typing import Self

from stepsmith.evaluation.settings import TOKEN_LIMIT, EvaluatedModel
from stepsmith.models.rendering import Renderer, conversation
from stepsmith.models.settings import PromptedModel
from stepsmith.reasoning import split
from stepsmith.records import Problem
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
    sized_tokens: int = 0
    """Room for the solutions of held-out problems of a chosen size. Only evaluation goes by it."""

    @classmethod
    def read(cls, workspace: Workspace) -> Self:
        return cls.model_validate_json(workspace.fit.read_bytes()) if workspace.fit.is_file() else cls()

    def student[Model: PromptedModel](self, model: Model) -> Model:
        return model.model_copy(update={"template_options": {**self.template_options, **model.template_options}})

    def scored(self, name: str, model: EvaluatedModel, follows: Sequence[str]) -> EvaluatedModel:
        """An evaluated model's settings. Those in `follows` were given no token limit."""
        model = self.student(model) if name in ("base", "student") else model
        limit = max(model.max_tokens, self.max_tokens, self.sized_tokens) if name in follows else model.max_tokens
        return model.model_copy(update={"max_tokens": limit})


class StudentTokens:
    """Texts as the student would train on them. Its tokenizer is loaded once, and only if it is needed."""

    def __init__(self, student: PromptedModel, reasoning: bool) -> None:
        self.student, self._reasoning = student, reasoning

    @cached_property
    def renderer(self) -> Renderer:
        from stepsmith.models.tokenizer import load_renderer  # Takes seconds to import.

        return load_renderer(self.student)

    def let_think(self) -> Fit:
        """Turn on the template's switches that traces with reasoning need. The fit has the least token limit."""
        fit = Fit(template_options=self.renderer.thinking_options())
        self.student = fit.student(self.student)
        self.renderer = Renderer(self.renderer.tokenizer, self.student.template, self.student.template_options)
        return fit

    def count(self, problems: Sequence[Problem], texts: Sequence[str]) -> list[int]:
        """The tokens of each problem with its trace."""
        if self.student.endpoint or not texts:  # An endpoint has no tokenizer here, and is never trained.
            return [0] * len(texts)
        asked = [conversation(problem, self.student.instruction, self.student.system) for problem in problems]
        return self.renderer.row_tokens(asked, texts if self._reasoning else [split(text).reply for text in texts])

    def limit(self, texts: Sequence[str]) -> int:
        """Room for a reply as long as the longest of `texts`."""
        longest = max(map(len, self.renderer.response_ids(texts)), default=1)
        thinks = self.renderer.form.thinks and self.renderer.form.around_reasoning
        return max(TOKEN_LIMIT * ceil(longest / TOKEN_LIMIT), _LEAST_TO_THINK if thinks else 0)

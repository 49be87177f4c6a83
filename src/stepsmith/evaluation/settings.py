"""The `evaluate` section of params.yaml."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from stepsmith.models.settings import ROOM_TO_THINK, PromptedModel
from stepsmith.models.sources import trained_format
from stepsmith.settings import Section

BEFORE_RL = "before_rl"
"""The name of the student as traces left it."""
TOKEN_LIMIT = 512
WITH_EXAMPLES = "base-with-examples"


class Decoding(Section):
    votes: PositiveInt = 8
    """Samples in each problem's majority vote. At temperature 0 there is one."""
    temperature: NonNegativeFloat = 0.6
    """0 is greedy."""
    top_p: float = Field(default=1.0, gt=0, le=1)
    """Draw from the likeliest tokens that together have this probability."""
    shots: NonNegativeInt = 0
    """Worked examples from the training split to show."""
    stop: bool = True
    """End a sample after its first complete answer."""
    all_votes: bool = False
    """Draw every sample even once the vote is decided, which gives pass@k."""


class EvaluatedModel(PromptedModel, Decoding):
    """A model, with how it is prompted and sampled."""

    max_tokens: PositiveInt = TOKEN_LIMIT
    """The most tokens in a sample. A reasoning model, or a student of long traces, gets more unless this is given."""

    @property
    def samples(self) -> int:
        return self.votes if self.temperature else 1

    def with_own_needs(self) -> Self:
        """With the room and the template's switches that this model was trained with, or that its name calls for."""
        trained = {} if self.endpoint else trained_format(self.model)
        needs = {"template_options": {**trained.get("template_options", {}), **self.template_options}}
        if "max_tokens" not in self.model_fields_set:
            needs["max_tokens"] = trained.get("max_tokens", ROOM_TO_THINK if self.thinks_by_name() else TOKEN_LIMIT)
        return self.model_copy(update=needs)


class WithExamples(Section):
    shots: PositiveInt = 3
    """Worked examples to show, or as many as every task that has any can give."""
    votes: PositiveInt = 1
    """Samples in its vote. A single one is greedy, unless the base is a reasoning model."""


class EvaluateSettings(Decoding):
    max_tokens: PositiveInt | None = None
    """The most tokens in a sample: room for the longest kept trace, and at least 512, or 4,096 if the base thinks."""
    split: Literal["validation", "test"] = "test"
    """The problems to score on. Choose among settings on `validation`, so that `test` stays unbiased."""
    references: dict[str, EvaluatedModel] = {}
    """Models to score beside the base. Decoding settings that one leaves out are this section's."""
    base: bool = True
    """Score the untrained student too. Without it, `baseline` must name one of `references`."""
    baseline: str = "base"
    """The model that the student's gain is measured from: `base`, or one of `references`."""
    with_examples: WithExamples | None = WithExamples()
    """When a student is trained, also score the base with worked examples in its prompt. null switches it off."""

    def base_with_examples(self, base: EvaluatedModel) -> EvaluatedModel | None:
        """None if it is not asked for, or the base is shown that many examples anyway."""
        if not (self.base and (asked := self.with_examples)) or asked.shots <= self.shots:
            return None
        # Reasoning models fall into loops when they are greedy.
        greedy = asked.votes == 1 and not base.thinks_by_name()
        return base.model_copy(update=asked.model_dump() | {"temperature": 0.0 if greedy else base.temperature})

    def evaluated(self, model: PromptedModel) -> EvaluatedModel:
        shared = self.model_dump(include={*Decoding.model_fields, "max_tokens"}, exclude_none=True)
        return EvaluatedModel.model_validate(shared | model.model_dump(exclude_unset=True))

"""The `evaluate` section of params.yaml."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from stepsmith.models.settings import PromptedModel
from stepsmith.settings import Section


class Decoding(Section):
    votes: PositiveInt = 8
    """Samples in each problem's majority vote. At temperature 0 there is one."""
    temperature: NonNegativeFloat = 0.6
    """0 is greedy."""
    top_p: float = Field(default=1.0, gt=0, le=1)
    """Draw from the likeliest tokens that together have this probability."""
    max_tokens: PositiveInt = 512
    """The most tokens in a sample."""
    shots: NonNegativeInt = 0
    """Worked examples from the training split to show."""
    stop: bool = True
    """End a sample after its first complete answer."""
    all_votes: bool = False
    """Draw every sample even once the vote is decided, which gives pass@k."""


class Contestant(PromptedModel, Decoding):
    """A model, with how it is prompted and sampled."""

    @property
    def samples(self) -> int:
        return self.votes if self.temperature else 1


class EvaluateSettings(Decoding):
    split: Literal["validation", "test"] = "test"
    """The problems to score on. Choose among settings on `validation`, so that `test` stays unbiased."""
    references: dict[str, Contestant] = {}
    """Models to score beside the base. Decoding settings that one leaves out are this section's."""
    base: bool = True
    """Score the untrained student too. Without it, `baseline` must name one of `references`."""
    baseline: str = "base"
    """The model that the student's gain is measured from: `base`, or one of `references`."""

    def contestant(self, model: PromptedModel) -> Contestant:
        shared = self.model_dump(include=set(Decoding.model_fields))
        return Contestant.model_validate(shared | model.model_dump(exclude_unset=True))

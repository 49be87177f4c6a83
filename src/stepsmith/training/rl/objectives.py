"""What each sampled token is worth: the losses of `grpo` and `distill`. This needs only torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import torch
from torch import Tensor

from stepsmith.models.packing import Pack, Row
from stepsmith.training.rl.settings import RlSettings


@dataclass(eq=False)
class Rollout:
    prompt: Sequence[int]
    tokens: list[int]
    """The very ids that were sampled, with the end token if there was one."""
    reward: float = 0.0
    cut_off: bool = False
    surprise: float = 0.0
    """Its negative log-likelihood, as it was sampled."""
    anchor: Sequence[float] = ()
    """Each token's log-likelihood for the teacher or, where there is a KL term, for the starting weights."""

    @property
    def row(self) -> Row:
        return self.prompt, self.tokens


Group = list[Rollout]
"""The samples of one problem."""


def is_mixed(group: Group) -> bool:
    return len({rollout.reward for rollout in group}) > 1


class PolicyLoss:
    """One step's loss, for `Engine.step`. It is a mean over all sampled tokens, also those that it need not compute."""

    def __init__(self, groups: Sequence[Group], settings: RlSettings) -> None:
        self._settings, self.temperature = settings, settings.temperature
        self.tokens = sum(len(rollout.tokens) for group in groups for rollout in group)
        taught = [group for group in groups if is_mixed(group) or settings.objective == "distill" or settings.kl]
        self._rollouts: list[Rollout] = []
        self._weights: list[tuple[float, int]] = []
        """Each one's advantage, and the number of its group's samples that are the same."""
        for group in taught:
            mean, alike = fmean(rollout.reward for rollout in group), dict[object, list[Rollout]]()
            for rollout in group:
                alike.setdefault((rollout.reward, *rollout.tokens), []).append(rollout)
            self._rollouts += [copies[0] for copies in alike.values()]
            self._weights += [(copies[0].reward - mean, len(copies)) for copies in alike.values()]
        self.rows = [rollout.row for rollout in self._rollouts]
        self._first: dict[tuple[int, int], Tensor] = {}

    def losses(self, pack: Pack, at: slice, logprobs: Tensor) -> Tensor:
        settings = self._settings
        # The weights that sampled are those of the first update, and every update divides its rows alike.
        sampled = self._first.setdefault((pack.rows[0], at.start), logprobs.detach())
        anchor = logprobs.new_tensor([value for row in pack.rows for value in self._rollouts[row].anchor][at])
        each = [self._weights[row] for row in pack.rows for _ in self._rollouts[row].tokens]
        advantages, copies = logprobs.new_tensor(each[at]).T
        if settings.objective == "distill":
            advantages = anchor - sampled
        ratios = (logprobs - sampled).exp()
        gains = ratios * advantages
        if settings.clip:
            gains = torch.min(gains, ratios.clamp(1 - settings.clip, 1 + settings.clip) * advantages)
        if not settings.kl:
            return -gains * copies
        # An estimate of the divergence that is never negative. With the ratio, its gradient is unbiased too.
        gap = anchor - logprobs
        return (settings.kl * ratios * (gap.exp() - gap - 1) - gains) * copies

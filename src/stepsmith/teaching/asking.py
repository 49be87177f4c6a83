"""One model teacher's requests, in the manner that fits it: a reasoning model is asked differently."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import chain
from typing import Self

from stepsmith.answers.stopping import may_stop
from stepsmith.answers.verifiers import Grader
from stepsmith.hashing import digest
from stepsmith.models.inference.endpoints.purchases import Order
from stepsmith.models.inference.sampling import REFUSED, Backlog, Completion, Request
from stepsmith.models.inference.serving import Services
from stepsmith.reasoning import combine
from stepsmith.records import Problem
from stepsmith.teaching.prompts import requests_for, with_steps
from stepsmith.teaching.settings import Manner, ModelTeacher

_AUDITION_PROBLEMS = 4


def _reasons(done: Completion) -> bool:
    return bool(done.reasoning_tokens or combine(done.reasoning, done.text).reasoning)


def _ran_out(request: Request, done: Completion) -> bool:
    """A reply that was ended at its first answer may have run out of tokens too, while it was still thinking."""
    return done.finish_reason == "length" or done.tokens >= request.max_tokens


class Asker:
    def __init__(
        self,
        name: str,
        teacher: ModelTeacher,
        examples: Sequence[Problem],
        seed: int,
        services: Services,
        graders: Mapping[str, Grader],
    ) -> None:
        self.name, self.teacher, self.sampler = name, teacher, services.sampler(teacher)
        self._examples, self._shown, self._seed, self._cache = examples, with_steps(examples), seed, services.cache
        self._graders = graders
        self._key = digest("reasons", self.sampler.identity)
        self.thinks: bool | None
        """None until an endpoint's replies have shown it."""
        if teacher.reasoning != "auto":
            self.thinks = teacher.reasoning
        elif teacher.endpoint:
            self.thinks = teacher.thinks_by_name() or self._cache.get(self._key)
        else:
            self.thinks = teacher.thinks_by_name() or services.local(teacher).renderer.form.thinks

    @property
    def manner(self) -> Manner:
        return self.teacher.manner(bool(self.thinks))

    def if_it_reasons(self) -> Self:
        reasoning = copy(self)
        reasoning.thinks = True
        return reasoning

    def requests(self, problem: Problem) -> Iterator[Request]:
        """The problem's samples. One that is cached as it would be asked with no fitting at all is not bought again."""
        plain = self.teacher.manner(False)
        wanted = self._asked(problem, self.manner, self._shown)
        if self.manner == plain and len(self._shown) == len(self._examples):
            yield from wanted
            return
        for request, unfitted in zip(wanted, self._asked(problem, plain, self._examples), strict=True):
            bought = None if self.sampler.stored(request) else self.sampler.stored(unfitted)
            outgrown = bought and _ran_out(unfitted, bought) and request.max_tokens > unfitted.max_tokens
            yield unfitted if bought and not outgrown else request

    def audition(self, problems: Sequence[Problem], *, send: bool = True) -> None:
        """Tell from its first replies whether the teacher reasons. The finding is stored with its responses.

        Without `send`, only replies that are cached can tell.
        """
        if self._cache.get(self._key):  # Another teacher of this run is the same model.
            self.thinks = True
            return
        first = {problem.id: problem for problem in problems[:_AUDITION_PROBLEMS]}
        requests = [next(self.requests(problem)) for problem in first.values()]
        fresh = not all(map(self.sampler.stored, requests))
        if fresh and not send:
            return
        replies = [pair for pair in self.sampler.sample(Backlog(requests).pull) if pair[1].finish_reason != REFUSED]
        self.thinks = any(_reasons(done) for _, done in replies)
        cut_off = sorted(request.problem_id for request, done in replies if _ran_out(request, done))
        # Where the server's template opens the think block, only its closing tag shows it, and that needs room.
        if fresh and not (self.thinks or self.teacher.max_tokens) and 2 * len(cut_off) >= len(replies) > 0:
            roomy = next(self._asked(first[cut_off[0]], self.teacher.manner(True), self._shown))
            self.thinks = any(_reasons(done) for _, done in self.sampler.sample(Backlog([roomy]).pull))
        if self.thinks:
            self._cache.put(self._key, True)
            print(f"{self.name} is a reasoning model, and gets {self.manner.max_tokens:,} tokens.", file=sys.stderr)

    def _asked(self, problem: Problem, manner: Manner, examples: Sequence[Problem]) -> Iterator[Request]:
        manner = manner._replace(stop=manner.stop and may_stop(problem, self._graders.get(problem.task)))
        return requests_for(problem, self.name, self.teacher, manner, examples, self._seed)


def orders(askers: Iterable[tuple[Asker, Sequence[Problem]]]) -> list[Order]:
    """All that may be asked of those teachers that are behind an endpoint."""
    return [
        Order(f"teachers.{a.name}", "teach", a.teacher, a.sampler, chain.from_iterable(map(a.requests, problems)))
        for a, problems in askers
        if a.teacher.endpoint
    ]

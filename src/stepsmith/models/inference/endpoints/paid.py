"""An endpoint behind the cache. Replies are stored whole, so how an answer is read has no part in what is paid for."""

from collections.abc import Iterator
from dataclasses import replace

from stepsmith.answers.stopping import answer_end
from stepsmith.models.inference.cache import CachedSampler, request_key
from stepsmith.models.inference.sampling import REFUSED, Completion, Pull, Request, Stop
from stepsmith.records import KINDS


class PaidSampler(CachedSampler):
    def key(self, request: Request) -> str:
        """Replies that were stored already ended at their answer have its kind in their key."""
        whole = request_key(self.identity, replace(request, stop=None))
        if not request.stop or self._cache.has(whole):
            return whole
        stops = [request.stop, *(Stop(kind, request.stop.choices) for kind in KINDS if kind != request.stop.kind)]
        ended = (request_key(self.identity, replace(request, stop=stop)) for stop in stops)
        return next(filter(self._cache.has, ended), whole)

    def sample(self, pull: Pull) -> Iterator[tuple[Request, Completion]]:
        return ((request, _stopped(request, done)) for request, done in super().sample(pull))


def _stopped(request: Request, done: Completion) -> Completion:
    """The text that a local sampler would have stopped at. Token counts stay as they were billed."""
    if not request.stop or done.finish_reason == REFUSED:
        return done
    end = answer_end(done.text, request.stop.kind, request.stop.choices)
    return done if end is None else replace(done, text=done.text[:end], finish_reason="stop")

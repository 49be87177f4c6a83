"""Which weights stood behind a served name when it was evaluated, so that new ones never get the old ones' answers."""

import sys
from collections.abc import Callable
from typing import NamedTuple

from stepsmith.errors import UserError
from stepsmith.hashing import digest, seed_of
from stepsmith.models.inference.cache import ResponseCache
from stepsmith.models.inference.endpoints.protocol import Listed
from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.models.settings import ModelSettings


class _Latest(NamedTuple):
    """The last evaluation of a served name."""

    edition: int
    mark: str
    finished: bool


class Editions:
    """An edition stands for one set of weights behind a name, and is part of the key of an evaluation's responses.

    Where the weights can be named it is a hash of that name, and so is the same for colleagues who share responses.
    """

    def __init__(self, cache: ResponseCache) -> None:
        self._cache = cache
        self._open: dict[str, _Latest] = {}

    def choose(
        self,
        identity: str,
        model: ModelSettings,
        endpoint: EndpointSettings,
        listed: Callable[[], Listed],
        any_cached: Callable[[int], bool],
    ) -> int:
        """The edition to evaluate as. One whose evaluation never finished is resumed."""
        if model.revision:
            return seed_of("revision", model.revision)
        latest = self._open.get(identity) or self._latest(identity)
        if latest and (endpoint.reuse or identity in self._open):
            return latest.edition
        mark, proves = listed()
        if proves:
            edition = seed_of("listed", mark)
        elif latest is None:
            edition = 0
        elif latest.mark == mark and not (latest.finished and any_cached(latest.edition)):
            edition = latest.edition
        else:
            if latest.mark == mark:
                _allow_asking_again(model, endpoint)
            edition = seed_of(latest.edition, mark)
        self._open[identity] = _Latest(edition, mark, finished=False)
        self._store(identity, self._open[identity])
        return edition

    def foresee(self, identity: str, model: ModelSettings, endpoint: EndpointSettings) -> int:
        """The edition if the server were to say nothing."""
        if model.revision:
            return seed_of("revision", model.revision)
        if (latest := self._latest(identity)) is None:
            return 0
        return latest.edition if endpoint.reuse or not latest.finished else seed_of(latest.edition, latest.mark)

    def finish(self) -> None:
        while self._open:
            identity, latest = self._open.popitem()
            self._store(identity, latest._replace(finished=True))

    def _latest(self, identity: str) -> _Latest | None:
        stored = self._cache.peek(digest("edition", identity))
        return stored and _Latest(*stored)

    def _store(self, identity: str, latest: _Latest) -> None:
        self._cache.put(digest("edition", identity), latest, shared=False)


def _allow_asking_again(model: ModelSettings, endpoint: EndpointSettings) -> None:
    doubt = f"{model.model} was evaluated before, and its server does not say whether the weights are still the same"
    reuse = f"`reuse: true` under endpoints.{model.endpoint}" if model.endpoint != endpoint.url else "--reuse"
    if endpoint.reuse is None and (endpoint.key_env or endpoint.cost(1, 1)):
        raise UserError(
            f"{doubt}. Nothing has been sent. If they are, {reuse} takes the stored responses; "
            f"if not, {reuse.replace('true', 'false').replace('--', '--no-')} pays for new ones"
        )
    print(f"{doubt}, so it is asked again. {reuse} would take the stored responses.", file=sys.stderr)

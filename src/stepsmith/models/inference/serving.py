"""Opening a model by its settings, local or remote, behind the response cache and the spending ledger."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from stepsmith.distributed.work import Distributor
from stepsmith.errors import UserError
from stepsmith.models.inference.cache import CachedSampler, ResponseCache
from stepsmith.models.inference.endpoints.editions import Editions
from stepsmith.models.inference.endpoints.ledger import Ledger
from stepsmith.models.inference.endpoints.paid import PaidSampler
from stepsmith.models.inference.endpoints.purchases import Order, Purchases
from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.models.inference.sampling import Backlog, Completion, Pull, Request, Sampler
from stepsmith.models.settings import ModelSettings

if TYPE_CHECKING:
    from stepsmith.models.inference.endpoints.sampler import EndpointSampler
    from stepsmith.models.inference.local.model import LocalModel


class _Heralded:
    """A sampler that calls `herald` whenever it begins, which may be long after it was opened."""

    def __init__(self, sampler: Sampler, herald: Callable[[], None]) -> None:
        self.identity, self._sampler, self._herald = sampler.identity, sampler, herald

    def sample(self, pull: Pull) -> Iterator[tuple[Request, Completion]]:
        self._herald()
        return self._sampler.sample(pull)


class Services:
    """What a stage needs to ask models. Each back end is slow to import, so only those in use are."""

    def __init__(
        self,
        responses: Path,
        ledger: Path,
        endpoints: Mapping[str, EndpointSettings],
        run: str,
        distributor: Distributor | None = None,
    ) -> None:
        self.cache = ResponseCache(responses)
        self.purchases = Purchases(ledger.with_name("purchases.sqlite"), self.cache, endpoints)
        self.editions = Editions(self.cache)
        self._ledger_path, self._endpoints, self._run, self._distributor = ledger, endpoints, run, distributor
        self._local: tuple[ModelSettings, LocalModel] | None = None

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self._ledger_path, self._run)

    def local(self, settings: ModelSettings) -> LocalModel:
        """The model in this process, its copies on a cluster, or its engine. Only the latest one is kept in memory."""
        # How a model is prompted, such as a teacher's persona, has no bearing on what is loaded.
        settings = ModelSettings(**{name: getattr(settings, name) for name in ModelSettings.model_fields})
        if not self._local or self._local[0] != settings:
            self.unload()
            self._local = settings, self._open(settings)
        return self._local[1]

    def _open(self, settings: ModelSettings) -> LocalModel:
        if settings.engine:
            from stepsmith.models.inference.engines.model import EngineModel

            self._make_way()
            return EngineModel(settings)
        from stepsmith.models.inference.local.copies import open_local

        return open_local(settings, self._distributor)

    def unload(self) -> None:
        """Gives back a local model's memory, and stops its engine."""
        if self._local:
            self._local[1].unload()

    def _make_way(self) -> None:
        """A server may take hours, needs none of the cluster, and may run on this very GPU."""
        if self._distributor:
            self._distributor.release()
        self.unload()

    def remote(self, settings: ModelSettings) -> EndpointSampler:
        from stepsmith.models.inference.endpoints.sampler import EndpointSampler

        name = str(settings.endpoint)
        return EndpointSampler(settings.model, name, self._endpoints[name], self._ledger, settings.extra_body)

    def sampler(self, settings: ModelSettings) -> CachedSampler:
        return self.paid(settings) if settings.endpoint else CachedSampler(self.local(settings), self.cache)

    def paid(self, settings: ModelSettings, edition: int = 0) -> PaidSampler:
        return PaidSampler(_Heralded(self.remote(settings), self._make_way), self.cache, edition)

    def foreseen(self, settings: ModelSettings) -> CachedSampler:
        """A sampler whose cache holds what an evaluation is sure to reuse. No server is asked."""
        if not settings.endpoint:
            return self.sampler(settings)
        identity, endpoint = self.remote(settings).identity, self._endpoints[settings.endpoint]
        return self.paid(settings, self.editions.foresee(identity, settings, endpoint))

    def examined(self, name: str, settings: ModelSettings, requests: Callable[[], Iterable[Request]]) -> CachedSampler:
        """A sampler for an evaluation that may make `requests`. End it with `editions.finish`."""
        if not settings.endpoint:
            return self.sampler(settings)

        def any_cached(edition: int) -> bool:
            return any(map(self.cache.has, map(self.paid(settings, edition).key, requests())))

        remote, endpoint = self.remote(settings), self._endpoints[settings.endpoint]
        edition = self.editions.choose(remote.identity, settings, endpoint, remote.listed, any_cached)
        sampler = self.paid(settings, edition)
        order = Order(f"evaluate.references.{name}", f"{name}#{edition}", settings, sampler, requests())
        self.purchases.note([order], check=True)
        return sampler

    def tell(self, settings: ModelSettings, request: Request, write: Callable[[str], None]) -> None:
        """Write one sample piece by piece, as it is drawn."""
        if settings.endpoint:
            for piece in self.remote(settings).stream(request):
                write(piece)
            return
        written = 0

        def show(text: str) -> None:
            nonlocal written
            # A character may span several tokens, and decodes as U+FFFD until it is whole.
            whole = text.rstrip("\ufffd")
            write(whole[written:])
            written = max(written, len(whole))

        ((_, done),) = self.local(settings).sample(Backlog([request]).pull, show)
        if done.finish_reason == "context":
            raise UserError(f"the question has {done.prompt_tokens:,} tokens, more than {settings.model} reads")

    def spending(self, settings: ModelSettings) -> str:
        """What the model's endpoint has cost in this run, for a progress bar."""
        if not settings.endpoint:
            return ""
        spent = self._ledger.spent(settings.endpoint)
        return f", {spent.tokens:,} tokens, cost {spent.money:.2f}"

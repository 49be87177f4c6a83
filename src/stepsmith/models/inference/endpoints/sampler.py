"""The sampler for an OpenAI-compatible endpoint.

Requests run on an event loop in a thread of their own, so a slow consumer delays no reply in flight.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

from anyio.from_thread import BlockingPortal, start_blocking_portal

from stepsmith.answers.stopping import answer_end
from stepsmith.hashing import digest
from stepsmith.models.inference.endpoints.connection import Connection
from stepsmith.models.inference.endpoints.ledger import Ledger
from stepsmith.models.inference.endpoints.protocol import Listed, Reply, describe_listed
from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.models.inference.sampling import Completion, Pull, Request


class EndpointSampler:
    def __init__(
        self,
        model: str,
        name: str,
        settings: EndpointSettings,
        ledger: Ledger,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        self._extra = {**settings.extra_body, **(extra_body or {})}
        self._model, self._name, self._settings, self._ledger = model, name, settings, ledger

    @property
    def identity(self) -> str:
        """The endpoint's name is part of it, since two servers may call different models the same."""
        return f"endpoint:{self._name}:{self._model}" + f":{digest(self._extra)}" * bool(self._extra)

    def sample(self, pull: Pull) -> Iterator[tuple[Request, Completion]]:
        """A request keeps its slot until its completion has been taken, which bounds what a crash loses."""
        request = pull()
        if request is None:
            return  # A run that is wholly cached needs neither the server nor its key.
        finished: SimpleQueue[Future[Completion | None]] = SimpleQueue()
        in_flight: dict[Future[Completion | None], Request] = {}
        with self._connected() as (portal, connection):
            while request is not None or in_flight:
                if request is not None:
                    future = portal.start_task_soon(connection.complete, request)
                    in_flight[future] = request
                    future.add_done_callback(finished.put)
                else:
                    future = finished.get()
                    sent = in_flight.pop(future)
                    if completion := future.result():
                        yield sent, completion
                has_room = connection.failure is None and len(in_flight) < self._settings.concurrency
                request = pull() if has_room else None

    def stream(self, request: Request) -> Iterator[str]:
        """The reply as it is written, with separate reasoning shown as a think block."""
        chunks: SimpleQueue[Reply | None] = SimpleQueue()
        shown, thinking = "", False
        with self._connected() as (portal, connection):
            future = portal.start_task_soon(connection.complete, request, chunks.put)
            future.add_done_callback(lambda _: chunks.put(None))
            while chunk := chunks.get():
                piece = "<think>\n" * (bool(chunk.reasoning) and not thinking) + chunk.reasoning
                thinking = thinking or bool(chunk.reasoning)
                if chunk.text:
                    piece, thinking = piece + "\n</think>\n\n" * thinking + chunk.text, False
                if "\n" in piece and (end := _answer_end(request, shown + piece)) is not None:
                    yield piece[: max(0, end - len(shown))]
                    return
                shown += piece
                if piece:
                    yield piece
            future.result()

    def listed(self) -> Listed:
        """What the server's list of models says of these weights."""
        with self._connected() as (portal, connection):
            entries = portal.call(connection.models)
        return describe_listed(next((entry for entry in entries if entry["id"] == self._model), {}))

    @contextmanager
    def _connected(self) -> Iterator[tuple[BlockingPortal, Connection]]:
        connection = Connection(self._model, self._name, self._settings, self._ledger, self._extra)
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(connection):
            yield portal, connection
        if connection.failure:
            raise connection.failure


def _answer_end(request: Request, text: str) -> int | None:
    return answer_end(text, request.stop.kind, request.stop.choices) if request.stop else None

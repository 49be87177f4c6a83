"""Getting one reply from an endpoint: pacing, paying, sending and retrying.

The official client's own retries are off, because every attempt has to pass the rate limit and the ledger.
"""

import asyncio
import json
import os
import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import aiohttp
import httpx2
import openai

from stepsmith.errors import Outage, UserError
from stepsmith.models.inference.endpoints import protocol
from stepsmith.models.inference.endpoints.ledger import CapReached, Ledger, Reservation, Spend
from stepsmith.models.inference.endpoints.protocol import Failure, Reply
from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.models.inference.sampling import REFUSED, Completion, Request, most_prompt_tokens

FIRST_WAIT, LONGEST_WAIT, LONGEST_RETRY_AFTER = 0.5, 60.0, 900.0
# For faults that waiting seldom cures: an empty reply, and an address that has never answered.
_FEW_RETRIES = 2
_FREE = Spend(0, 0.0)
_ESSENTIAL_HEADERS = ("accept", "content-type", "user-agent")

Listener = Callable[[Reply], None]


class _Setback(Exception):
    """An attempt that gave no reply to keep."""

    def __init__(self, what: str, cost: Spend | None = None, retries: int | None = None) -> None:
        super().__init__(what)
        self.cost = cost
        """None if it is unknown."""
        self.retries = retries
        """The most that are worth making, where that is fewer than the settings allow."""


class _Refusal(_Setback):
    """The server objects to what was sent."""

    def __init__(self, what: str, failure: Failure) -> None:
        super().__init__(what, _FREE, 0)
        self.failure = failure


class _RateLimit(_Setback):
    """The server wants fewer requests."""


class Connection:
    """Serves one event loop. The first request to fail for good sets `failure`, and no more are sent."""

    def __init__(
        self, model: str, name: str, settings: EndpointSettings, ledger: Ledger, extra: Mapping[str, Any]
    ) -> None:
        self._model, self._name, self._settings, self._ledger, self._extra = model, name, settings, ledger, extra
        self._key = _read_key(name, settings)
        limits = httpx2.Limits(max_connections=settings.concurrency)
        self._client = openai.AsyncOpenAI(
            api_key=self._key or "none",
            base_url=settings.url,
            max_retries=0,
            timeout=None,
            http_client=openai.DefaultAioHttpClient(limits=limits, follow_redirects=False),
        )
        # The client adds headers from OPENAI_* variables, which are meant for that one account.
        ambient = () if settings.key_env == "OPENAI_API_KEY" else self._client.default_headers
        self._headers: dict[str, Any] = {
            header: openai.omit for header in ambient if header.lower() not in _ESSENTIAL_HEADERS
        } | {"Authorization": f"Bearer {self._key}" if self._key else openai.omit}
        self.failure: UserError | None = None
        self._failed, self._settled, self._turn = asyncio.Event(), asyncio.Event(), asyncio.Lock()
        self._tasks: set[asyncio.Task[Completion | None]] = set()
        self._refused: set[str] = set()
        self._not_before = 0.0
        self._unsettled = self._completed = 0
        self._answered = False

    async def __aenter__(self) -> Connection:
        return self

    async def __aexit__(self, *error: object) -> None:
        """A consumer that leaves early abandons what is in flight, which stays charged."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._client.close()

    async def complete(self, request: Request, listener: Listener | None = None) -> Completion | None:
        """None if this request or another has failed for good. A `listener` hears the reply in chunks."""
        task = asyncio.create_task(self._with_retries(request, listener))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        try:
            return await task
        except UserError as error:
            self.failure = self.failure or error
            self._failed.set()
            return None

    async def _with_retries(self, request: Request, listener: Listener | None) -> Completion | None:
        dropped: dict[str, str] = {}  # Parameter -> the server's complaint about it.
        failures, completed = 0, self._completed
        while reservation := await self._admit(request):
            refused = self._refused | set(dropped)
            body = protocol.request_body(self._model, request, self._extra, refused, bool(listener))
            try:
                reply = await self._attempt(body, reservation, listener)
                if not (reply.text.strip() or reply.reasoning.strip()):
                    self._check_empty(reply, failures)
            except _Setback as setback:
                what = self._hide_key(str(setback))
                if isinstance(setback, _Refusal):
                    if parameter := protocol.refused_parameter(what, body):
                        dropped[parameter] = what
                        continue
                    if not listener and protocol.concerns_one_row(setback.failure, body):
                        return Completion(what[:600], REFUSED, 0, 0, None)
                if isinstance(setback, _RateLimit) and self._completed > completed:
                    # While others get through, being turned away is only queueing.
                    failures, completed = 0, self._completed
                failures += 1
                if failures > self._settings.retries or (setback.retries is not None and failures > setback.retries):
                    raise (Outage if setback.retries is None else UserError)(
                        f"endpoints.{self._name} failed on problem {request.problem_id} after {failures} "
                        f"attempt{'s' * (failures > 1)}: {what[:600]}"
                    ) from None
                await self._sleep(min(FIRST_WAIT * 2 ** min(failures, 20), LONGEST_WAIT) * random.uniform(0.5, 1))
                continue
            self._completed += 1
            # Only success shows that a dropped parameter was the fault.
            self._refused |= {name for name, what in dropped.items() if not protocol.objects_to_value(what)}
            return Completion(
                text=self._hide_key(reply.text),
                finish_reason=reply.finish_reason or "stop",
                prompt_tokens=reply.usage.prompt_tokens if reply.usage else 0,
                tokens=reply.usage.generated if reply.usage else 0,
                temperature=body.get("temperature"),
                reasoning=self._hide_key(reply.reasoning) or None,
                version=reply.version and self._hide_key(reply.version),
                reasoning_tokens=reply.usage.thought if reply.usage else 0,
            )
        return None

    def _check_empty(self, reply: Reply, failures: int) -> None:
        """An empty reply is the model's own only if it has a stated cause, or is repeated and billed."""
        repeated = failures >= min(_FEW_RETRIES, self._settings.retries)
        caused = reply.finish_reason in ("length", "content_filter")
        if not (caused or (repeated and reply.usage and reply.usage.generated)):
            raise _Setback("the reply was empty")

    async def _admit(self, request: Request) -> Reservation | None:
        """Wait for a turn under the rate limit, and for room under the caps."""
        worst = self._spend(most_prompt_tokens(request.messages), request.max_tokens)
        async with self._turn:
            while self.failure is None:
                if (wait := self._not_before - time.monotonic()) > 0:
                    await self._sleep(wait)
                    continue
                try:
                    reservation = self._ledger.reserve(self._name, worst, self._settings)
                except CapReached:
                    if not self._unsettled:
                        raise
                    # Attempts in flight will give back most of what they reserved.
                    self._settled.clear()
                    await self._settled.wait()
                    continue
                if self._settings.requests_per_minute:
                    self._not_before = time.monotonic() + 60 / self._settings.requests_per_minute
                self._unsettled += 1
                return reservation
        return None

    async def _attempt(self, body: dict[str, Any], reservation: Reservation, listener: Listener | None) -> Reply:
        cost = None
        try:
            reply = await self._exchange(body, listener)
            if reply.usage:
                cost = self._spend(reply.usage.prompt_tokens, reply.usage.generated)
            if reply.finish_reason in protocol.BROKEN_OFF:
                raise _Setback(f"the server broke off its reply ({reply.finish_reason})", cost, 0 if listener else None)
            return reply
        except _Setback as setback:
            cost = setback.cost
            raise
        finally:
            self._unsettled -= 1
            self._settled.set()
            self._ledger.settle(reservation, cost)

    async def _exchange(self, body: dict[str, Any], listener: Listener | None) -> Reply:
        chunks: list[Reply] = []
        try:
            async with asyncio.timeout(self._settings.timeout):
                response: Any = await self._client.post(
                    "/chat/completions",
                    body=body,
                    cast_to=object if listener else httpx2.Response,
                    options={"headers": self._headers},
                    stream=bool(listener),
                    stream_cls=openai.AsyncStream[object],
                )
                self._answered = True
                if listener is None:
                    data = json.loads(response.text)
                    if failure := protocol.failure_in(data):
                        raise await self._diagnose(failure, response.headers)
                    return protocol.parse_reply(data)
                async with response:
                    async for data in response:
                        chunks.append(protocol.parse_reply(data))
                        listener(chunks[-1])
                return protocol.join_chunks(chunks)
        except openai.APIStatusError as error:
            self._answered = True
            failure = Failure(error.status_code, protocol.error_text(error.body), error.code)
            raise await self._diagnose(failure, error.response.headers) from None
        except TimeoutError:
            what = f"no reply within {self._settings.timeout:g} s (endpoints.{self._name}.timeout)"
        except (openai.APIError, httpx2.TransportError, aiohttp.ClientError) as error:
            cause = error.__cause__ and error.__cause__.__cause__
            if isinstance(cause, aiohttp.ClientConnectorError):
                retries = None if self._answered else _FEW_RETRIES
                raise _Setback(f"cannot connect to {self._settings.url}: {cause}", _FREE, retries) from None
            what = f"the reply broke off: {cause or error}"
        except ValueError:
            what = f"the reply is not a chat completion; is {self._settings.url} the base address of the API?"
        # What has been shown cannot be taken back.
        raise _Setback(what, retries=0 if chunks else None)

    async def _diagnose(self, failure: Failure, headers: Mapping[str, str]) -> _Setback:
        status, complaint, code = failure
        what = f"HTTP {status}: {complaint}"
        if status == 401:
            # Servers quote part of the key that they refuse, so their words are left out.
            variable = self._settings.key_env
            fix = f"the key in ${variable} was refused" if variable else "a key is needed; name its variable in key_env"
            return _Setback(f"HTTP 401: {fix}", _FREE, 0)
        if status == 404 or (status == 400 and "model" in complaint.lower() and self._model in complaint):
            what = f"{what[:300]} (asked {self._settings.url} for '{self._model}'{await self._served()})"
        if status in (400, 403, 413, 422):
            return _Refusal(what, failure)
        if (status < 500 and status not in (408, 409, 429)) or code == "insufficient_quota":
            return _Setback(what, _FREE, 0)
        cost = _FREE if status in (409, 429, 503) else None
        wait = protocol.retry_after(headers)
        if wait > LONGEST_RETRY_AFTER:
            return _Setback(f"the server asks for a wait of {wait / 60:,.0f} minutes. {what}", cost, 0)
        # The server's limit is on all of our requests, so all of them wait.
        self._not_before = max(self._not_before, time.monotonic() + wait)
        return (_RateLimit if status == 429 else _Setback)(what, cost)

    async def models(self) -> list[dict[str, Any]]:
        """The server's list of models, if it gives one."""
        with suppress(openai.APIError, LookupError, TypeError, ValueError):
            listing = await self._client.get(
                "/models", cast_to=httpx2.Response, options={"headers": self._headers, "timeout": 5}
            )
            return [entry for entry in listing.json()["data"] if isinstance(entry["id"], str)]
        return []

    async def _served(self) -> str:
        """For a message. Listings omit aliases, so they cannot vet a name beforehand."""
        if entries := await self.models():
            return f"; it serves {', '.join(entry['id'] for entry in entries[:8])}"
        return "" if self._settings.url.rstrip("/").endswith("/v1") else "; most servers' addresses end in /v1"

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._failed.wait(), seconds)

    def _spend(self, prompt_tokens: int, tokens: int) -> Spend:
        return Spend(prompt_tokens + tokens, self._settings.cost(prompt_tokens, tokens))

    def _hide_key(self, text: str) -> str:
        """Stand-ins for a key, such as "x" or "EMPTY", are no secret and may be ordinary words."""
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def _read_key(name: str, settings: EndpointSettings) -> str:
    if settings.key_env is None:
        return ""
    key = os.environ.get(settings.key_env, "").strip()
    if not key:
        raise UserError(f"endpoints.{name}.key_env names ${settings.key_env}, which is not set")
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"${settings.key_env} holds characters that no API key has")
    return key

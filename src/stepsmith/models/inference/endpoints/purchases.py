"""What was asked of endpoints about each problem, so that a run that would buy it again can stop first."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.models.inference.cache import CachedSampler, ResponseCache
from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.models.inference.sampling import Request
from stepsmith.models.settings import ModelSettings

_SEED = "`seed`, or the teacher's name"
_SHOWN_VALUES = ("max_tokens", "top_p")


class Order(NamedTuple):
    """All that a run may ask of one model at an endpoint."""

    who: str
    """Its key in params.yaml."""
    purpose: str
    """Requests with the same purpose, model, problem and sample number buy the same thing."""
    model: ModelSettings
    sampler: CachedSampler
    requests: Iterable[Request]


class _Line(NamedTuple):
    order: Order
    request: Request
    thing: str
    key: str


def _aspects(order: Order, request: Request) -> dict[str, Any]:
    *earlier, asked = request.messages
    texts = {
        "the endpoint's name or extra_body": order.sampler.identity,
        "the system message, persona or style": [m for m in earlier if m.role == "system"],
        "the worked examples": [m for m in earlier if m.role != "system"],
        "the prompt around the question": asked,
    }
    return {name: digest(text)[:8] for name, text in texts.items()} | {
        _SEED: request.seed,
        "the temperature": request.temperature,
        "max_tokens": request.max_tokens,
        "top_p": request.top_p,
    }


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    changed = [name for name in new if old.get(name) != new[name]]
    if _SEED in changed:  # The temperature is drawn by the seed.
        changed = [name for name in changed if name != "the temperature"]
    return [f"{name} (from {old[name]:,} to {new[name]:,})" if name in _SHOWN_VALUES else name for name in changed]


class Purchases:
    """A request is noted before it is sent. It was bought if the cache has its reply."""

    def __init__(self, path: Path, cache: ResponseCache, endpoints: Mapping[str, EndpointSettings]) -> None:
        self._path, self._cache, self._endpoints = path, cache, endpoints

    def note(self, orders: Sequence[Order], *, check: bool) -> None:
        """With `check`, raise UserError if the orders would buy again what they do not use, unless that is accepted."""
        lines = [
            _Line(order, r, digest(order.purpose, order.model.model, r.problem_id, r.sample), order.sampler.key(r))
            for order in orders
            for r in order.requests
        ]
        if not lines:
            return
        with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS asked (thing TEXT, key TEXT, aspects TEXT, UNIQUE (thing, key))"
            )
            if check:
                replaced = self._replaced(database, lines)
                for name in dict.fromkeys(str(line.order.model.endpoint) for line, _, _ in replaced):
                    self._require_acceptance(name, [r for r in replaced if r[0].order.model.endpoint == name])
                database.executemany(
                    "DELETE FROM asked WHERE thing = ? AND key = ?", [(line.thing, key) for line, key, _ in replaced]
                )
            rows = ((line.thing, line.key, json.dumps(_aspects(line.order, line.request))) for line in lines)
            database.executemany("INSERT OR IGNORE INTO asked VALUES (?, ?, ?)", rows)

    def _replaced(self, database: sqlite3.Connection, lines: list[_Line]) -> list[tuple[_Line, str, dict[str, Any]]]:
        """Each line that is not cached, with the key and the aspects of every purchase that it would replace."""
        wanted, found = {line.key for line in lines}, []
        for line in lines:
            if self._cache.has(line.key):
                continue
            for key, noted in database.execute("SELECT key, aspects FROM asked WHERE thing = ?", (line.thing,)):
                if key not in wanted and (reply := self._cache.peek(key)):
                    aspects = json.loads(noted)
                    # A reply that ran out of tokens is not what a request with more would get.
                    if not aspects["max_tokens"] <= reply["tokens"] < line.request.max_tokens:
                        found.append((line, key, aspects | {"reply": reply}))
        return found

    def _require_acceptance(self, name: str, replaced: list[tuple[_Line, str, dict[str, Any]]]) -> None:
        endpoint, again = self._endpoints[name], {line.key: (line, old) for line, _, old in replaced}
        code = f"yes-{digest(sorted(again))[:6]}"
        if endpoint.buy_again in (True, code):
            return
        changes = Counter(
            f"{line.order.who}: {change}"
            for line, old in again.values()
            for change in _changes(old, _aspects(line.order, line.request))
        )
        prompt, tokens = (
            sum(old["reply"][count] for _, old in again.values()) for count in ("prompt_tokens", "tokens")
        )
        most = sum(line.request.max_tokens for line, _ in again.values())
        money = f", or {endpoint.cost(prompt, tokens):,.4g} (at most {endpoint.cost(prompt, most):,.4g})"
        raise UserError(
            f"endpoints.{name} has answered {len(again):,} of this run's requests before, and they would be bought "
            "again. Nothing has been sent. What changed:\n"
            + "".join(f"  {change}, in {count:,}\n" for change, count in changes.most_common())
            + f"That would cost about {prompt + tokens:,} tokens{money * bool(endpoint.cost(1, 1))}. "
            f"Undo the change to use what you have, or accept with `buy_again: {code}` under endpoints.{name}."
        )

"""The response cache: costly work is stored as it arrives, and never repeated."""

import json
import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock

from stepsmith.errors import UserError, require_known_format
from stepsmith.hashing import digest
from stepsmith.models.inference.sampling import REFUSED, Completion, Pull, Request, Sampler

FORMAT_VERSION = 1
# Refusals come back long before answers do, so this many may precede the first answer.
_MOST_REFUSALS = 200


class ResponseCache:
    """JSON values by key, in SQLite. A stored value survives the process being killed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.used: set[str] = set()
        """The keys that were found or stored since the cache was opened."""
        path.parent.mkdir(parents=True, exist_ok=True)
        # SQLite does not wait for another process while it changes the journal mode.
        with FileLock(f"{path}.lock"), self._explained():
            self._db = sqlite3.connect(path, isolation_level=None, timeout=60)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            require_known_format(path, version, FORMAT_VERSION)
            self._db.executescript(
                f"PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA user_version={FORMAT_VERSION};"
                "CREATE TABLE IF NOT EXISTS responses (key TEXT PRIMARY KEY, value TEXT NOT NULL);"
                "CREATE TABLE IF NOT EXISTS merged (source TEXT PRIMARY KEY)"
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise UserError(
                f"{self._path}: {error}. It needs a local disk with room to write; the responses so far are kept"
            ) from error
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"{self._path}: {error}. Move it aside; the next run refills the cache from data/responses"
            ) from error

    def has(self, key: str) -> bool:
        with self._explained():
            return bool(self._db.execute("SELECT 1 FROM responses WHERE key = ?", (key,)).fetchone())

    def peek(self, key: str) -> Any:
        """The value, without counting it as used."""
        with self._explained():
            row = self._db.execute("SELECT value FROM responses WHERE key = ?", (key,)).fetchone()
        return row and json.loads(row[0])

    def get(self, key: str) -> Any:
        if (value := self.peek(key)) is not None:
            self.used.add(key)
        return value

    def put(self, key: str, value: Any, *, shared: bool = True) -> None:
        """A value that is not `shared` stays out of the stage's outputs."""
        with self._explained():
            self._db.execute("INSERT OR REPLACE INTO responses VALUES (?, ?)", (key, json.dumps(value)))
        if shared:
            self.used.add(key)

    def keys(self) -> set[str]:
        with self._explained():
            return {key for (key,) in self._db.execute("SELECT key FROM responses")}

    def merge(self, source: str, entries: Iterable[tuple[str, Any]]) -> int:
        """Add the entries whose keys are new, all or none, and count them. A `source` is read only once."""
        rows = ((key, json.dumps(value)) for key, value in entries)
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if not self._db.execute("INSERT OR IGNORE INTO merged VALUES (?)", (source,)).rowcount:
                return 0
            return self._db.executemany("INSERT OR IGNORE INTO responses VALUES (?, ?)", rows).rowcount

    def close(self) -> None:
        self._db.close()


def request_key(identity: str, request: Request) -> str:
    stop = request.stop and (request.stop.kind, [(c.label, c.text) for c in request.stop.choices])
    sampling = (
        request.sample,
        request.seed,
        float(request.temperature),
        request.max_tokens,
        float(request.top_p),
    )
    return digest(identity, request.messages, sampling, stop)


class CachedSampler:
    """Answers from the cache where it can, and passes the other requests on."""

    def __init__(self, sampler: Sampler, cache: ResponseCache, edition: int = 0) -> None:
        self._sampler, self._cache = sampler, cache
        self.identity = sampler.identity + f"#{edition}" * bool(edition)
        self._answered = False

    def key(self, request: Request) -> str:
        return request_key(self.identity, request)

    def stored(self, request: Request) -> Completion | None:
        found = self._cache.get(self.key(request))
        return None if found is None else Completion(**found)

    def sample(self, pull: Pull) -> Iterator[tuple[Request, Completion]]:
        """A refusal costs nothing and may not last, so it is not stored. If all are refused, no row is at fault."""
        hits: deque[tuple[Request, Completion]] = deque()
        refusals: list[str] = []

        def pull_miss() -> Request | None:
            while request := pull():
                if (stored := self.stored(request)) is None:
                    return request
                self._answered = True
                hits.append((request, stored))
            return None

        while True:
            for request, completion in self._sampler.sample(pull_miss):
                if completion.finish_reason == REFUSED:
                    refusals.append(completion.text)
                    if len(refusals) >= _MOST_REFUSALS:
                        self._require_an_answer(refusals)
                else:
                    self._cache.put(self.key(request), asdict(completion))
                    self._answered = True
                yield request, completion
                while hits:
                    yield hits.popleft()
            if not hits:
                return self._require_an_answer(refusals)
            while hits:
                yield hits.popleft()

    def _require_an_answer(self, refusals: list[str]) -> None:
        if refusals and not self._answered:
            raise UserError(
                f"{self.identity} refused all of the {len(refusals)} requests sent: {refusals[-1]}\n"
                "If its context is too small, lower the model's `max_tokens`"
            )

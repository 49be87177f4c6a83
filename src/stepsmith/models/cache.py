"""The response cache: costly work is stored as it arrives, and never repeated."""

import json
import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.models.sampling import Completion, Pull, Request, Sampler

FORMAT_VERSION = 1


class ResponseCache:
    """JSON values by key, in SQLite. A stored value survives the process being killed."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(path, isolation_level=None, timeout=60)
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise UserError(f"{path} has format {version}, from a newer Stepsmith; upgrade to read it")
        self._db.executescript(
            f"PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA user_version={FORMAT_VERSION};"
            "CREATE TABLE IF NOT EXISTS responses (key TEXT PRIMARY KEY, value TEXT NOT NULL);"
            "CREATE TABLE IF NOT EXISTS merged (source TEXT PRIMARY KEY)"
        )
        self.used: set[str] = set()
        """The keys that were found or stored since the cache was opened."""

    def get(self, key: str) -> Any:
        row = self._db.execute("SELECT value FROM responses WHERE key = ?", (key,)).fetchone()
        if row is None:
            return None
        self.used.add(key)
        return json.loads(row[0])

    def put(self, key: str, value: Any) -> None:
        self._db.execute("INSERT OR REPLACE INTO responses VALUES (?, ?)", (key, json.dumps(value)))
        self.used.add(key)

    def keys(self) -> set[str]:
        return {key for (key,) in self._db.execute("SELECT key FROM responses")}

    def merge(self, source: str, entries: Iterable[tuple[str, Any]]) -> int:
        """Add the entries whose keys are new, all or none, and count them. A `source` is read only once."""
        if self._db.execute("SELECT 1 FROM merged WHERE source = ?", (source,)).fetchone():
            return 0
        rows = ((key, json.dumps(value)) for key, value in entries)
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.execute("INSERT OR IGNORE INTO merged VALUES (?)", (source,))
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

    def __init__(self, sampler: Sampler, cache: ResponseCache) -> None:
        self._sampler, self._cache = sampler, cache
        self.identity = sampler.identity

    def sample(self, pull: Pull) -> Iterator[tuple[Request, Completion]]:
        hits: deque[tuple[Request, Completion]] = deque()

        def pull_miss() -> Request | None:
            while request := pull():
                stored = self._cache.get(request_key(self.identity, request))
                if stored is None:
                    return request
                hits.append((request, Completion(**stored)))
            return None

        while True:
            for request, completion in self._sampler.sample(pull_miss):
                self._cache.put(request_key(self.identity, request), asdict(completion))
                yield request, completion
                while hits:
                    yield hits.popleft()
            if not hits:
                return
            while hits:
                yield hits.popleft()

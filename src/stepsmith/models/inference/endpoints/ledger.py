"""What each run has spent at each endpoint, kept on disk so that caps hold across restarts and processes.

An attempt's worst case is charged before it is sent and corrected when its outcome is known. A process
that dies in between leaves the worst case charged.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from stepsmith.errors import UserError
from stepsmith.models.inference.endpoints.settings import EndpointSettings

# Money is stored in whole billionths, so that a refunded reservation leaves exactly nothing.
_UNIT = 10**9
_WORK: ContextVar[str] = ContextVar("work", default="")


class Spend(NamedTuple):
    tokens: int
    money: float


@dataclass(frozen=True, eq=False)
class Reservation:
    endpoint: str
    worst: Spend


class CapReached(UserError):
    """One more request could take spending past a cap."""


@contextmanager
def charging(work: str) -> Iterator[None]:
    """Ledgers opened in this block also book their charges to `work`, which many runs may come to share."""
    token = _WORK.set(work)
    try:
        yield
    finally:
        _WORK.reset(token)


class Ledger:
    def __init__(self, path: Path, run: str) -> None:
        self._path, self._run, self._work = path, run, _WORK.get()
        self._open: set[Reservation] = set()
        self._lock = threading.RLock()
        path.parent.mkdir(parents=True, exist_ok=True)
        # SQLite does not wait for another process while it changes the journal mode.
        with FileLock(f"{path}.lock"), self._using():
            self._db = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
            self._db.executescript(
                "PRAGMA journal_mode = WAL;"
                "CREATE TABLE IF NOT EXISTS spend"
                " (endpoint TEXT, run TEXT, tokens INTEGER, money INTEGER, PRIMARY KEY (endpoint, run));"
                "CREATE TABLE IF NOT EXISTS work (name TEXT PRIMARY KEY, tokens INTEGER, money INTEGER)"
            )

    def spent(self, endpoint: str) -> Spend:
        """This run's spending, without the reservations of this ledger that are still in flight."""
        with self._using():
            charged, _ = self._charged(endpoint)
            held = [reservation.worst for reservation in self._open if reservation.endpoint == endpoint]
        money = charged.money - sum(worst.money for worst in held)
        return Spend(charged.tokens - sum(worst.tokens for worst in held), max(0.0, round(money, 9)))

    def of_run(self) -> Spend:
        """What this run has been charged at all endpoints."""
        return self._total("spend WHERE run = ?", self._run)

    def of_work(self, work: str) -> Spend:
        """What `work` has been charged at all endpoints, in whichever runs did it."""
        return self._total("work WHERE name = ?", work)

    def take_over(self, run: str) -> None:
        """Count as this run's what was charged to it under another name."""
        with self._using():
            self._db.execute("UPDATE OR IGNORE spend SET run = ? WHERE run = ?", (self._run, run))

    def reserve(self, endpoint: str, worst: Spend, settings: EndpointSettings) -> Reservation:
        """Charge `worst`, on disk before this returns, unless it would pass a cap."""
        with self._using():
            self._db.execute("PRAGMA synchronous = FULL")
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                for name, charged in zip(("run_cap", "total_cap"), self._charged(endpoint), strict=True):
                    for unit, used, more in zip(Spend._fields, charged, worst, strict=True):
                        limit = getattr(getattr(settings, name), unit)
                        if limit is not None and round(used + more, 9) > limit:
                            raise CapReached(
                                f"endpoints.{endpoint}.{name}.{unit} is {limit:,.12g}: {used:,.12g} is "
                                f"charged and the next request may take {more:,.12g}. Every reply so far "
                                "is kept; raise the cap and run again to go on."
                            )
                self._add(endpoint, worst.tokens, round(worst.money * _UNIT))
            self._open.add(reservation := Reservation(endpoint, worst))
        return reservation

    def settle(self, reservation: Reservation, actual: Spend | None) -> None:
        """Replace the worst case by `actual`. None is an unknown outcome, which stays charged."""
        with self._using():
            self._open.remove(reservation)
            if actual is not None:
                # A correction lost to a power cut leaves the worst case, so it need not wait for the disk.
                self._db.execute("PRAGMA synchronous = NORMAL")
                money = round(actual.money * _UNIT) - round(reservation.worst.money * _UNIT)
                with self._db:
                    self._db.execute("BEGIN IMMEDIATE")
                    self._add(reservation.endpoint, actual.tokens - reservation.worst.tokens, money)

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.DatabaseError as error:
                raise UserError(f"{self._path}: the record of spending cannot be used: {error}") from error

    def _total(self, rows: str, name: str) -> Spend:
        with self._using():
            tokens, money = self._db.execute(f"SELECT total(tokens), total(money) FROM {rows}", (name,)).fetchone()
        return Spend(int(tokens), money / _UNIT)

    def _charged(self, endpoint: str) -> tuple[Spend, Spend]:
        """In this run, and in all runs."""
        row = self._db.execute(
            "SELECT total(tokens * (run = :run)), total(money * (run = :run)), total(tokens), total(money)"
            " FROM spend WHERE endpoint = :endpoint",
            {"run": self._run, "endpoint": endpoint},
        ).fetchone()
        return Spend(int(row[0]), row[1] / _UNIT), Spend(int(row[2]), row[3] / _UNIT)

    def _add(self, endpoint: str, tokens: int, money: int) -> None:
        adding = "DO UPDATE SET tokens = tokens + excluded.tokens, money = money + excluded.money"
        self._db.execute(
            f"INSERT INTO spend VALUES (?, ?, ?, ?) ON CONFLICT (endpoint, run) {adding}",
            (endpoint, self._run, tokens, money),
        )
        self._db.execute(f"INSERT INTO work VALUES (?, ?, ?) ON CONFLICT (name) {adding}", (self._work, tokens, money))

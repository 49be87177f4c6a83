"""Python work shared among this machine's cores.

Workers are fresh interpreters. Arrow, BLAS and the tokenizer all run threads, and a forked copy of this process could
inherit a lock that one of them holds. loky starts them without running the user's script again, as `spawn` would.
"""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from itertools import batched, islice
from pathlib import Path
from typing import Any

import cloudpickle

from stepsmith.errors import Outage
from stepsmith.importing import plugins

# Fewer rows are done sooner than a worker would start.
_ROWS_FOR_A_WORKER = 4000
_BATCH_ROWS = 256

_function: Callable[[Any], Any]


def cores() -> int:
    return os.process_cpu_count() or 1


def workers_for(rows: int, *, users_code: bool) -> int:
    """How many processes pay for themselves, where it is safe to start them without being asked."""
    # A user's task or grader may hold a connection or keep a count, which a copy could not share.
    return 1 if users_code else max(1, min(cores(), int(rows / _ROWS_FOR_A_WORKER)))


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _start(users_files: list[Path], pickled: bytes, parent: int) -> None:
    global _function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C, once.
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    for path in users_files:  # They cannot be imported by name.
        plugins.load_module(path)
    _function = cloudpickle.loads(pickled)


def _batch(items: tuple[Any, ...]) -> list[Any]:
    return list(map(_function, items))


class Processes[Item, Result]:
    """Workers that each hold a copy of `function` with all that it refers to, so rows belong in the items."""

    def __init__(self, function: Callable[[Item], Result], workers: int) -> None:
        from loky import ProcessPoolExecutor

        copied = (plugins.loaded_files(), cloudpickle.dumps(function), os.getpid())
        self._pool, self._ahead = ProcessPoolExecutor(workers, initializer=_start, initargs=copied), 4 * workers

    def map(self, items: Iterable[Item]) -> Generator[Result]:
        """The workers stay only a little ahead of the reader."""
        from loky import BrokenProcessPool

        try:
            batches = (self._pool.submit(_batch, batch) for batch in batched(items, _BATCH_ROWS, strict=False))
            pending = deque(islice(batches, self._ahead))
            while pending:
                pending.extend(islice(batches, 1))
                yield from pending.popleft().result()
        except BrokenProcessPool as error:
            raise Outage("a worker process was killed, most often for want of memory") from error

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Generator[Result]:
    """`map` in `workers` processes. One worker is this process."""
    if workers == 1:
        yield from map(function, items)
        return
    with closing(Processes(function, workers)) as processes:
        yield from processes.map(items)

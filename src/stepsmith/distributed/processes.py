"""Child programs that never outlive the block that started them."""

import math
import os
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psutil

# Nothing writes to its input, so `read` returns only when the process that holds the pipe has died.
_WATCH = """read _; kill -s TERM -- -$1; n=$2
while [ $n -gt 0 ]; do sleep 1; kill -s 0 -- -$1 || exit; n=$((n - 1)); done; kill -s KILL -- -$1"""


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _stop(process: subprocess.Popen[str], grace: float, stops_its_children: bool) -> None:
    family = []
    if process.poll() is None:
        leader = psutil.Process(process.pid)
        family = [leader, *leader.children(recursive=True)]
    if stops_its_children and family:
        process.terminate()
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
    deadline = time.monotonic() + grace
    try:
        while any(map(_alive, family)) and time.monotonic() < deadline:
            time.sleep(0.1)
    finally:
        # A second Ctrl-C comes straight here.
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()


@contextmanager
def _watched(process: subprocess.Popen[str], grace: float) -> Iterator[None]:
    command = ["sh", "-c", _WATCH, "watchdog", str(process.pid), str(math.ceil(grace))]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True) as dog:
        try:
            yield
        finally:
            dog.kill()


@contextmanager
def child(
    command: Sequence[str], *, grace: float = 20, stops_its_children: bool = False, **options: Any
) -> Iterator[subprocess.Popen[str]]:
    """Start `command`. On leaving, tell it and all that it started to stop, and kill what is left after `grace`.

    It has a session of its own, so a terminal's Ctrl-C reaches only this process, which stops things in order.
    If this process is killed outright, a watchdog stops the child in its place.
    """
    with (
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, encoding="utf-8", errors="replace", start_new_session=True, **options
        ) as process,
        _watched(process, grace),
    ):
        try:
            yield process
        finally:
            _stop(process, grace, stops_its_children)


def interrupt_on_hangup() -> None:
    """A closed terminal cleans up as Ctrl-C does, unless `nohup` has asked otherwise."""
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)

"""Having DVC bring a workspace up to date, one run at a time."""

import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from stepsmith.errors import UserError
from stepsmith.workspace import Workspace

Runner = Callable[[Workspace, str], None]
"""Runs a workspace's pipeline as far as the named stage, and raises UserError if a stage fails."""


def repro(workspace: Workspace, stage: str) -> None:
    print(f"\n== {workspace.root.resolve()} ==", file=sys.stderr)
    command = [sys.executable, "-m", "dvc", "repro", stage]
    code = subprocess.run(command, cwd=workspace.root, stdout=sys.__stderr__, check=False).returncode
    if code == -signal.SIGINT:
        raise KeyboardInterrupt
    if code:
        raise UserError(f"a stage failed in {workspace.root.resolve()}; its message is above")


@contextmanager
def queued(workspace: Workspace) -> Iterator[None]:
    """Wait for the workspace's other runs, since each uses the whole machine."""
    lock = FileLock(workspace.cache / "pipeline.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print("Waiting for this workspace's other run to end.", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()

"""What sweeps and rounds share: having DVC do one run at a time, and the findings that they end in."""

import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from stepsmith.errors import UserError
from stepsmith.evaluation.comparison import as_text
from stepsmith.reporting.outcome import Rows
from stepsmith.tables import write_json
from stepsmith.workspace import Workspace

FINDINGS_FILE = "findings.json"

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


@dataclass(frozen=True)
class Findings:
    folder: Path
    tables: dict[str, Rows]
    conclusion: str
    complete: bool = True
    """Whether every run of the series finished."""
    mlflow: str = ""
    """How to see the runs there."""

    def write(self) -> None:
        write_json(self.folder / FINDINGS_FILE, {"verdict": self.conclusion, "tables": self.tables})

    def __str__(self) -> str:
        tables = [f"{title}\n{as_text(rows)}" for title, rows in self.tables.items()]
        places = f"Saved in {self.folder / FINDINGS_FILE}" + f"\nMLflow: {self.mlflow}" * bool(self.mlflow)
        return "\n\n".join(["", *tables, self.conclusion, places])

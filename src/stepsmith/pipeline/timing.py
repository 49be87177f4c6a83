"""How long each stage took and what it was charged, kept outside DVC's outputs so that it reruns nothing.

A record is found by the contents of the stage's dependencies, as DVC finds the stage's outputs in its own cache.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from stepsmith.hashing import digest, digest_path
from stepsmith.models.inference.endpoints.ledger import charging
from stepsmith.tables import read_json, write_json
from stepsmith.workspace import Workspace

# `resolve` always runs, and `report` is still running when it shows the others.
_UNTIMED = ("resolve", "report")


def _dependencies(workspace: Workspace) -> dict[str, list[str]]:
    path = workspace.root / "dvc.yaml"
    stages = YAML(typ="safe", pure=True).load(path)["stages"] if path.is_file() else {}
    return {name: stage.get("deps", []) for name, stage in stages.items() if name not in _UNTIMED}


def _keys(workspace: Workspace, stages: Iterable[tuple[str, list[str]]]) -> dict[str, str]:
    @cache
    def hashed(name: str) -> str | None:
        return digest_path(workspace.root / name) if (workspace.root / name).exists() else None

    return {stage: digest(stage, {name: hashed(name) for name in needs}) for stage, needs in stages}


def _record(workspace: Workspace, key: str) -> Path:
    return workspace.cache / "times" / f"{key}.json"


@contextmanager
def timed(stage: str, workspace: Workspace) -> Iterator[None]:
    """Time one attempt at the stage that this process was started for."""
    # So far the process has only imported, which is all processor time.
    began = time.monotonic() - time.process_time()
    if (needs := _dependencies(workspace).get(stage)) is None:
        yield
        return
    key = _keys(workspace, [(stage, needs)])[stage]
    path = _record(workspace, key)
    earlier: dict[str, Any] = read_json(path) if path.is_file() else {"attempts": [], "finished": False}

    def note(seconds: float | None, finished: bool) -> None:
        # A forced rerun finds its responses and checkpoints cached, so its time says nothing about the work.
        if not earlier["finished"]:
            write_json(path, {"stage": stage, "attempts": [*earlier["attempts"], seconds], "finished": finished})

    note(None, finished=False)
    finished = False
    try:
        with charging(key):
            yield
        finished = True
    finally:
        note(round(time.monotonic() - began, 1), finished)


def finished_attempts(workspace: Workspace) -> dict[str, tuple[str, list[float | None]] | None]:
    """For each stage, its name in the ledger and its attempts' seconds, or None if it was not finished here."""
    found = {}
    for stage, key in _keys(workspace, _dependencies(workspace).items()).items():
        record = read_json(path) if (path := _record(workspace, key)).is_file() else None
        found[stage] = (key, record["attempts"]) if record and record["finished"] else None
    return found

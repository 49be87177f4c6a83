"""What must hold of a run before its student is published, exported or promoted."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from stepsmith.errors import UserError
from stepsmith.models.settings import ModelSettings
from stepsmith.models.sources import pin
from stepsmith.workspace import Workspace


def _has_newer_inputs(change: str | dict[str, dict[str, str]]) -> bool:
    """An upgrade's new scripts and dependencies leave the outputs agreeing with one another."""
    changed = change.get("changed deps", {}) if isinstance(change, dict) else {}
    return any(state == "modified" and not path.startswith("stages/") for path, state in changed.items())


def require_finished(workspace: Workspace) -> None:
    """After a rerun that stopped halfway, the old student would be described with the new params and data."""
    if not (workspace.root / "dvc.lock").is_file():
        return
    command = [sys.executable, "-m", "dvc", "status", "--json", "--with-deps", "report"]
    status = subprocess.run(command, cwd=workspace.root, capture_output=True, text=True)
    if status.returncode:
        raise UserError(f"DVC cannot say whether the run has finished: {status.stderr.strip()}")
    # An edit to params.yaml that has not been run yet shows only in `resolve`, and harms nothing.
    stale = [
        stage
        for stage, changes in json.loads(status.stdout).items()
        if stage != "resolve" and any(map(_has_newer_inputs, changes))
    ]
    if stale:
        raise UserError(f"the run has not finished ({', '.join(stale)} still to do); `dvc repro` goes on with it")


def require_same_base(base: dict[str, Any]) -> None:
    """An adapter on other weights would be a model that nobody has scored."""
    if Path(base["model"]).is_dir() and pin(ModelSettings(model=base["model"])).revision != base["revision"]:
        raise UserError(
            f"{base['model']} has changed since the student was trained on it; restore it, or run `dvc repro`"
        )

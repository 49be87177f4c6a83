"""What a run was made from: its commit, and its base model."""

import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from stepsmith.errors import UserError
from stepsmith.models.settings import ModelSettings
from stepsmith.models.sources import pin
from stepsmith.workspace import Workspace


class Commit(NamedTuple):
    name: str
    dirty: bool
    """Whether tracked files differ from it."""


def require_same_base(base: dict[str, Any]) -> None:
    """An adapter on other weights would be a model that nobody has scored."""
    if Path(base["model"]).is_dir() and pin(ModelSettings(model=base["model"])).revision != base["revision"]:
        raise UserError(
            f"{base['model']} has changed since the student was trained on it; restore it, or run `dvc repro`"
        )


def commit_of(root: Path) -> Commit | None:
    """A run with overrides lies under `runs/` of another workspace, and records the commit that it was made from."""
    made = Workspace(root).derivation
    home = Workspace(root).parent if made else root

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=home, capture_output=True, text=True).stdout.strip()

    if not (commit := (made and made.commit) or git("rev-parse", "--verify", "-q", "HEAD")):
        return None
    # The run itself writes dvc.lock.
    return Commit(commit, bool(git("--no-optional-locks", "diff", "--name-only", commit, "--", ":!dvc.lock")))

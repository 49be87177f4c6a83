"""Bringing an earlier release's workspace up to date. The user's edits stay, by a three-way merge."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from stepsmith.errors import UserError
from stepsmith.models.inference.endpoints.ledger import Ledger
from stepsmith.params import load_params
from stepsmith.pipeline.inputs import Runtime
from stepsmith.pipeline.plan import foresee
from stepsmith.tables import read_json
from stepsmith.teaching.asking import orders
from stepsmith.tracking.store import tracks
from stepsmith.tracking.upgrade import upgrade_store
from stepsmith.workspace import (
    LAID_OUT,
    LAYOUT_FILE,
    RUN_FILE,
    TEMPLATE,
    Workspace,
    is_outdated,
    layout_of,
    move_into_store,
    remember_python,
)

# For each earlier layout, the files that have changed since, as it had them.
EARLIER = Path(__file__).with_name("layouts")
SUFFIX = ".txt"
# What layout 1's flows used, which users' own were modelled on.
_RENAMED = {
    r"stepsmith\.ui(\.(flows|pages|deployments))?": "stepsmith.orchestration",
    r"stepsmith\.runs\.(derive|overrides|challenge)": "stepsmith.orchestration",
    r"stepsmith\.runs": "stepsmith.experiments",
    "verdict_of": "conclusion_of",
    r"findings\.verdict": "findings.conclusion",
}


def template_files() -> Iterator[Path]:
    """All that `stepsmith init` lays out, but for params.yaml, which is wholly the user's."""
    for name in LAID_OUT:
        for path in sorted((TEMPLATE / name).rglob("*")) if (TEMPLATE / name).is_dir() else [TEMPLATE / name]:
            if path.is_file() and "__pycache__" not in path.parts and name != "params.yaml":
                yield path.relative_to(TEMPLATE)


def _merged(own: bytes, earlier: Path, current: Path) -> bytes | None:
    """None if the user has edited the very lines that changed."""
    with TemporaryDirectory() as scratch:
        Path(scratch, "own").write_bytes(own.replace(b"\r\n", b"\n"))
        done = subprocess.run(
            ["git", "merge-file", "--stdout", Path(scratch, "own"), earlier, current], capture_output=True
        )
    return None if done.returncode else done.stdout


def _update(root: Path, name: Path, layout: int) -> str | None:
    own, current, earlier = root / name, TEMPLATE / name, EARLIER / str(layout) / f"{name}{SUFFIX}"
    if not own.exists():
        own.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(current, own)
        return f"Added {name}."
    if not earlier.is_file():
        return None
    before = own.read_bytes()
    if (merged := _merged(before, earlier, current)) is None:
        shutil.copyfile(current, new := own.with_name(f"{own.name}.new"))
        return f"Left {name} as it is: you have edited lines that changed. Merge {new.relative_to(root)} into it."
    own.write_bytes(merged)
    return None if merged == before else f"Updated {name}{', keeping your edits' * (merged != current.read_bytes())}."


def _move_prefect(workspace: Workspace) -> list[str]:
    earlier = workspace.cache / "prefect"
    if not earlier.is_dir() or workspace.prefect.exists():
        return []
    shutil.rmtree(earlier / "pages", ignore_errors=True)  # Its server unpacks them anew, elsewhere.
    workspace.store.mkdir(exist_ok=True)
    shutil.move(earlier, workspace.prefect)
    return [f"Moved .cache/prefect to {workspace.store}."]


def _steps_for_flows(workspace: Workspace) -> Iterator[str]:
    """What the user must change in flows of their own, which are theirs to edit."""
    for path in sorted(workspace.root.glob("flows/**/*.py")):
        for number, line in enumerate(path.read_text(encoding="utf-8", errors="replace").splitlines(), 1):
            changed = line
            for old, new in _RENAMED.items():
                changed = re.sub(rf"\b{old}\b", new, changed)
            if changed != line:
                yield f"To do: change line {number} of {path.relative_to(workspace.root)} to `{changed.strip()}`"


def _upgrade_files(workspace: Workspace) -> list[str]:
    """What was done, in words. The layout's number is written last, so an interrupted upgrade goes on."""
    root = workspace.root
    if not (root / "dvc.yaml").is_file() or not workspace.params.is_file():
        raise UserError(f"{root.resolve()} is not a workspace; `stepsmith init DIR` makes one")
    layout, latest = layout_of(root), layout_of(TEMPLATE)
    if layout > latest:
        raise UserError(f"this workspace has layout {layout}, from a newer Stepsmith; upgrade Stepsmith itself")
    done = [f"Moved .cache/{name} to {workspace.store}." for name in move_into_store(root)]
    done += _move_prefect(workspace)
    remember_python(root)
    if layout == latest:
        return done
    names = [name for name in template_files() if name != LAYOUT_FILE]
    done += filter(None, (_update(root, name, layout) for name in names))
    runs = [record.parent for record in sorted(workspace.runs.glob(f"*/{RUN_FILE}"))]
    runs = [run for run in runs if (run / "stages").is_dir()]
    for run in runs:
        for name in names:
            if name.parts[0] in ("dvc.yaml", "stages"):
                _update(run, name, layout)
    for folder in (*runs, root):
        shutil.copyfile(TEMPLATE / LAYOUT_FILE, folder / LAYOUT_FILE)
    return done + [f"Updated the scripts of {len(runs):,} runs under runs/."] * bool(runs)


def upgrade(workspace: Workspace) -> list[str]:
    """What was done and what is left to the user, in words."""
    outdated, done = is_outdated(workspace.root), _upgrade_files(workspace)
    if outdated and workspace.ledger.is_file():
        done.append(_note_purchases(workspace))
    done += _steps_for_flows(workspace)
    if not tracks(workspace.mlruns):
        return done
    try:
        return done + upgrade_store(workspace.mlruns, load_params(workspace.params).tracking)
    except UserError as error:
        raise type(error)("\n".join([*done, f"MLflow is not upgraded yet, so run this again: {error}"])) from error


def _note_purchases(workspace: Workspace) -> str:
    try:
        foreseen = foresee(workspace)
    except UserError as error:
        return f"The next run will note which requests are paid for, since params.yaml cannot run now: {error}"
    foreseen.services.purchases.note(orders(foreseen.askers), check=False)
    if (runtime := workspace.resolved("runtime")).is_file():
        Ledger(workspace.ledger, foreseen.resolved[Runtime].run).take_over(read_json(runtime)["run"])
    return "Noted which requests are paid for, and what the last run has spent towards `run_cap`."

"""Where everything lives in a workspace, and laying out a new one."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from stepsmith.errors import UserError

# How each table's rows join those that the store has already.
_ADDING = "ON CONFLICT DO UPDATE SET tokens = tokens + excluded.tokens, money = money + excluded.money"
_MERGES = {
    "responses.sqlite": {"responses": "ON CONFLICT DO NOTHING", "merged": "ON CONFLICT DO NOTHING"},
    "spend.sqlite": {"spend": _ADDING, "work": _ADDING},
}

_PACKAGE = Path(__file__).parent
# The wheel carries these as data. In a checkout they are its own files, so git holds one copy.
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parent.parent
LAID_OUT = ("dvc.yaml", "params.yaml", "recipes", "stages", "flows", "infra", ".gitignore", ".dvcignore")
LAYOUT_FILE = Path("stages/LAYOUT")
"""Holds a number that rises whenever a release changes what is laid out. The first layout has no such file."""
RUN_FILE = "run.json"


def store_of(root: Path) -> Path:
    """Within git's own folder, which moves with the workspace and serves all of its worktrees."""
    if (root / ".stepsmith").is_dir() or not (root / ".git").exists():
        return root / ".stepsmith"
    if (root / ".git").is_dir():
        return root / ".git/stepsmith"
    command = ["git", "rev-parse", "--path-format=absolute", "--git-common-dir"]
    return Path(
        subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout.strip(), "stepsmith"
    )


def move_into_store(root: Path) -> list[str]:
    """Take over the responses and the ledger that layout 1 kept in `.cache`, and name those that were there."""
    if not any((root / ".cache" / name).is_file() for name in _MERGES):
        return []
    (store := store_of(root)).mkdir(exist_ok=True)
    with FileLock(store / "moving.lock"):
        names = [name for name in _MERGES if (root / ".cache" / name).is_file()]
        for name in names:
            _move(root / ".cache" / name, store / name)
    return names


def _move(source: Path, target: Path) -> None:
    # This also folds in the log that a killed process left, and fails while another process has the file open.
    with closing(sqlite3.connect(source, timeout=60)) as database:
        database.execute("PRAGMA journal_mode = DELETE")
    if not target.exists():
        shutil.move(source, partial := target.with_suffix(".part"))
        partial.rename(target)
        return
    with closing(sqlite3.connect(target, timeout=60)) as database, database:
        database.execute("ATTACH ? AS earlier", (str(source),))
        tables = {name for (name,) in database.execute("SELECT name FROM earlier.sqlite_master")}
        for table, conflict in _MERGES[target.name].items():
            if table in tables:
                database.execute(f"INSERT INTO main.{table} SELECT * FROM earlier.{table} WHERE true {conflict}")
    source.unlink()


@dataclass(frozen=True)
class Derivation:
    """How a run with overrides was made from its parent."""

    name: str
    overrides: dict[str, Any]
    commit: str | None = None
    version: str | None = None
    """Stepsmith's."""


@dataclass(frozen=True)
class Workspace:
    """Paths that dvc.yaml names too, and the stores that lie outside DVC's outputs."""

    root: Path = Path()

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    def resolved(self, stage: str) -> Path:
        return self.root / "resolved" / f"{stage}.json"

    def problems(self, name: str) -> Path:
        """`name` is a split, `examples`, `rl`, `contaminated` or `set_aside`."""
        return self.root / "data/problems" / f"{name}.parquet"

    @property
    def templated(self) -> Path:
        """The ids of the held-out problems that share their wording with others of their source."""
        return self.root / "data/problems/templated.json"

    @property
    def sizes(self) -> Path:
        """For each generated task that has a size: what that counts, and the sizes of its first level."""
        return self.root / "data/problems/sizes.json"

    def probes(self, name: str) -> Path:
        return self.root / "data/probes" / f"{name}.parquet"

    @property
    def traces(self) -> Path:
        return self.root / "data/traces.parquet"

    @property
    def kept(self) -> Path:
        return self.root / "data/cleaned/kept.parquet"

    @property
    def rejected(self) -> Path:
        return self.root / "data/cleaned/rejected.parquet"

    @property
    def fit(self) -> Path:
        return self.root / "data/cleaned/fit.json"

    @property
    def gate_report(self) -> Path:
        return self.root / "data/gates.json"

    @property
    def student(self) -> Path:
        return self.root / "models/student"

    @property
    def before_rl(self) -> Path:
        """The student as traces left it, if reinforcement learning then went on from there."""
        return self.root / "models/before_rl"

    @property
    def history(self) -> Path:
        return self.root / "models/history.json"

    @property
    def references(self) -> Path:
        return self.root / "evaluations/references"

    @property
    def student_evaluation(self) -> Path:
        return self.root / "evaluations/student"

    @property
    def before_rl_evaluation(self) -> Path:
        return self.root / "evaluations/before_rl"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def runs(self) -> Path:
        """Runs with overrides, each a workspace of its own."""
        return self.root / "runs"

    @property
    def mlruns(self) -> Path:
        return self.root / "mlruns"

    @property
    def derivation(self) -> Derivation | None:
        """None unless this is a run with overrides."""
        record = self.root / RUN_FILE
        return Derivation(**json.loads(record.read_bytes())) if record.is_file() else None

    @property
    def parent(self) -> Path:
        """The folder of the workspace that this one was made from, by overrides or by `dvc exp run`; else its own."""
        root = self.root.resolve()
        if root.parent.name == "runs" and (root / RUN_FILE).is_file():
            return root.parents[1]
        temporary = next((path for path in root.parents if path.parts[-3:] == (".dvc", "tmp", "exps")), None)
        return temporary.parents[2] if temporary else self.root

    @property
    def store(self) -> Path:
        """What cannot be made again for free: paid responses, the record of paying, and Prefect's state."""
        move_into_store(self.parent)
        return store_of(self.parent)

    @property
    def responses(self) -> Path:
        return self.store / "responses.sqlite"

    @property
    def ledger(self) -> Path:
        return self.store / "spend.sqlite"

    @property
    def prefect(self) -> Path:
        """Prefect's history, and the schedules and pauses that were set in its pages, which no file can restore."""
        return self.store / "prefect"

    @property
    def cache(self) -> Path:
        """What can be deleted at no cost but time."""
        return self.root / ".cache"

    def overwrites(self, path: Path) -> bool:
        """Whether DVC deletes `path` before the stage that writes it runs."""
        outputs = [self.problems("train").parent, self.probes("train").parent, self.traces, self.kept.parent]
        outputs += [self.student, self.references, self.student_evaluation, self.before_rl, self.before_rl_evaluation]
        return any(path.resolve().is_relative_to(output.resolve()) for output in outputs)

    @property
    def checkpoints(self) -> Path:
        return self.cache / "checkpoints"


def leave_unused(output: Path) -> None:
    """DVC wants every output to exist, and warns of an empty folder."""
    output.mkdir(parents=True, exist_ok=True)
    (output / ".unused").touch()


def layout_of(root: Path) -> int:
    return int((root / LAYOUT_FILE).read_bytes()) if (root / LAYOUT_FILE).is_file() else 1


def is_outdated(root: Path) -> bool:
    return (root / "stages").is_dir() and layout_of(root) < layout_of(TEMPLATE)


def remember_python(root: Path) -> None:
    """For stages/python."""
    (cache := Workspace(root).cache).mkdir(exist_ok=True)
    (cache / "python").write_text(sys.executable, encoding="utf-8")


def recipes() -> list[str]:
    return sorted(path.stem for path in (TEMPLATE / "recipes").glob("*.yaml"))


def create(root: Path, recipe: str | None = None) -> Workspace:
    """A new workspace in `root`, with git and DVC set up. Files already there are never overwritten."""
    if recipe and recipe not in recipes():
        raise UserError(f"there is no recipe '{recipe}'; choose from {', '.join(recipes())}")
    if taken := [name for name in (*LAID_OUT, ".dvc") if (root / name).exists()]:
        raise UserError(f"{root} already has {', '.join(taken)}; choose another folder")
    if not shutil.which("git"):
        raise UserError("git is not installed, and DVC needs it")
    root.mkdir(parents=True, exist_ok=True)
    for name in LAID_OUT:
        if (TEMPLATE / name).is_dir():
            shutil.copytree(TEMPLATE / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copyfile(TEMPLATE / name, root / name)
    if recipe:
        shutil.copyfile(root / "recipes" / f"{recipe}.yaml", root / "params.yaml")
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    subprocess.run([sys.executable, "-m", "dvc", "init", "--quiet"], cwd=root, check=True)
    shutil.copyfile(TEMPLATE / ".dvc/config", root / ".dvc/config")
    remember_python(root)
    return Workspace(root)

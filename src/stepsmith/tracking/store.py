"""MLflow's store, in which runs are found by content keys and never by id."""

import json
import logging
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from stepsmith.errors import UserError
from stepsmith.tracking.settings import TrackingSettings
from stepsmith.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities import Run

_ADDRESS_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}
_CLIENT_DEFAULTS = {
    # Left to itself, MLflow takes a quarter of an hour to give up on a server that hangs.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
LOSSES = frozenset({"loss", "rl.loss"})
"""Every step of training logs one of these."""
# The most that MLflow gives in one answer.
_MOST_RUNS = 50_000
# These sections of params.yaml hold addresses, and an address may hold a key.
_UNRECORDED = ("endpoints", "cluster", "tracking", "schedules")


class TrackingUnavailable(UserError):
    """MLflow refused or could not be reached. Files are the truth, so this costs no work."""


@contextmanager
def tracker(mlruns: Path, settings: TrackingSettings) -> Iterator[Tracker]:
    try:
        yield Tracker(mlruns, settings)
    except UserError:
        raise
    # Each database driver and each artifact store raises errors of its own, and MLflow lets them through.
    except Exception as error:
        cause = f"MLflow at {store_uri(mlruns)} cannot be used ({type(error).__name__}: {error})"
        raise TrackingUnavailable(without_password(cause)) from error


def server_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def store_uri(mlruns: Path) -> str:
    return server_uri() or f"sqlite:///{mlruns.resolve() / 'mlflow.db'}"


def tracks(mlruns: Path) -> bool:
    """Whether there is a store to look in. Opening the embedded one would make it."""
    return bool(server_uri()) or (mlruns / "mlflow.db").is_file()


def without_password(text: str) -> str:
    """`text` with the user and password taken out of every address in it."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def _without_addresses(text: str) -> str:
    return re.sub(r"\w+://\S+", "[address]", text)


def labels(root: Path, usual: str, key: str) -> tuple[str, dict[str, str]]:
    """A run's name and tags. With overrides, what differs comes first, since MLflow's lists cut names short."""
    if not (made := Workspace(root).derivation):
        return f"{usual} ({key[:6]})", {}
    name = _without_addresses(made.name)
    overrides = {
        "override." + re.sub(r"[^\w.-]", "_", path): _without_addresses(
            value if isinstance(value, str) else json.dumps(value)
        )
        for path, value in made.overrides.items()
        if path.partition(".")[0] not in _UNRECORDED
    }
    short = re.sub(r"(?<![^ ])train\.(?!seed=)", "", name)
    return f"{short[:120]} · {usual[:120]} ({key[:6]})", {"stepsmith.run": name, **overrides}


def student_labels(root: Path, model: str, key: str, continued: bool = False) -> tuple[str, dict[str, str]]:
    return labels(root, "continued " * continued + f"student of {Path(model).name}", key)


def _follow_move(mlruns: Path) -> None:
    """Rewrite the addresses of artifacts if the folder has been moved or copied since it was last opened."""
    # MLflow makes every local address absolute, and neither its client nor `mlflow db` can change a run's or a
    # model's. So this alone is done in SQL. The earlier address is in a table of ours, and changes with the others.
    here = (mlruns / "artifacts").as_uri()
    with closing(sqlite3.connect(mlruns / "mlflow.db", timeout=60)) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS stepsmith_root (uri TEXT)")
        (was,) = db.execute("SELECT uri FROM stepsmith_root").fetchone() or (None,)
        if was == here:
            return
        for table, columns in _ADDRESS_COLUMNS.items() if was else ():
            for column in columns:
                db.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (was, here))
        db.execute("DELETE FROM stepsmith_root")
        db.execute("INSERT INTO stepsmith_root VALUES (?)", (here,))


class Tracker:
    """One experiment, in the embedded store or on the server that MLFLOW_TRACKING_URI names."""

    def __init__(self, mlruns: Path, settings: TrackingSettings) -> None:
        for name, value in _CLIENT_DEFAULTS.items():
            os.environ.setdefault(name, value)
        from mlflow import MlflowClient

        logging.getLogger("mlflow").setLevel(logging.ERROR)
        logging.getLogger("alembic").setLevel(logging.ERROR)
        self.settings, self._mlruns = settings, mlruns.resolve()
        self.done: list[str] = []
        """What has been added or restored, in sentences."""
        self.client: MlflowClient
        if uri := server_uri():
            self.client = MlflowClient(uri, uri)
            return
        with self.alone("store"):
            self.client = MlflowClient(store_uri(mlruns), store_uri(mlruns))
            _follow_move(self._mlruns)

    def alone(self, work: str) -> FileLock:
        """MLflow has no "create if absent", so the runs of one workspace take turns."""
        self._mlruns.mkdir(parents=True, exist_ok=True)
        return FileLock(self._mlruns / f".{work}.lock")

    @cached_property
    def experiment(self) -> str:
        with self.alone("store"):
            found = self.client.get_experiment_by_name(self.settings.experiment)
            if not found:
                artifacts = None if server_uri() else (self._mlruns / "artifacts").as_uri()
                # MLflow's name for an experiment that trains models, as opposed to one that traces an application.
                kind = {"mlflow.experimentKind": "custom_model_development"}
                return self.client.create_experiment(self.settings.experiment, artifacts, kind)
            if found.lifecycle_stage == "deleted":
                self.client.restore_experiment(found.experiment_id)
                self.done.append(f"Restored the experiment '{found.name}', which had been deleted.")
            return found.experiment_id

    @property
    def runs_page(self) -> str:
        return f"#/experiments/{self.experiment}/runs"

    def runs(self, deleted: bool = False, /, **keys: str) -> list[Run]:
        """The runs that have all these content keys, newest first."""
        from mlflow.entities import ViewType

        wanted = " and ".join(f"tags.`stepsmith.{name}` = '{key}'" for name, key in keys.items())
        view = ViewType.DELETED_ONLY if deleted else ViewType.ACTIVE_ONLY
        return self.client.search_runs([self.experiment], wanted, view, max_results=_MOST_RUNS)

    def find(self, **keys: str) -> Run | None:
        """The newest of those. One that was deleted is restored, since it is wanted again."""
        run = next(iter(self.runs(**keys) or self.runs(True, **keys)), None)
        if run and run.info.lifecycle_stage == "deleted":
            self.client.restore_run(run.info.run_id)
            self.done.append(f"Restored the run '{run.info.run_name}', which had been deleted.")
        return run

    def start(self, name: str, **keys: str) -> Run:
        tags = {f"stepsmith.{kind}": key for kind, key in keys.items()}
        return self.client.create_run(self.experiment, run_name=name, tags=tags)

    def last_step(self, run_id: str) -> int:
        return max((m.step for name in LOSSES for m in self.client.get_metric_history(run_id, name)), default=0)

    def log_steps(self, run_id: str, steps: list[dict[str, Any]], after: int) -> None:
        from mlflow.entities import Metric
        from mlflow.utils.time import get_current_time_millis

        metrics = [
            Metric(name, value, get_current_time_millis(), step["step"])
            for step in steps
            if step["step"] > after
            for name, value in step.items()
            if name != "step"
        ]
        self.client.log_batch(run_id, metrics=metrics)

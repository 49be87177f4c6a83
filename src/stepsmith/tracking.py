"""MLflow's store, in which runs are found by content keys and never by id."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stepsmith.errors import UserError
from stepsmith.settings import Section

if TYPE_CHECKING:
    from mlflow.entities import Run

_ADDRESS_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}


class TrackingSettings(Section):
    experiment: str = "stepsmith"
    """The MLflow experiment. MLFLOW_TRACKING_URI names a server to use in place of `mlruns/`."""


class TrackingUnavailable(UserError):
    """MLflow refused or could not be reached. Files are the truth, so this costs no work."""


@contextmanager
def tracker(mlruns: Path, settings: TrackingSettings) -> Iterator["Tracker"]:
    from mlflow.exceptions import MlflowException

    try:
        yield Tracker(mlruns, settings)
    except MlflowException as error:
        raise TrackingUnavailable(f"MLflow was not updated ({error.message}); `stepsmith publish` retries") from error


def store_uri(mlruns: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{mlruns.resolve() / 'mlflow.db'}"


def student_run_name(model: str, key: str) -> str:
    return f"student of {Path(model).name} ({key[:6]})"


def _follow_move(mlruns: Path) -> None:
    """MLflow stores artifacts' addresses in full, so they are rewritten when the folder has moved."""
    here = (mlruns.resolve() / "artifacts").as_uri()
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
        # With its default retries, MLflow takes minutes to give up on a server that is down.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
        from mlflow import MlflowClient

        logging.getLogger("mlflow").setLevel(logging.ERROR)
        logging.getLogger("alembic").setLevel(logging.ERROR)
        embedded = not os.environ.get("MLFLOW_TRACKING_URI")
        mlruns.mkdir(exist_ok=True)
        self.client: MlflowClient = MlflowClient(store_uri(mlruns), store_uri(mlruns))
        if embedded:
            _follow_move(mlruns)
        found = self.client.get_experiment_by_name(settings.experiment)
        if found and found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        artifacts = (mlruns.resolve() / "artifacts").as_uri() if embedded else None
        self.experiment = (
            found.experiment_id if found else self.client.create_experiment(settings.experiment, artifacts)
        )

    def find(self, **keys: str) -> "Run | None":
        """The newest run that has all these content keys."""
        wanted = " and ".join(f"tags.`stepsmith.{name}` = '{key}'" for name, key in keys.items())
        return next(iter(self.client.search_runs([self.experiment], wanted, max_results=1)), None)

    def start(self, name: str, **keys: str) -> "Run":
        tags = {f"stepsmith.{kind}": key for kind, key in keys.items()}
        return self.client.create_run(self.experiment, run_name=name, tags=tags)

    def last_step(self, run_id: str) -> int:
        return max((metric.step for metric in self.client.get_metric_history(run_id, "loss")), default=0)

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

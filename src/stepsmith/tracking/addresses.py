"""Where MLflow's pages are."""

import os
import sys
from pathlib import Path
from shlex import quote

from stepsmith.tracking import MLFLOW_PORT, MLFLOW_PORT_VARIABLE
from stepsmith.tracking.settings import TrackingSettings
from stepsmith.tracking.store import TrackingUnavailable, server_uri, store_uri, tracker, without_password

HOST = "127.0.0.1"


def loopback(port: int | str) -> str:
    return f"http://{HOST}:{port}"


def team_mlflow() -> str | None:
    """The server that MLFLOW_TRACKING_URI names. None if it is unset or names a database."""
    uri = server_uri() or ""
    return uri if uri.startswith(("http://", "https://")) else None


def _runs_view(route: str) -> str:
    """MLflow's pages otherwise open in their view for traces, which hides training runs."""
    return f"{route}?workflowType=machine_learning"


def directions(mlruns: Path, route: str) -> str:
    """How to see `route` in MLflow's pages."""
    store, page = without_password(store_uri(mlruns)), _runs_view(route)
    if store.startswith(("http://", "https://")):
        return f"{store.rstrip('/')}/{page}"
    command = f"{quote(str(Path(sys.executable).with_name('mlflow')))} ui --backend-store-uri {quote(store)}"
    return f"{loopback(MLFLOW_PORT)}/{page}\n  served by `stepsmith ui`, or by: {command}"


def mlflow_page(route: str) -> str:
    """The address of `route` in the team's MLflow, or in the one that `stepsmith ui` serves."""
    server = team_mlflow() or loopback(os.environ.get(MLFLOW_PORT_VARIABLE, MLFLOW_PORT))
    return f"{without_password(server).rstrip('/')}/{_runs_view(route)}"


def mlflow_runs_page(mlruns: Path, settings: TrackingSettings) -> str:
    """The list of the experiment's runs, or of all experiments while MLflow is down."""
    try:
        with tracker(mlruns, settings) as store:
            return mlflow_page(store.runs_page)
    except TrackingUnavailable:
        return mlflow_page("#/experiments")

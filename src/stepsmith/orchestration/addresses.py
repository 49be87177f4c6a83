"""Where the servers' pages are."""

import os

from stepsmith.orchestration import MLFLOW_PORT, MLFLOW_PORT_VARIABLE
from stepsmith.params import load_params
from stepsmith.tracking.store import TrackingUnavailable, runs_view, server_uri, tracker, without_password
from stepsmith.workspace import Workspace

HOST = "127.0.0.1"


def loopback(port: int | str) -> str:
    return f"http://{HOST}:{port}"


def team_mlflow() -> str | None:
    """The server that MLFLOW_TRACKING_URI names. None if it is unset or names a database."""
    uri = server_uri() or ""
    return uri if uri.startswith(("http://", "https://")) else None


def mlflow_page(route: str) -> str:
    """The address of `route` in the team's MLflow, or in the one that `stepsmith ui` serves."""
    server = team_mlflow() or loopback(os.environ.get(MLFLOW_PORT_VARIABLE, MLFLOW_PORT))
    return f"{without_password(server).rstrip('/')}/{runs_view(route)}"


def mlflow_runs_page(workspace: Workspace) -> str:
    """The list of the workspace's runs, or of all experiments while MLflow is down."""
    try:
        with tracker(workspace.mlruns, load_params(workspace.params).tracking) as store:
            return mlflow_page(f"#/experiments/{store.experiment}/runs")
    except TrackingUnavailable:
        return mlflow_page("#/experiments")

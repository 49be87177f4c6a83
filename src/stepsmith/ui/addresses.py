"""Where the servers' pages are."""

import os

from stepsmith.tracking import server_uri, without_password
from stepsmith.ui import MLFLOW_PORT, MLFLOW_PORT_VARIABLE

HOST = "127.0.0.1"


def loopback(port: int | str) -> str:
    return f"http://{HOST}:{port}"


def team_mlflow() -> str | None:
    """The server that MLFLOW_TRACKING_URI names. None if it is unset or names a database."""
    uri = server_uri() or ""
    return uri if uri.startswith(("http://", "https://")) else None


def mlflow_page(route: str = "") -> str:
    """The address of `route` in the team's MLflow, or in the one that `stepsmith ui` serves."""
    server = team_mlflow() or loopback(os.environ.get(MLFLOW_PORT_VARIABLE, MLFLOW_PORT))
    # MLflow otherwise opens in its view for traces, which hides training runs.
    view = "?workflowType=machine_learning" if route else ""
    return f"{without_password(server).rstrip('/')}/{route}{view}"

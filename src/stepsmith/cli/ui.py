"""`stepsmith ui`."""

import click

from stepsmith.orchestration import PREFECT_PORT
from stepsmith.tracking import MLFLOW_PORT, MLFLOW_PORT_VARIABLE

_PORT = click.IntRange(1, 65535)


@click.command()
@click.option("--prefect-port", type=_PORT, metavar="PORT", default=PREFECT_PORT, show_default=True)
@click.option(
    "--mlflow-port", type=_PORT, metavar="PORT", default=MLFLOW_PORT, show_default=True, envvar=MLFLOW_PORT_VARIABLE
)
def command(prefect_port: int, mlflow_port: int) -> None:
    """Serve Prefect, MLflow and this workspace's flows until Ctrl-C.

    Both servers listen on 127.0.0.1, and ask for the login in .cache/ui-login.
    Set PREFECT_API_URL or MLFLOW_TRACKING_URI to use a team's server instead.
    """
    from stepsmith.orchestration.servers import serve
    from stepsmith.workspace import Workspace, is_outdated

    if is_outdated(Workspace().root):
        raise click.ClickException("an earlier Stepsmith made this workspace's flows; run `stepsmith upgrade` first")
    serve(Workspace(), prefect_port, mlflow_port)

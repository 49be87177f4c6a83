"""`stepsmith publish`."""

import click


@click.command()
def command() -> None:
    """Add to MLflow whatever it lacks of the finished run."""
    from stepsmith.pipeline.finished import require_finished
    from stepsmith.pipeline.report import publish_run
    from stepsmith.tracking import store_uri, without_password
    from stepsmith.workspace import Workspace

    workspace = Workspace()
    require_finished(workspace)
    page = publish_run(workspace)
    click.echo(f"MLflow at {without_password(store_uri(workspace.mlruns))} is up to date. The run's page is {page}")

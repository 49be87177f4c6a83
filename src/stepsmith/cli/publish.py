"""`stepsmith publish`."""

import click


@click.command()
def command() -> None:
    """Add to MLflow whatever it lacks of the finished run."""
    from stepsmith.pipeline.finished import require_finished
    from stepsmith.pipeline.report import publish_finished
    from stepsmith.tracking.addresses import directions
    from stepsmith.workspace import Workspace

    workspace = Workspace()
    require_finished(workspace)
    published = publish_finished(workspace)
    click.echo("\n".join(published.done) or "MLflow was up to date.")
    click.echo(f"The run: {directions(workspace.mlruns, published.run)}")

"""`stepsmith publish`."""

import click


@click.command()
def command() -> None:
    """Add to MLflow whatever it lacks of the finished run."""
    from stepsmith.pipeline.inputs import Runtime
    from stepsmith.pipeline.report import read_outcome
    from stepsmith.reporting.metrics import compute_metrics
    from stepsmith.reporting.publish import publish
    from stepsmith.tracking import store_uri
    from stepsmith.workspace import Workspace

    workspace = Workspace()
    outcome = read_outcome(workspace)
    publish(outcome, compute_metrics(outcome), workspace, Runtime.read(workspace).tracking)
    click.echo(f"MLflow at {store_uri(workspace.mlruns)} is up to date.")

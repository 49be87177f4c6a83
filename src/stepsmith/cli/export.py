"""`stepsmith export`."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Write the merged student and its traces, with cards."""
    from stepsmith.pipeline.inputs import StudentInputs
    from stepsmith.pipeline.report import read_outcome
    from stepsmith.reporting.export import export_model, export_traces
    from stepsmith.reporting.metrics import compute_metrics
    from stepsmith.workspace import Workspace

    if taken := [str(part) for part in (folder / "model", folder / "traces") if part.exists()]:
        raise click.ClickException(f"{taken[0]} already exists; choose another folder")
    workspace = Workspace()
    student = StudentInputs.read(workspace).models.get("student")
    if not student:
        raise click.ClickException("this run trained nothing, so there is nothing to export")
    outcome = read_outcome(workspace)
    export_model(student, outcome, compute_metrics(outcome), folder / "model")
    export_traces(outcome, folder / "traces")
    click.echo(f"Wrote {folder / 'model'} and {folder / 'traces'}. `hf upload` takes each as it is.")

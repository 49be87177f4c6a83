"""`stepsmith export`."""

from pathlib import Path

import click

from stepsmith.cli._models import registered


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--model", help="An alias such as champion, or a run's folder.  [default: this workspace's student]")
def command(folder: Path, model: str | None) -> None:
    """Write the merged student and its traces, with cards."""
    from stepsmith.pipeline.finished import require_finished
    from stepsmith.pipeline.inputs import StudentInputs
    from stepsmith.pipeline.report import read_outcome
    from stepsmith.reporting.metrics import compute_metrics
    from stepsmith.workspace import Workspace

    if taken := [str(part) for part in (folder / "model", folder / "traces") if part.exists()]:
        raise click.ClickException(f"{taken[0]} already exists; choose another folder")
    workspace = (registered(model) or Workspace(Path(model))) if model else Workspace()
    if model and not workspace.resolved("report").is_file():
        raise click.ClickException(f"--model: '{model}' is neither a student's alias nor a finished run's folder")
    student = StudentInputs.read(workspace).models.get("student")
    if not student:
        raise click.ClickException("this run trained nothing, so there is nothing to export")
    require_finished(workspace)
    outcome = read_outcome(workspace)

    from stepsmith.reporting.export import export_model, export_traces  # Imports torch.

    student = student.model_copy(update={"model": workspace.student.as_posix()})
    export_model(student, outcome, compute_metrics(outcome), folder / "model")
    export_traces(outcome, folder / "traces")
    click.echo(f"Wrote {folder / 'model'} and {folder / 'traces'}. `hf upload` takes each as it is.")

"""`stepsmith export`."""

from pathlib import Path

import click

from stepsmith.cli._models import registered


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--model", help="An alias such as champion, or a run's folder.  [default: this workspace's student]")
@click.option("--gguf", is_flag=True, help="Also write a GGUF file, and a Modelfile for Ollama.")
@click.option(
    "--llama-cpp",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="LLAMA_CPP_DIR",
    show_envvar=True,
    help="llama.cpp's source, which has the converter.  [default: the converter on PATH]",
)
def command(folder: Path, model: str | None, gguf: bool, llama_cpp: Path | None) -> None:
    """Write the merged student and its traces, with cards."""
    from tempfile import TemporaryDirectory

    from stepsmith.export.gguf import find_converter
    from stepsmith.models.sources import trained_format
    from stepsmith.pipeline.finished import require_finished, require_same_base
    from stepsmith.pipeline.inputs import StudentInputs
    from stepsmith.pipeline.report import read_outcome
    from stepsmith.reporting.outcome import compute_metrics
    from stepsmith.workspace import Workspace

    parts = [folder / name for name in ("model", "traces", *["gguf"] * gguf)]
    if taken := [part for part in parts if part.exists()]:
        raise click.ClickException(f"{taken[0]} already exists; choose another folder")
    converter = find_converter(llama_cpp) if gguf else None
    workspace = (registered(model) or Workspace(Path(model))) if model else Workspace()
    if model and not workspace.resolved("report").is_file():
        raise click.ClickException(f"--model: '{model}' is neither a student's alias nor a finished run's folder")
    student = StudentInputs.read(workspace).models.get("student")
    if not student:
        raise click.ClickException("this run trained nothing, so there is nothing to export")
    require_finished(workspace)
    outcome = read_outcome(workspace)

    from stepsmith.export.release import export_model, export_traces  # Imports torch.

    require_same_base(outcome.params["student"])
    scored = outcome.student.settings if outcome.student else student.model_dump()
    room = max(scored["max_tokens"], trained_format(str(workspace.student)).get("max_tokens", 0))
    trained = {
        "model": workspace.student.as_posix(),
        "max_tokens": room,
        "template_options": scored["template_options"],
    }
    student = student.model_copy(update=trained)
    folder.mkdir(parents=True, exist_ok=True)
    # An export that fails leaves nothing in the way of the next.
    with TemporaryDirectory(prefix=".", dir=folder) as scratch:
        export_model(student, outcome, compute_metrics(outcome), Path(scratch), converter)
        export_traces(outcome, Path(scratch, "traces"))
        for part in parts:
            Path(scratch, part.name).rename(part)
    click.echo(f"Wrote {', '.join(map(str, parts))}. `hf upload` takes each as it is.")
    if gguf:
        click.echo(f"To run it in Ollama: ollama create NAME --file {folder / 'gguf/Modelfile'}")

"""Commands that ask, score, compare and export models."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from stepsmith.cli.options import harmless, model_options, reading_options, source_from


@click.command("ask")
@click.argument("question")
@click.option(
    "--model", help="A hub name, folder, served name or alias such as champion.  [default: the trained student]"
)
@model_options
def ask_command(question: str, model: str | None, **options: Any) -> None:
    """Stream a model's reasoning about QUESTION. With -, it is read from standard input."""
    from tempfile import TemporaryDirectory

    from stepsmith.experiments.standalone import asked, open_model
    from stepsmith.models.inference.sampling import Request
    from stepsmith.workspace import Workspace

    if not model and not any(Workspace().student.glob("*.json")):
        raise click.ClickException(f"{Workspace().student} holds no student; run `dvc repro`, or give --model")
    question = sys.stdin.read() if question == "-" else question
    options["temperature"] = options["temperature"] or 0
    with TemporaryDirectory() as scratch:
        settings, services = open_model(model or str(Workspace().student), options, Path(scratch))
        request = Request("asked", asked(question, settings), 0, 0, settings.temperature, settings.max_tokens)
        try:
            services.tell(settings, request, lambda text: click.echo(harmless(text), nl=False))
        finally:
            services.unload()
    click.echo()


@click.command("evaluate")
@click.argument("model")
@click.argument("problems")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), metavar="DIR")
@click.option("--votes", type=int, help="Samples in each majority vote.  [default: 8]")
@click.option("--all-votes", is_flag=True, default=None, help="Draw every sample, which gives pass@k.")
@click.option("--shots", type=int, help="Worked examples from the train split to show.")
@click.option("--stop/--no-stop", default=None, help="End a sample after its answer.  [default: stop]")
@click.option("--score-by", multiple=True, type=click.Choice(["generation", "likelihood"]))
@click.option("--split", type=click.Choice(["train", "validation", "test"]), help="Score only this split.")
@click.option("--limit", type=click.IntRange(min=1), help="Score only the first so many problems.")
@click.option("--name", help="The model's name in comparisons.")
@click.option("--seed", default=0, show_default=True)
@reading_options
@model_options
def evaluate_command(
    model: str,
    problems: str,
    out: Path,
    score_by: tuple[Any, ...],
    split: Any,
    limit: int | None,
    name: str | None,
    seed: int,
    **options: Any,
) -> None:
    """Score a model on a file of problems or a benchmark.

    MODEL is a hub name, a model's or adapter's folder, an alias such as champion, or with --endpoint a served name.
    PROBLEMS is a file, whose every row is scored; or a folder or benchmark's name, whose test split is.
    """
    from stepsmith.evaluation.comparison import as_text, leaderboard, leaderboard_rows
    from stepsmith.evaluation.evaluate import load_evaluation_set
    from stepsmith.evaluation.mistakes import count_mistakes, fault_rows, read_responses
    from stepsmith.experiments.standalone import score_model

    evaluation_set = load_evaluation_set(
        problems, partial(source_from, options), split=split, limit=limit, score_by=score_by, seed=seed
    )
    evaluation = score_model(model, options, evaluation_set, out, name, store=out)
    click.echo(as_text(leaderboard_rows(leaderboard([evaluation]))))
    if faults := fault_rows(count_mistakes(read_responses(evaluation_set.problems, evaluation.responses))):
        click.echo(f"\n{harmless(as_text(faults))}\n\nEach first wrong line is in {out / 'mistakes.parquet'}.")


@click.command("compare")
@click.argument("folders", metavar="DIR DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
def compare_command(folders: tuple[Path, ...], as_json: bool) -> None:
    """Rank evaluations, with paired differences from the first."""
    import json
    from dataclasses import replace

    from stepsmith.evaluation.comparison import as_text, leaderboard, leaderboard_rows
    from stepsmith.evaluation.results import read_evaluation

    if len(set(folders)) < max(2, len(folders)):
        raise click.UsageError("name two or more different evaluations")
    evaluations = [read_evaluation(folder) for folder in folders]
    if len({evaluation.name for evaluation in evaluations}) < len(evaluations):
        evaluations = [replace(e, name=str(folder)) for e, folder in zip(evaluations, folders, strict=True)]
    board = leaderboard(evaluations)
    if as_json:
        click.echo(json.dumps(board, indent=2))
    else:
        click.echo(as_text(leaderboard_rows(board)))
        click.echo(f"\nBrackets hold 95% intervals. Differences are in points, from {evaluations[0].name}.")
        click.echo("A finding is `better` or `worse` where McNemar's exact test gives p < 0.05.")


@click.command("lm-eval")
@click.argument("model")
@click.argument("tasks", metavar="TASK...", nargs=-1, required=True)
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A JSON file.")
@click.option("--include-path", type=click.Path(exists=True, path_type=Path), help="A folder of your own task files.")
@click.option("--shots", type=click.IntRange(min=0), help="By default, each task's own number.")
@click.option("--limit", type=click.IntRange(min=1), help="Score only the first so many rows of each task.")
@click.option("--batch-size", type=click.IntRange(min=1), default=16, show_default=True)
@click.option("--precision", type=click.Choice(["auto", "bf16", "fp32"]), default="auto", show_default=True)
def lm_eval_command(
    model: str,
    tasks: tuple[str, ...],
    out: Path,
    include_path: Path | None,
    shots: int | None,
    limit: int | None,
    batch_size: int,
    precision: str,
) -> None:
    """Run lm-eval's tasks on a hub name, folder or adapter."""
    import json

    from stepsmith.evaluation.harness import run_tasks
    from stepsmith.models.settings import ModelSettings
    from stepsmith.tables import replacing

    settings = ModelSettings.model_validate({"model": model, "precision": precision})
    results = run_tasks(settings, tasks, include_path, batch_size, num_fewshot=shots, limit=limit)

    from lm_eval.utils import handle_non_serializable, make_table

    with replacing(out) as scratch:
        scratch.write_text(json.dumps(results, indent=2, default=handle_non_serializable), encoding="utf-8")
    click.echo(make_table(results))


@click.command("export")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--model", help="An alias such as champion, or a run's folder.  [default: this workspace's student]")
@click.option("--gguf", is_flag=True, help="Also write a GGUF file, and a Modelfile for Ollama.")
@click.option(
    "--llama-cpp",
    type=click.Path(file_okay=False, path_type=Path),
    help="llama.cpp's source, which has the converter.  [default: LLAMA_CPP_DIR, or the converter on PATH]",
)
def export_command(folder: Path, model: str | None, gguf: bool, llama_cpp: Path | None) -> None:
    """Write the merged student and its traces, with cards."""
    from tempfile import TemporaryDirectory

    from stepsmith.experiments.standalone import registered
    from stepsmith.models.gguf import find_converter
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
        if outcome.steps:
            export_traces(outcome, Path(scratch, "traces"))
        else:
            parts.remove(folder / "traces")
        for part in parts:
            Path(scratch, part.name).rename(part)
    click.echo(f"Wrote {', '.join(map(str, parts))}. `hf upload` takes each as it is.")
    if gguf:
        click.echo(f"To run it in Ollama: ollama create NAME --file {folder / 'gguf/Modelfile'}")

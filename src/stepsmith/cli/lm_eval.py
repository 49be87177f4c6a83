"""`stepsmith lm-eval`."""

from pathlib import Path

import click


@click.command()
@click.argument("model")
@click.argument("tasks", metavar="TASK...", nargs=-1, required=True)
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A JSON file.")
@click.option("--include-path", type=click.Path(exists=True, path_type=Path), help="A folder of your own task files.")
@click.option("--shots", type=click.IntRange(min=0), help="By default, each task's own number.")
@click.option("--limit", type=click.IntRange(min=1), help="Score only the first so many rows of each task.")
@click.option("--batch-size", type=click.IntRange(min=1), default=16, show_default=True)
@click.option("--precision", type=click.Choice(["auto", "bf16", "fp32"]), default="auto", show_default=True)
def command(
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

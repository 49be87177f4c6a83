"""`stepsmith evaluate`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from stepsmith.cli._models import model_options, open_model
from stepsmith.cli._reading import reading_options, source_from


@click.command()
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
def command(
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
    from stepsmith.evaluation.evaluate import evaluate, load_evaluation_set

    evaluation_set = load_evaluation_set(
        problems, partial(source_from, options), split=split, limit=limit, score_by=score_by, seed=seed
    )
    evaluated, services = open_model(model, options, out)
    if evaluated.endpoint and not evaluation_set.scored_by("generation"):
        raise click.ClickException("an endpoint gives no likelihoods; add --score-by generation")
    name = name or Path(evaluated.model if evaluated.endpoint else model).name or model
    evaluation = evaluate(name, evaluated, evaluation_set, services, out)
    services.editions.finish()
    click.echo(as_text(leaderboard_rows(leaderboard([evaluation]))))

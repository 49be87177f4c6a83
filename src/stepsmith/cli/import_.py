"""`stepsmith import`: a benchmark's or a user's file as Problems."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from stepsmith.errors import UserError
from stepsmith.records import KINDS, SPLITS, Problem, Split


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A .jsonl or .parquet file.")
@click.option("--hub", is_flag=True, help="FILE names a hub dataset, or gsm8k, arc-challenge or hellaswag.")
@click.option("--subset", help="The hub dataset's configuration, or the folder's subfolder.")
@click.option("--revision", help="The hub dataset's branch, tag or commit.")
@click.option("--task", help="The task's name.  [default: the benchmark's, or the file's]")
@click.option("--column", "columns", multiple=True, metavar="ROLE=NAME", help="A column with an unusual name.")
@click.option("--kind", type=click.Choice(KINDS), help="The kind of every answer.  [default: inferred]")
@click.option("--gold-is", metavar="HOW", help="How golds name options: label, text, index0 or index1.")
@click.option("--split", type=click.Choice(SPLITS), help="The split of every row.")
@click.option("--group", help="A column whose equal values share a split.")
@click.option("--grader", type=click.Path(path_type=Path), help="A Python file with grade(answer, gold).")
@click.option("--validation-share", type=float, help="Of rows without a split.  [default: 0.1]")
@click.option("--test-share", type=float, help="Of rows without a split.  [default: 0.1]")
def command(
    file: Path,
    out: Path,
    hub: bool,
    task: str | None,
    split: Split | None,
    columns: tuple[str, ...],
    **options: Any,
) -> None:
    """Turn a benchmark's or your own file, or a folder of them, into Problems."""
    from pydantic import ValidationError

    from stepsmith.tables import write_records
    from stepsmith.tasks.files.loading import import_problems
    from stepsmith.tasks.files.settings import BENCHMARKS, SourceSettings

    if not all("=" in column for column in columns):
        raise UserError("--column takes ROLE=NAME, as in --column question=Prompt")
    if split and (hub or file.is_dir()):
        raise UserError("--split is for a single file")
    if not hub:
        options["path"] = {split: file} if split else file
    else:
        options["hub"] = BENCHMARKS[str(file)].dataset if str(file) in BENCHMARKS else file.as_posix()
    try:
        given = {name: value for name, value in options.items() if value is not None}
        source = SourceSettings.model_validate({**given, "columns": dict(c.split("=", 1) for c in columns)})
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(": ".join([*map(str, fault["loc"][:2]), fault["msg"]])) from error
    if out.exists() and any(map(out.samefile, source.files())):
        raise UserError(f"{out} is an input; give --out another name")

    problems = import_problems(task, source)
    write_records(out, Problem, problems)
    click.echo(f"{len(problems):,} problems in {out}")
    click.echo(f"task: {_counts(problem.task for problem in problems)}")
    click.echo(f"kind: {_counts(problem.kind for problem in problems)}")
    click.echo(f"split: {_counts(sorted((problem.split for problem in problems), key=SPLITS.index))}")
    click.echo(f"traces: {sum(len(problem.references) for problem in problems):,}")


def _counts(values: Iterable[str]) -> str:
    return ", ".join(f"{value} ({count:,})" for value, count in Counter(values).items())

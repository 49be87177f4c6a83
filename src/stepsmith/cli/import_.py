"""`stepsmith import`: a benchmark's or a user's file as Problems."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from stepsmith.cli._reading import check_output, reading_options, source_from
from stepsmith.errors import UserError
from stepsmith.records import SPLITS, Problem, Split


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A .jsonl or .parquet file.")
@click.option("--hub", is_flag=True, help="FILE names a hub dataset.")
@click.option("--subset", help="The hub dataset's configuration, or the folder's subfolder.")
@click.option("--revision", help="The hub dataset's branch, tag or commit.")
@click.option("--task", help="The task's name.  [default: the benchmark's, or the file's]")
@reading_options
@click.option("--split", type=click.Choice(SPLITS), help="The split of every row.")
@click.option("--group", help="A column whose equal values share a split.")
@click.option("--validation-share", type=float, help="Of rows without a split.  [default: 0.1]")
@click.option("--test-share", type=float, help="Of rows without a split.  [default: 0.1]")
def command(file: Path, out: Path, hub: bool, task: str | None, split: Split | None, **options: Any) -> None:
    """Turn a file, a folder of files, or a benchmark such as gsm8k or math-500 into Problems."""
    import pyarrow as pa

    from stepsmith.importing import graders
    from stepsmith.importing.loading import load
    from stepsmith.importing.settings import benchmark_name
    from stepsmith.tables import to_table, write_table

    known = benchmark_name(str(file)) if hub or not file.exists() else None
    if split and (hub or known or file.is_dir()):
        raise UserError("--split is for a single file")
    own = {name: options.pop(name) for name in ("subset", "revision", "group", "validation_share", "test_share")}
    if not known:
        own |= {"hub": file.as_posix()} if hub else {"path": {split: file} if split else file}
    source = source_from(options, **own)
    check_output(out, source.files())

    loaded = load(known or task, source, name=task)
    problems, grader = loaded.problems, loaded.source.grader
    table = to_table(Problem, problems)
    if grader:
        table = table.append_column(graders.COLUMN, pa.repeat(graders.remember(grader), len(problems)))
    write_table(out, table)
    click.echo(f"{len(problems):,} problems in {out}")
    click.echo(f"task: {_counts(problem.task for problem in problems)}")
    click.echo(f"kind: {_counts(problem.kind for problem in problems)}")
    click.echo(f"split: {_counts(sorted((problem.split for problem in problems), key=SPLITS.index))}")
    click.echo(f"traces: {sum(len(problem.references) for problem in problems):,}")
    if loaded.columns:
        click.echo(f"columns: {loaded.columns}")
    if grader:
        click.echo(f"grader: {grader}")
    if unverified := len(problems) - len(loaded.scorable(problems, quiet=True)):
        click.echo(f"unverified: {unverified:,}, which have no gold answer")
    if loaded.set_aside:
        # Not a .jsonl file, or the folder that holds it would read it as data.
        reasons = out.with_name(f"{out.name}.set_aside.txt")
        reasons.write_text("".join(f"{row}\n" for row in loaded.set_aside), encoding="utf-8")
        click.echo(f"set aside: {len(loaded.set_aside):,} rows, listed in {reasons}")


def _counts(values: Iterable[str]) -> str:
    return ", ".join(f"{value} ({count:,})" for value, count in Counter(values).items())

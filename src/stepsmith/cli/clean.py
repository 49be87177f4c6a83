"""`stepsmith clean`: sort an existing set of traces into the kept and the rejected."""

from collections import Counter
from pathlib import Path
from typing import get_args

import click

from stepsmith.cleaning.settings import CleaningSettings, Filter
from stepsmith.errors import UserError

_FILE = click.Path(path_type=Path)
_COUNT = click.IntRange(min=1)


@click.command("clean")
@click.argument("file", type=_FILE)
@click.option("--out", required=True, type=_FILE, help="A .jsonl or .parquet file.")
@click.option("--against", multiple=True, type=_FILE, help="An evaluation set that must not leak. Repeatable.")
@click.option("--skip", multiple=True, type=click.Choice(get_args(Filter)), help="A filter to switch off.")
@click.option("--sections", is_flag=True, help="Require Breakdown, Steps and Solution.")
@click.option("--student", metavar="MODEL", help="Reject rows too long for this model's tokenizer.")
@click.option("--max-tokens", type=_COUNT, help="With --student, the most tokens of prompt and response.")
@click.option("--max-per-problem", type=_COUNT, help="The most traces to keep of one question.")
@click.option("--grader", type=_FILE, help="A Python file with grade(answer, gold).")
def command(
    file: Path,
    out: Path,
    against: tuple[Path, ...],
    skip: tuple[Filter, ...],
    sections: bool,
    student: str | None,
    max_tokens: int | None,
    max_per_problem: int | None,
    grader: Path | None,
) -> None:
    """Mark which rows with `question`, `response` and `gold` are fit to train on, and why not."""
    from stepsmith.cleaning.files import clean_file
    from stepsmith.cleaning.lengths import student_tokens
    from stepsmith.tables import write_table

    if (student is None) != (max_tokens is None):
        raise UserError("--student and --max-tokens go together")
    if out.suffix not in (".jsonl", ".parquet"):
        raise UserError(f"{out}: the output's name must end in .parquet or .jsonl")
    if out.exists() and any(other.exists() and out.samefile(other) for other in against):
        raise UserError(f"{out} is an evaluation set; give --out another name")
    table = clean_file(
        file,
        against,
        CleaningSettings(skip=skip, max_per_problem=max_per_problem),
        sections=sections,
        grader=grader,
        row_tokens=student_tokens(student) if student else lambda problems, _: [0] * len(problems),
        max_tokens=max_tokens or 0,
    )
    write_table(out, table)
    reasons = Counter(table["reason"].to_pylist())
    click.echo(f"kept {reasons.pop(None, 0):,} of {table.num_rows:,} rows in {out}")
    for reason, count in reasons.most_common():
        click.echo(f"{count:>9,}  {reason}")

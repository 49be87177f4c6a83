"""`stepsmith clean`: sort an existing set of traces into the kept and the rejected."""

from collections import Counter
from pathlib import Path
from typing import Any, get_args

import click

from stepsmith.cleaning.settings import CleaningSettings, Filter
from stepsmith.cli._reading import against_options, check_output, reading_options, source_from
from stepsmith.errors import UserError

_FILE = click.Path(path_type=Path)
_COUNT = click.IntRange(min=1)


@click.command("clean")
@click.argument("file", type=_FILE)
@click.option("--out", required=True, type=_FILE, help="A .jsonl or .parquet file.")
@click.option(
    "--against", multiple=True, type=_FILE, help="An evaluation set, or a benchmark, that must not leak. Repeatable."
)
@click.option("--skip", multiple=True, type=click.Choice(get_args(Filter)), help="A filter to switch off.")
@click.option("--sections", is_flag=True, help="Require Breakdown, Steps and Solution.")
@click.option("--student", metavar="MODEL", help="Reject rows too long for this model's tokenizer.")
@click.option("--max-tokens", type=_COUNT, help="With --student, the most tokens of prompt and response.")
@click.option("--max-per-problem", type=_COUNT, help="The most traces to keep of one question.")
@reading_options
@against_options
def command(
    file: Path,
    out: Path,
    against: tuple[Path, ...],
    skip: tuple[Filter, ...],
    sections: bool,
    student: str | None,
    max_tokens: int | None,
    max_per_problem: int | None,
    **options: Any,
) -> None:
    """Mark which responses to a file's questions are fit to train on, and why not."""
    from stepsmith.cleaning.files import clean_file
    from stepsmith.cleaning.lengths import student_tokens
    from stepsmith.importing.parts import read_against
    from stepsmith.tables import write_table

    if (student is None) != (max_tokens is None):
        raise UserError("--student and --max-tokens go together")
    source, own = source_from(options), source_from(options, "against_")
    check_output(out, [file, *against])
    table = clean_file(
        file,
        source,
        [problem for path in against for problem in read_against(path, own, source)],
        CleaningSettings(skip=skip, max_per_problem=max_per_problem),
        sections=sections,
        row_tokens=student_tokens(student) if student else lambda problems, _: [0] * len(problems),
        max_tokens=max_tokens or 0,
    )
    write_table(out, table)
    given = table["reason"].to_pylist()
    several = isinstance(given[0], list)
    reasons = Counter([reason for row in given for reason in row] if several else given)
    click.echo(f"kept {reasons[None]:,} of {reasons.total():,} {'responses' if several else 'rows'} in {out}")
    del reasons[None]
    for reason, count in reasons.most_common():
        click.echo(f"{count:>9,}  {reason}")

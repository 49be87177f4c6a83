"""`stepsmith grade`: a verdict for each response in a file."""

from pathlib import Path
from typing import Any

import click

from stepsmith.cli._reading import check_output, reading_options, source_from
from stepsmith.errors import UserError


@click.command("grade")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A .jsonl or .parquet file.")
@reading_options
def command(file: Path, out: Path, **options: Any) -> None:
    """Add `extracted` and `correct` to rows that have responses and a gold answer."""
    import pyarrow as pa
    from tqdm import tqdm

    from stepsmith.answers.grading import grade_problem
    from stepsmith.answers.verifiers import needs_gold
    from stepsmith.importing.golds import NAME_THE_GOLD
    from stepsmith.importing.plugins import load_grader
    from stepsmith.importing.responses import read_responses
    from stepsmith.tables import write_table

    source = source_from(options)
    check_output(out, [file])
    found = read_responses(file, source)
    grader = load_grader(found.source.grader) if found.source.grader else None
    verdicts = [
        grade_problem(written.text, written.problem, grader)
        if written.problem.verifiable or not needs_gold(grader)
        else None
        for written in tqdm(found.responses, "Grading", unit="response", delay=2)
    ]
    graded = [verdict for verdict in verdicts if verdict]
    if not graded:
        raise UserError(f"{file}: no gold answers; {NAME_THE_GOLD}")
    fields = {"extracted": pa.string(), "correct": pa.bool_()} | ({"score": pa.float64()} if grader else {})
    added = {name: (form, [getattr(verdict, name, None) for verdict in verdicts]) for name, form in fields.items()}
    write_table(out, found.with_verdicts(added))
    click.echo(
        f"{sum(verdict.correct for verdict in graded):,} of {len(graded):,} correct and "
        f"{sum(verdict.extracted is None for verdict in graded):,} without an answer, "
        f"graded as {', '.join(sorted({written.problem.kind for written in found.responses}))}, in {out}"
    )
    click.echo(f"columns: {found.roles}")
    if ungraded := len(verdicts) - len(graded) + sum(bool(row.fault) for row in found.rows):
        click.echo(f"not graded: {ungraded:,}, whose `correct` is null")

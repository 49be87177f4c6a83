"""Commands that read a user's file: of problems, of traces or of responses."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

import click

from stepsmith.cleaning.settings import CleaningSettings, Filter
from stepsmith.cli.options import against_options, check_output, reading_options, source_from
from stepsmith.errors import UserError
from stepsmith.records import SPLITS, Problem, Split

_FILE = click.Path(path_type=Path)
_COUNT = click.IntRange(min=1)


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
def import_command(file: Path, out: Path, hub: bool, task: str | None, split: Split | None, **options: Any) -> None:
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
def clean_command(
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


@click.command("grade")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A .jsonl or .parquet file.")
@reading_options
def grade_command(file: Path, out: Path, **options: Any) -> None:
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

"""`stepsmith generate`: write a task's problems, with their solutions, to a file."""

from pathlib import Path

import click

from stepsmith.records import SPLITS, Problem, Split


@click.command()
@click.argument("name", metavar="TASK")
@click.option("--count", type=int, required=True, help="How many problems.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help=".parquet or .jsonl")
@click.option("--seed", default=0, show_default=True)
@click.option("--split", type=click.Choice(SPLITS), default="train", show_default=True)
@click.option("--level", type=int, help="[default: the task's first]")
@click.option("--offset", default=0, show_default=True, help="Skip this many problems of the same stream.")
@click.option("--workers", type=int, help="Processes. The output does not depend on it.  [default: as many as help]")
def command(
    name: str, count: int, out: Path, seed: int, split: Split, level: int | None, offset: int, workers: int | None
) -> None:
    """Generate verified, distinct problems with worked solutions.

    TASK is a name from `stepsmith tasks`, or a Python file of your own that defines TASK.
    """
    from tqdm import tqdm

    from stepsmith.distributed.cores import workers_for
    from stepsmith.tables import write_records
    from stepsmith.tasks.catalog import find_task
    from stepsmith.tasks.generation import generate

    users_code = name.endswith(".py")
    task = find_task(Path(name) if users_code else name)
    level = task.levels[0] if level is None else level
    if workers is None:
        workers = workers_for(offset + count, users_code=users_code)
    problems = generate(task, count, seed=seed, split=split, level=level, offset=offset, workers=workers)
    with tqdm(problems, task.name, count, unit=" problems", delay=1) as progress:
        write_records(out, Problem, progress)
    click.echo(f"Wrote {count:,} {split} problems of {task.name}, level {level}, to {out}")

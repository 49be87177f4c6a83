"""Commands that list, generate and show Stepsmith's own problems."""

import random
import sys
from pathlib import Path

import click

from stepsmith.records import SPLITS, Problem, Split
from stepsmith.tasks.probes.ladder import CARD_SEED, CARD_TOKENIZER, SCALES


@click.command("tasks")
@click.option("--all", "with_gym", is_flag=True, help="Also reasoning-gym's, and why some of those are left out.")
def tasks_command(with_gym: bool) -> None:
    """List the tasks and their levels."""
    from tabulate import tabulate

    from stepsmith.tasks import gym
    from stepsmith.tasks.catalog import NAMES, get_task

    tasks = [*map(get_task, NAMES), *(gym.TASKS.values() if with_gym else ())]
    rows = [(task.name, " ".join(map(str, task.levels)), task.kind, task.summary) for task in tasks]
    click.echo(tabulate(rows, ("task", "levels", "answer", "what it asks")))
    if with_gym:
        click.echo("\nLeft out of reasoning-gym:")
        for name, reason in gym.LEFT_OUT.items():
            click.echo(f"  - {name}: {reason}")
        if not gym.is_installed():
            click.echo(f"\n{gym.HOW_TO_INSTALL}", err=True)


@click.command("generate")
@click.argument("name", metavar="TASK")
@click.option("--count", type=int, required=True, help="How many problems.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help=".parquet or .jsonl")
@click.option("--seed", default=0, show_default=True)
@click.option("--split", type=click.Choice(SPLITS), default="train", show_default=True)
@click.option("--level", type=int, help="[default: the task's first]")
@click.option("--size", type=int, help="Change only the size, and keep the first level's rules.")
@click.option("--offset", default=0, show_default=True, help="Skip this many problems of the same stream.")
@click.option("--workers", type=int, help="Processes. The output does not depend on it.  [default: as many as help]")
def generate_command(
    name: str,
    count: int,
    out: Path,
    seed: int,
    split: Split,
    level: int | None,
    size: int | None,
    offset: int,
    workers: int | None,
) -> None:
    """Generate verified, distinct problems with worked solutions.

    TASK is a name from `stepsmith tasks --all`, or a Python file of your own that defines TASK.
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
    problems = generate(task, count, seed=seed, split=split, level=level, size=size, offset=offset, workers=workers)
    with tqdm(problems, task.name, count, unit=" problems", delay=1) as progress:
        write_records(out, Problem, progress)
    part = f"level {level}" if size is None else f"size {size}"
    click.echo(f"Wrote {count:,} {split} problems of {task.name}, {part}, to {out}")


@click.command("puzzle")
@click.argument("family", metavar="CLASS", type=click.Choice(["numeric", "sequence", "physics"], False))
@click.argument("dimensions", metavar="DIM", type=click.Choice(["1d", "2d", "3d"], False))
@click.option("--level", default=2, show_default=True, help="From 1 to 5.")
@click.option("--seed", type=int, help="Show the same puzzle again.  [default: a new one]")
@click.option("--solution", is_flag=True, help="Show the worked solution in place of the bare answer.")
def puzzle_command(family: str, dimensions: str, level: int, seed: int | None, solution: bool) -> None:
    """Show one puzzle. CLASS is numeric, sequence or physics; DIM is 1d, 2d or 3d.

    At a terminal, the answer waits for Enter.
    """
    from stepsmith.tasks.catalog import get_task
    from stepsmith.tasks.generation import generate

    seed = random.randrange(10**9) if seed is None else seed
    (problem,) = generate(get_task(f"{family}-{dimensions}"), 1, seed=seed, level=level)
    click.echo(f"{problem.task}, level {level}, seed {seed}\n\n{problem.question}\n")
    if sys.stdin.isatty() and sys.stdout.isatty():
        click.prompt("Press Enter for the answer", default="", show_default=False, prompt_suffix=". ")
    click.echo(problem.solution if solution else f"Answer:\n{problem.answer}")


@click.command("probes")
@click.argument("family")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write.")
@click.option(
    "--scale",
    type=click.Choice(list(SCALES)),
    default="pilot",
    show_default=True,
    help="320 rows, or the dataset card's 10,240.",
)
@click.option("--tokenizer", default=CARD_TOKENIZER, show_default=True, help="A hub name or a folder.")
@click.option("--seed", default=CARD_SEED, show_default=True)
def probes_command(family: str, out: Path, scale: str, tokenizer: str, seed: int) -> None:
    """Build long-context probe rows. FAMILY is arith, bits, bind or props."""
    from stepsmith.tasks.probes.dataset import write_dataset

    rows = write_dataset(family.removeprefix("probe-"), out, scale=scale, tokenizer=tokenizer, seed=seed)
    click.echo(f"Wrote {rows:,} rows to {out}. Their card is {out / 'README.md'}.")

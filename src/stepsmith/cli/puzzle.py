"""`stepsmith puzzle`: try one puzzle yourself."""

import random
import sys

import click


@click.command()
@click.argument("family", metavar="CLASS", type=click.Choice(["numeric", "sequence", "physics"], False))
@click.argument("dimensions", metavar="DIM", type=click.Choice(["1d", "2d", "3d"], False))
@click.option("--level", default=2, show_default=True, help="From 1 to 5.")
@click.option("--seed", type=int, help="Show the same puzzle again.  [default: a new one]")
@click.option("--solution", is_flag=True, help="Show the worked solution in place of the bare answer.")
def command(family: str, dimensions: str, level: int, seed: int | None, solution: bool) -> None:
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

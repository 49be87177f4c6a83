"""`stepsmith tasks`: list the generated tasks."""

import click


@click.command()
def command() -> None:
    """List the tasks and their levels."""
    from tabulate import tabulate

    from stepsmith.tasks.catalog import NAMES, get_task

    tasks = map(get_task, NAMES)
    rows = [(task.name, " ".join(map(str, task.levels)), task.kind, task.summary) for task in tasks]
    click.echo(tabulate(rows, ("task", "levels", "answer", "what it asks")))

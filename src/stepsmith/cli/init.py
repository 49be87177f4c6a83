"""`stepsmith init`."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--recipe", metavar="NAME", help="Start from recipes/NAME.yaml instead of the default params.")
def command(folder: Path, recipe: str | None) -> None:
    """Make a new workspace, ready for `dvc repro`."""
    from shlex import quote

    from stepsmith.workspace import create

    create(folder, recipe)
    click.echo(f"Edit {folder / 'params.yaml'} if you like, then: cd {quote(str(folder))} && dvc repro")

"""`stepsmith promote`."""

from pathlib import Path

import click


@click.command()
@click.argument("run", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
def command(run: Path) -> None:
    """Make a student champion, if it beats the present one.

    RUN is a folder under runs/. By default the student is this workspace's.
    """
    from stepsmith.experiments.promotion import challenge
    from stepsmith.experiments.series import queued, repro
    from stepsmith.workspace import Workspace

    with queued(Workspace()):
        click.echo(challenge(Workspace(), Workspace(run), repro).reason)

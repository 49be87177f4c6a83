"""`stepsmith pull`."""

import click


@click.command()
def command() -> None:
    """Fetch outputs and everyone's responses from the DVC remote."""
    from stepsmith.pipeline.remote import pull
    from stepsmith.workspace import Workspace

    pull(Workspace())

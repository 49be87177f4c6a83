"""`stepsmith push`."""

import click


@click.command()
def command() -> None:
    """Send outputs and every cached response to the DVC remote."""
    from stepsmith.pipeline.remote import push
    from stepsmith.workspace import Workspace

    push(Workspace(), Workspace())

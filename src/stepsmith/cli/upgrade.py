"""`stepsmith upgrade`."""

import click


@click.command()
def command() -> None:
    """Bring a workspace of an earlier release up to date, keeping your edits."""
    from stepsmith.pipeline.upgrade.workspace import upgrade
    from stepsmith.workspace import Workspace

    click.echo("\n".join(upgrade(Workspace())) or "This workspace is up to date.")

"""`stepsmith plan`."""

import click


@click.command()
def command() -> None:
    """Check params.yaml and show what a run would take."""
    from stepsmith.evaluation.comparison import as_text
    from stepsmith.pipeline.plan import plan
    from stepsmith.workspace import Workspace

    click.echo("\n\n".join(f"{title}\n{as_text(rows)}" for title, rows in plan(Workspace()).items()))

"""`stepsmith improve`."""

import click


@click.command()
@click.option("--rounds", type=click.IntRange(min=1), help="In place of params.yaml's `improve.rounds`.")
def command(rounds: int | None) -> None:
    """Train challengers where the champion is weak."""
    from stepsmith.experiments.improve import improve
    from stepsmith.experiments.series import queued, repro
    from stepsmith.workspace import Workspace

    with queued(Workspace()):
        click.echo(improve(Workspace(), repro, rounds))

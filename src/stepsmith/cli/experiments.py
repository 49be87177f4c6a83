"""Commands that run the pipeline several times, and compare the students."""

from pathlib import Path

import click


@click.command("sweep")
@click.option("-S", "--set", "assignments", multiple=True, metavar="KEY=VALUE,...", help="Values to try for a key.")
@click.option(
    "--seeds",
    type=click.IntRange(min=1),
    metavar="N",
    help="Train each setting with N seeds, on the same data.  [default: sweep.seeds, or 1]",
)
def sweep_command(assignments: tuple[str, ...], seeds: int | None) -> None:
    """Run a grid of overrides, and compare the students.

    Without -S, the grid is the `sweep` section of params.yaml. Each run is a workspace under runs/.
    """
    from stepsmith.experiments.derive import parse_overrides
    from stepsmith.experiments.series import queued, repro
    from stepsmith.experiments.sweep import sweep
    from stepsmith.workspace import Workspace

    with queued(Workspace()):
        findings = sweep(Workspace(), repro, parse_overrides(assignments, "[{}]"), seeds)
    click.echo(findings)
    if not findings.complete:
        raise SystemExit(1)


@click.command("improve")
@click.option("--rounds", type=click.IntRange(min=1), help="In place of params.yaml's `improve.rounds`.")
def improve_command(rounds: int | None) -> None:
    """Train challengers where the champion is weak."""
    from stepsmith.experiments.improve import improve
    from stepsmith.experiments.series import queued, repro
    from stepsmith.workspace import Workspace

    with queued(Workspace()):
        click.echo(improve(Workspace(), repro, rounds))


@click.command("promote")
@click.argument("run", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
def promote_command(run: Path) -> None:
    """Make a student champion, if it beats the present one.

    RUN is a folder under runs/. By default the student is this workspace's.
    """
    from stepsmith.experiments.promotion import challenge
    from stepsmith.experiments.series import queued, repro
    from stepsmith.workspace import Workspace

    with queued(Workspace()):
        click.echo(challenge(Workspace(), Workspace(run), repro).reason)

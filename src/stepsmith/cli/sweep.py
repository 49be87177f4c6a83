"""`stepsmith sweep`."""

import click


@click.command()
@click.option("-S", "--set", "assignments", multiple=True, metavar="KEY=VALUE,...", help="Values to try for a key.")
@click.option(
    "--seeds",
    type=click.IntRange(min=1),
    metavar="N",
    help="Train each setting with N seeds, on the same data.  [default: sweep.seeds, or 1]",
)
def command(assignments: tuple[str, ...], seeds: int | None) -> None:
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

"""`stepsmith sweep`."""

import click


@click.command()
@click.option("-S", "--set", "assignments", multiple=True, metavar="KEY=VALUE,...", help="Values to try for a key.")
def command(assignments: tuple[str, ...]) -> None:
    """Run a grid of overrides, and compare the students.

    Without -S, the grid is the `sweep` section of params.yaml. Each run is a workspace under runs/.
    """
    from stepsmith.runs.overrides import parse_overrides
    from stepsmith.runs.repro import queued, repro
    from stepsmith.runs.sweep import sweep
    from stepsmith.workspace import Workspace

    with queued(Workspace()):
        findings = sweep(Workspace(), repro, parse_overrides(assignments, "[{}]"))
    click.echo(findings)
    if not findings.complete:
        raise SystemExit(1)

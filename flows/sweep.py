"""A grid of runs as a Prefect flow: `python flows/sweep.py`."""

from here import WORKSPACE

# isort: split
from prefect.states import Completed, Failed, State

from stepsmith.runs import sweep as sweeping
from stepsmith.runs.overrides import parse_overrides
from stepsmith.ui.flows import main, plain_flow, turn
from stepsmith.ui.pages import show_findings


@plain_flow
def sweep(grid: list[str] = [], push: bool = False) -> State:  # noqa: B006
    """Run every combination of some settings, sharing their common stages, and compare the students.

    Args:
        grid: A key and its values in each item, as train.learning_rate=1e-3,3e-3.
            Leave it empty for the sweep section of params.yaml.
        push: Send the outputs and the response cache to the DVC remote.
    """
    values = parse_overrides(grid, "[{}]")
    with turn(WORKSPACE, push) as run:
        findings = sweeping.sweep(WORKSPACE, run, values)
        show_findings(findings)
    return (Completed if findings.complete else Failed)(message=findings.verdict)


if __name__ == "__main__":
    main(sweep)

"""Rounds of self-improvement as a Prefect flow: `python flows/improve.py`."""

from here import WORKSPACE

# isort: split
from prefect.states import Completed, State
from pydantic import PositiveInt

from stepsmith.runs import improve as improving
from stepsmith.ui.flows import main, plain_flow, turn
from stepsmith.ui.pages import show_findings


@plain_flow
def improve(rounds: PositiveInt | None = None, push: bool = False) -> State:
    """Train challengers where the champion is weak, and promote those that beat it. Interrupted rounds go on.

    Args:
        rounds: How many challengers to train. Leave it out for improve.rounds in params.yaml.
        push: Send the outputs and the response cache to the DVC remote.
    """
    with turn(WORKSPACE, push) as run:
        findings = improving.improve(WORKSPACE, run, rounds)
        show_findings(findings)
    return Completed(message=findings.verdict)


if __name__ == "__main__":
    main(improve)

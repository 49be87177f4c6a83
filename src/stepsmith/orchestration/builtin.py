"""The flows that every workspace has. Their docstrings are the text of Prefect's forms."""

from prefect.states import Completed, Failed, State
from pydantic import PositiveInt

from stepsmith.experiments import improve as improving
from stepsmith.experiments import sweep as sweeping
from stepsmith.experiments.challenge import challenge
from stepsmith.experiments.derive import derive
from stepsmith.experiments.overrides import parse_overrides
from stepsmith.orchestration.flows import plain_flow, run_name, turn
from stepsmith.orchestration.home import home
from stepsmith.orchestration.pages import conclusion_of, show_findings


@plain_flow
def pipeline(overrides: list[str] = [], promote: bool = False, push: bool = False) -> State:  # noqa: B006
    """Generate, teach, clean, gate, train, evaluate and report. Only what has changed runs again.

    Args:
        overrides: Changes to params.yaml for this run alone, one an item, as train.learning_rate=1e-3.
            The run then gets a folder of its own under runs/.
        promote: Make the student champion if it beats the present one on fresh validation problems.
        push: Send the outputs and the response cache to the DVC remote.
    """
    parent, changes = home(), parse_overrides(overrides)
    with turn(parent, push) as run:
        workspace = derive(parent, run_name(), changes, ", ".join(overrides)) if changes else parent
        run(workspace, "report")
        findings = [conclusion_of(workspace)]
        if promote:
            findings.append(challenge(parent, workspace, run).reason)
    return Completed(message=" ".join(findings))


@plain_flow
def sweep(grid: list[str] = [], push: bool = False, seeds: PositiveInt | None = None) -> State:  # noqa: B006
    """Run every combination of some settings, sharing their common stages, and compare the students.

    Args:
        grid: A key and its values in each item, as train.learning_rate=1e-3,3e-3.
            Leave it empty for the sweep section of params.yaml.
        push: Send the outputs and the response cache to the DVC remote.
        seeds: How many training seeds to run each setting with. Leave it out for sweep.seeds in params.yaml.
    """
    values = parse_overrides(grid, "[{}]")
    with turn(home(), push) as run:
        findings = sweeping.sweep(home(), run, values, seeds)
        show_findings(findings)
    return (Completed if findings.complete else Failed)(message=findings.conclusion)


@plain_flow
def improve(rounds: PositiveInt | None = None, push: bool = False) -> State:
    """Train challengers where the champion is weak, and promote those that beat it. Interrupted rounds go on.

    Args:
        rounds: How many challengers to train. Leave it out for improve.rounds in params.yaml.
        push: Send the outputs and the response cache to the DVC remote.
    """
    with turn(home(), push) as run:
        findings = improving.improve(home(), run, rounds)
        show_findings(findings)
    return Completed(message=findings.conclusion)

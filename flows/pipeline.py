"""The pipeline as a Prefect flow, with one task for each stage of dvc.yaml: `python flows/pipeline.py`."""

from here import WORKSPACE

# isort: split
from prefect.states import Completed, State

from stepsmith.runs.challenge import challenge
from stepsmith.runs.derive import derive
from stepsmith.runs.overrides import parse_overrides
from stepsmith.ui.flows import main, plain_flow, run_name, turn
from stepsmith.ui.pages import verdict_of


@plain_flow
def pipeline(overrides: list[str] = [], promote: bool = False, push: bool = False) -> State:  # noqa: B006
    """Generate, teach, clean, gate, train, evaluate and report. Only what has changed runs again.

    Args:
        overrides: Changes to params.yaml for this run alone, one an item, as train.learning_rate=1e-3.
            The run then gets a folder of its own under runs/.
        promote: Make the student champion if it beats the present one on fresh validation problems.
        push: Send the outputs and the response cache to the DVC remote.
    """
    changes = parse_overrides(overrides)
    with turn(WORKSPACE, push) as run:
        workspace = derive(WORKSPACE, run_name(), changes, ", ".join(overrides)) if changes else WORKSPACE
        run(workspace, "report")
        findings = [verdict_of(workspace)]
        if promote:
            findings.append(challenge(WORKSPACE, workspace, run).reason)
    return Completed(message=" ".join(findings))


if __name__ == "__main__":
    main(pipeline)

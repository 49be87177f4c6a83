"""The built-in flows, and what any flow needs: its turn, stages as tasks, and one message for a failure.

A flow's docstring is the text of its form in Prefect's pages.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC
from functools import partial, wraps
from typing import Any

from prefect import Flow, State, flow
from prefect.exceptions import FailedRun
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed
from pydantic import PositiveInt

from stepsmith.distributed.processes import interrupt_on_hangup
from stepsmith.errors import UserError
from stepsmith.experiments import improve as improving
from stepsmith.experiments import sweep as sweeping
from stepsmith.experiments.derive import derive, parse_overrides
from stepsmith.experiments.promotion import challenge
from stepsmith.experiments.series import Runner, queued
from stepsmith.orchestration.flow_runs import marked
from stepsmith.orchestration.home import home
from stepsmith.orchestration.pages import conclusion_of, show_data, show_findings, show_scores
from stepsmith.orchestration.stages import run_task, stage, stage_graph
from stepsmith.pipeline import remote
from stepsmith.workspace import Workspace


def _without_traceback[**Parameters](work: Callable[Parameters, Any]) -> Callable[Parameters, Any]:
    @wraps(work)
    def attempt(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        with marked(home(), flow_run.id):
            try:
                return work(*args, **kwargs)
            except UserError as error:
                return Failed(message=str(error))
            except KeyboardInterrupt:
                return Cancelled(message="Interrupted.")

    return attempt


def _adds_something(record: logging.LogRecord) -> bool:
    """After logging a failed state's message, Prefect raises it and logs it again with a traceback of its own code."""
    return not (record.exc_info and isinstance(record.exc_info[1], FailedRun))


def plain_flow[**Parameters](work: Callable[Parameters, State[Any]]) -> Flow[Parameters, Any]:
    """Prefect's `flow`, in which prints are logged and a user's mistake is one message."""
    logging.getLogger("prefect.flow_runs").addFilter(_adds_something)
    return flow(log_prints=True)(_without_traceback(work))


def main(started: Flow[..., Any]) -> None:
    """Run a flow as a program, with its default parameters."""
    interrupt_on_hangup()
    try:
        state = started(return_state=True)
    except KeyboardInterrupt:
        sys.exit(130)
    if state.is_cancelled():
        sys.exit(130)
    if not state.is_completed():
        sys.exit(f"Error: {state.message}")


def run_name() -> str:
    """A folder's name for this flow run. A retry from the UI gets the same one, and so goes on where it stopped."""
    return f"{flow_run.scheduled_start_time.astimezone(UTC):%Y%m%d-%H%M}-{flow_run.id[-6:]}"


def _require(state: State[Any]) -> None:
    if not state.is_completed():
        raise UserError(state.message)


def _run_stages(workspace: Workspace, target: str, label: str) -> None:
    states: dict[str, State[Any]] = {}
    for name, needs in stage_graph(workspace, target).items():
        states[name] = run_task(name + label, partial(stage, workspace, name), [states[needed] for needed in needs])
        # DVC deletes a stage's outputs before it runs, so a gate report that is there is this run's.
        if name == "validate" and workspace.gate_report.is_file():
            show_data(workspace)
        _require(states[name])
    if target == "report":
        show_scores(workspace)


@contextmanager
def turn(parent: Workspace, push: bool) -> Iterator[Runner]:
    """Wait for the workspace's other runs, then give a Runner whose stages are tasks of the current flow.

    With `push`, colleagues' responses are fetched first, and each run is pushed as it ends, even if it failed.
    A push that fails does not hold up the work; it fails the flow at the end.
    """
    pushes = []

    def run(workspace: Workspace, target: str) -> None:
        label = "" if workspace == parent else f" ({workspace.root.name})"
        failed = None
        try:
            _run_stages(workspace, target, label)
        except UserError as error:
            failed = error
        if push:
            pushes.append(run_task(f"push{label}", partial(remote.push, parent, workspace)))
        if failed:
            raise failed

    if push:
        remote.require(parent)
    with queued(parent):
        if push:
            _require(run_task("pull responses", partial(remote.pull_responses, parent)))
        yield run
    for state in pushes:
        _require(state)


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

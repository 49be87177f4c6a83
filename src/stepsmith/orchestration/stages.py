"""DVC's stages and other work as Prefect tasks: a live log, one message for a mistake, and retries for outages."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from subprocess import PIPE, STDOUT
from tempfile import NamedTemporaryFile
from typing import Any

from dvc.exceptions import DvcException
from dvc.repo import Repo
from prefect import State, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import TerminationSignal
from prefect.runtime import task_run
from prefect.states import Cancelled, Completed, Failed

from stepsmith.distributed.processes import child
from stepsmith.errors import Outage, UserError
from stepsmith.orchestration import repro
from stepsmith.workspace import Workspace

_RETRY_SECONDS = [15, 300]
_OUTAGE = "Outage"
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def _attempt(work: Callable[[], State[Any] | None]) -> State[Any] | None:
    try:
        return work()
    except UserError as error:
        if not isinstance(error, Outage) or task_run.run_count > len(_RETRY_SECONDS):
            return Failed(message=str(error))
        # If Prefect did the waiting, a Cancel meanwhile would count as a crash.
        seconds = _RETRY_SECONDS[task_run.run_count - 1]
        get_run_logger().warning("%s\nTrying again in %d seconds.", error, seconds)
        time.sleep(seconds)
        return Failed(name=_OUTAGE, message=str(error))


def run_task(name: str, work: Callable[[], State[Any] | None], after: Sequence[State[Any]] = ()) -> State[Any]:
    """Run `work` as a task of the current flow, and give the state in which it ended."""
    stops: list[BaseException] = []

    @task(
        name=name.split()[0],
        task_run_name=name.replace("{", "{{").replace("}", "}}"),
        retries=len(_RETRY_SECONDS),
        retry_condition_fn=lambda task, run, state: state.name == _OUTAGE,
        cache_policy=NO_CACHE,
    )
    def attempt() -> State[Any] | None:
        try:
            return _attempt(work)
        except (TerminationSignal, KeyboardInterrupt) as stop:
            stops.append(stop)
            return Cancelled(message="The run was stopped.")

    state = attempt(wait_for=list(after), return_state=True)
    if stops:
        raise stops[0]
    return state


def stage_graph(workspace: Workspace, target: str) -> dict[str, list[str]]:
    """`target` and the stages that lead to it, each with those that it directly needs, in the order to run them."""
    try:
        with Repo(str(workspace.root)) as repo:
            graph = repo.index.graph
            own = [stage for stage in graph if stage.path_in_repo == "dvc.yaml"]
            needs = {stage.name: [needed.name for needed in graph[stage] if needed in own] for stage in own}
    except DvcException as error:
        raise UserError(f"DVC cannot read the pipeline of {workspace.root}: {error}") from error
    before: dict[str, set[str]] = {}

    def visit(name: str) -> set[str]:
        if name not in before:
            before[name] = set(needs[name]).union(*map(visit, needs[name]))
        return before[name]

    # As with a plain `dvc repro`, the whole pipeline includes the stages that a user has added.
    for name in needs if target == "report" else [target]:
        visit(name)
    # Needs that others imply would only tangle the drawing on the run's page.
    return {name: [n for n in needs[name] if not any(n in before[other] for other in needs[name])] for name in before}


def _failure(name: str, status: int, lines: list[str]) -> UserError:
    """A stage ends a user's mistake with a message that opens with `Error: `, and an outage with EX_TEMPFAIL."""
    if status < 0:
        # Most often the kernel, for want of memory. Responses and checkpoints let the stage go on from there.
        return Outage(f"Stage {name} was killed by signal {-status}.")
    start = next((n for n in reversed(range(len(lines))) if lines[n].startswith("Error: ")), None)
    cause = "its log says why." if start is None else "\n".join(lines[start:]).removeprefix("Error: ")
    return (Outage if status == os.EX_TEMPFAIL else UserError)(f"Stage {name} failed: {cause}")


def stage(workspace: Workspace, name: str) -> State[Any]:
    """Have DVC bring one stage up to date."""
    environ = os.environ | {"PYTHONUNBUFFERED": "1", "TQDM_MININTERVAL": "15"}
    log, lines = get_run_logger(), []
    with NamedTemporaryFile() as record:
        command = [sys.executable, "-P", "-m", repro.__name__, name, record.name]
        with child(command, cwd=workspace.root, env=environ, stdout=PIPE, stderr=STDOUT) as process:
            for raw in process.stdout or ():
                if line := _TERMINAL_CODES.sub("", raw).rstrip():
                    log.info("%s", line)
                    lines.append(line)
            status = process.wait()
        ending = repro.Ending(status=status) if status else repro.Ending(*json.load(record))
    if ending.refusal:
        raise UserError(f"Stage {name} failed: {ending.refusal}")
    if ending.status:
        raise _failure(name, ending.status, lines)
    return Completed(name="Completed" if ending.ran else "Cached")

"""DVC's stages as Prefect tasks: the output is the live log, and only what waiting can cure is retried."""

import os
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from typing import Any

from dvc.exceptions import DvcException
from dvc.repo import Repo
from prefect import State, Task, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import TaskRun
from prefect.states import Completed, Failed

from stepsmith.errors import Outage, UserError
from stepsmith.ui.processes import child
from stepsmith.workspace import Workspace

_RETRY_SECONDS = [30, 300]
_OUTAGE = "Outage"
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# DVC repeats these after every stage.
_ADVICE = re.compile(
    r"To track the changes with git|To enable auto staging|\t(git add|dvc config) |Use `dvc push`|> exec "
    r"|(Generating|Updating) lock file|Data and pipelines are up to date"
)
_DVC_FAILURE = re.compile(r"ERROR: .*?(?:exited with (-?\d+))?$")


def failure(error: UserError) -> State[Any]:
    """A state that gives the message without a traceback, and tells `retried_task` whether to try again."""
    return Failed(name=_OUTAGE if isinstance(error, Outage) else "Failed", message=str(error))


def _may_pass(task: Task[..., Any], run: TaskRun, state: State[Any]) -> bool:
    return state.name == _OUTAGE


retried_task = task(
    retries=len(_RETRY_SECONDS),
    retry_delay_seconds=[*_RETRY_SECONDS],
    retry_condition_fn=_may_pass,
    cache_policy=NO_CACHE,
)


def stage_graph(workspace: Workspace, target: str) -> dict[str, list[str]]:
    """`target` and the stages that lead to it, each with those that it needs, in an order that runs those first."""
    try:
        with Repo(str(workspace.root)) as repo:
            graph = repo.index.graph
            needs = {stage.addressing: [n.addressing for n in graph[stage] if n.cmd] for stage in graph if stage.cmd}
    except DvcException as error:
        raise UserError(f"DVC cannot read the pipeline of {workspace.root}: {error}") from error
    order, wanted = list(TopologicalSorter(needs).static_order()), {target}
    for name in reversed(order):
        wanted.update(needs[name] if name in wanted else ())
    # As with a plain `dvc repro`, everything includes the stages that a user has added.
    return {name: needs[name] for name in order if name in wanted or target == "report"}


def _diagnosis(name: str, status: int, lines: list[str]) -> UserError:
    """DVC exits alike however a stage fails, and gives the stage's own status only in words."""
    at = next((n for n in reversed(range(len(lines))) if _DVC_FAILURE.match(lines[n])), len(lines))
    if found := next(map(_DVC_FAILURE.match, lines[at:]), None):
        if not found[1]:
            return UserError(f"Stage {name} failed: " + "\n".join(lines[at:]).removeprefix("ERROR: "))
        status = int(found[1])
    if status < 0:
        # Most often the kernel, for want of memory. Responses and checkpoints let the stage go on from there.
        return Outage(f"Stage {name} was killed by signal {-status}.")
    start = next((n for n in reversed(range(at)) if lines[n].startswith("Error: ")), max(at - 1, 0))
    cause = "\n".join(lines[start:at]).removeprefix("Error: ")
    return (Outage if status == os.EX_TEMPFAIL else UserError)(f"Stage {name} failed: {cause}")


@retried_task
def stage(workspace: Workspace, name: str) -> State[Any]:
    """Have DVC bring one stage up to date."""
    command = [sys.executable, "-m", "dvc", "repro", "--single-item", name]
    environ = os.environ | {"PYTHONUNBUFFERED": "1", "TQDM_MININTERVAL": "15"}
    log, lines = get_run_logger(), []
    with child(command, cwd=workspace.root, env=environ, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        for raw in process.stdout or ():
            if (line := _COLOURS.sub("", raw).rstrip()) and not _ADVICE.match(line):
                log.info("%s", line)
                lines.append(line)
        status = process.wait()
    if status:
        return failure(_diagnosis(name, status, lines))
    return Completed(name="Completed" if f"Running stage '{name}':" in lines else "Cached")

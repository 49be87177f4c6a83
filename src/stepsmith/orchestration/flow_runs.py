"""Finding runs on Prefect's server, and ending those whose process died without a word.

Prefect would show those as Running for ever.
"""

import atexit
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from filelock import FileLock, Timeout
from prefect import State
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import TERMINAL_STATES, FlowRun, StateType
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed

from stepsmith.workspace import Workspace

_AT_WORK = [StateType.RUNNING, StateType.CANCELLING]


def among(deployments: Collection[UUID]) -> DeploymentFilter:
    return DeploymentFilter.model_validate({"id": {"any_": list(deployments)}})


async def runs_of(
    client: PrefectClient, deployments: Collection[UUID], states: list[StateType], **criteria: Any
) -> list[FlowRun]:
    wanted = FlowRunFilter.model_validate({"state": {"type": {"any_": states}}, **criteria})
    runs: list[FlowRun] = []
    theirs = among(deployments)
    while page := await client.read_flow_runs(deployment_filter=theirs, flow_run_filter=wanted, offset=len(runs)):
        runs += page
    return runs


def _folder(workspace: Workspace) -> Path:
    return workspace.cache / "flow-runs"


def _lock(mark: Path) -> FileLock:
    return FileLock(mark.with_suffix(".lock"))


def _remove(mark: Path) -> None:
    mark.unlink(missing_ok=True)
    mark.with_suffix(".lock").unlink(missing_ok=True)


@contextmanager
def marked(workspace: Workspace, run_id: str) -> Iterator[None]:
    """Leave a mark with a lock. If the run is cut short the mark stays, and the lock lasts as long as this process."""
    mark = _folder(workspace) / f"{run_id}.run"
    (lock := _lock(mark)).acquire()
    atexit.register(lock.release)
    mark.touch()
    try:
        yield
    except Exception:
        _remove(mark)
        raise
    _remove(mark)


def _alive(mark: Path) -> bool:
    try:
        with _lock(mark).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _ending(run: FlowRun) -> State[Any]:
    if run.state_type in (StateType.CANCELLING, StateType.CANCELLED):
        return Cancelled()
    return Crashed(message="Its process or its server was killed. Retry goes on from where it stopped.")


async def _end(client: PrefectClient, run: FlowRun, unfinished: Collection[StateType]) -> None:
    for task in await client.read_task_runs(
        flow_run_filter=FlowRunFilter.model_validate({"id": {"any_": [run.id]}}),
        task_run_filter=TaskRunFilter.model_validate({"state": {"type": {"any_": set(StateType) - TERMINAL_STATES}}}),
    ):
        await client.set_task_run_state(task.id, _ending(run), force=True)
    if run.state_type in unfinished:
        await client.set_flow_run_state(run.id, _ending(run), force=True)


async def end_marked(client: PrefectClient, workspace: Workspace) -> None:
    """End the runs, served or not, whose mark has outlived their process."""
    for mark in _folder(workspace).glob("*.run"):
        # A run may end normally, and take its mark, while we look.
        if not _alive(mark) and mark.exists():
            with suppress(ObjectNotFound):
                await _end(client, await client.read_flow_run(UUID(mark.stem)), _AT_WORK)
            _remove(mark)


async def end_leftovers(client: PrefectClient, workspace: Workspace, deployments: Collection[UUID]) -> None:
    """End what an earlier `stepsmith ui` had begun, marked or not. Call it before this one begins any run."""
    begun = [StateType.PENDING, *_AT_WORK]
    for run in await runs_of(client, deployments, begun):
        if not (_folder(workspace) / f"{run.id}.run").exists():
            await _end(client, run, begun)
    await end_marked(client, workspace)

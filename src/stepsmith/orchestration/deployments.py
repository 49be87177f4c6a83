"""Serving a workspace's flows as Prefect deployments, which keep what was set in Prefect's pages."""

import asyncio
import logging
import re
import socket
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.exceptions import ObjectNotFound, PrefectHTTPStatusError
from prefect.runner import Runner
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.orchestration.flow_runs import end_leftovers, end_marked
from stepsmith.orchestration.scheduling import checked_schedules, drop_waiting, set_schedules, tend_waiting
from stepsmith.params import load_params
from stepsmith.params.series import Schedule
from stepsmith.tracking.addresses import mlflow_runs_page
from stepsmith.tracking.store import without_password
from stepsmith.workspace import Workspace

_POLL_SECONDS = 3
# A deployment's version, which the pages cannot edit, tells a user's pause from the one that stopping makes.
_SERVED, _STOPPED = "served", "stopped"
_SET_IN_THE_PAGES = {"schedules", "parameters", "tags", "job_variables", "concurrency_limit", "concurrency_options"}


def deployment_name(flow: str, workspace: Workspace) -> str:
    """It has the folder's name and a hash of where that lies, since a team's server holds many workspaces."""
    root = workspace.root.resolve()
    return re.sub(r"[^\w.@-]+", "-", f"{flow}@{root.name}-{digest(socket.gethostname(), str(root))[:6]}")


async def _require_server(client: PrefectClient) -> None:
    named = f"PREFECT_API_URL names {without_password(str(client.api_url)).rstrip('/')}"
    if error := await client.api_healthcheck():
        raise UserError(
            f"{named}, which does not answer as Prefect's API ({type(error).__name__}). "
            "It usually ends in /api; unset it to use a local server"
        )
    try:
        await client.hello()
    except PrefectHTTPStatusError as error:
        raise UserError(
            f"{named}, which answers {error.response.status_code}. "
            "If it has a login, set PREFECT_API_AUTH_STRING=user:password"
        ) from error


async def register(client: PrefectClient, runner: Runner, workspace: Workspace, flow: Flow[..., Any]) -> UUID:
    name, paused = deployment_name(flow.name, workspace), False
    with suppress(ObjectNotFound):
        held = await client.read_deployment_by_name(f"{flow.name}/{name}")
        if paused := held.paused and held.version == _SERVED:
            print(f"{name} stays paused, as it was in Prefect's pages.")
    summary = (flow.description or "").partition("Args:")[0].strip()
    ours = flow.__module__.startswith("stepsmith.")
    deployment = await flow.ato_deployment(
        name,
        description=f"{summary}\n\nRuns on {socket.gethostname()} in `{workspace.root.resolve()}`.",
        version=_SERVED,
        paused=paused,
        entrypoint_type=EntrypointType.MODULE_PATH if ours else EntrypointType.FILE_PATH,
    )
    # Prefect overwrites every field that counts as set, even with an empty value.
    deployment.model_fields_set.difference_update(_SET_IN_THE_PAGES)
    return await runner.aadd_deployment(deployment)


async def _pause(client: PrefectClient, deployments: list[UUID]) -> None:
    for deployment in deployments:
        with suppress(ObjectNotFound):
            if not (await client.read_deployment(deployment)).paused:
                await client.update_deployment(deployment, DeploymentUpdate(paused=True, version=_STOPPED))
    await drop_waiting(client, deployments)


async def _keep_doing(chore: Callable[[], Awaitable[None]], apology: str) -> None:
    complaint = None
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        try:
            await chore()
            complaint = None
        except Exception as error:  # Neither a half-edited file nor a server's bad minute may end a run.
            if complaint != str(error):
                complaint = str(error)
                print(f"{apology}: {complaint}", file=sys.stderr)


async def _serve(workspace: Workspace, flows: Sequence[Flow[..., Any]], schedules: dict[str, Schedule]) -> None:
    # Each run uses the whole machine, so the others wait on the server, oldest first.
    runner = Runner(limit=1, query_seconds=_POLL_SECONDS, prefetch_seconds=0, pause_on_shutdown=False)
    # It would say at every poll that they were "skipped".
    logging.getLogger("prefect.runner").addFilter(lambda record: "at capacity" not in record.getMessage())
    seen = None

    async def follow_params() -> None:
        nonlocal seen, schedules
        if (text := workspace.params.read_bytes()) != seen:
            if (found := await asyncio.to_thread(checked_schedules, workspace)) != schedules:
                await set_schedules(client, deployments, found)
            seen, schedules = text, found

    async def tend_runs() -> None:
        if runner.stopping:
            return
        if not runner.has_slots_available():
            await tend_waiting(client, ids)
        await end_marked(client, workspace)

    async with get_client() as client:
        await _require_server(client)
        deployments = {flow.name: await register(client, runner, workspace, flow) for flow in flows}
        ids = list(deployments.values())
        await end_leftovers(client, workspace, ids)
        # After a kill nothing was paused, and the times that have passed would all be made up.
        await drop_waiting(client, ids)
        await set_schedules(client, deployments, schedules)
        print(f"Prefect:   {without_password(get_current_settings().ui_url or '')}/deployments")
        tracking = load_params(workspace.params).tracking
        print(f"MLflow:    {await asyncio.to_thread(mlflow_runs_page, workspace.mlruns, tracking)}")
        print(f"Serving {', '.join(deployment_name(flow, workspace) for flow in deployments)}. Ctrl-C stops.")
        chores = asyncio.gather(
            _keep_doing(follow_params, "The schedules stay as they were"),
            _keep_doing(tend_runs, "The runs' states could not be checked"),
            return_exceptions=True,
        )
        try:
            await runner.start()
        finally:
            chores.cancel()
            await _pause(client, ids)


def serve(workspace: Workspace, flows: Sequence[Flow[..., Any]]) -> None:
    """Run what the server schedules for these flows until told to stop, which cancels the run and pauses them."""
    try:
        schedules = checked_schedules(workspace)
        if not get_current_settings().api.url:
            raise UserError("there is no Prefect server; run `stepsmith ui`, or set PREFECT_API_URL")
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve(workspace, flows, schedules))
    except UserError as error:
        sys.exit(f"Error: {error}")

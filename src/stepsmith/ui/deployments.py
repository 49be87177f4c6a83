"""A workspace's flows as Prefect deployments, whose schedules follow params.yaml."""

import asyncio
import json
import logging
import re
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.schedules import CronSchedule
from prefect.runner import Runner
from prefect.settings import get_current_settings

from stepsmith import remote
from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.params import load_params
from stepsmith.runs.derive import overridden
from stepsmith.schedules import Schedule
from stepsmith.tracking import without_password
from stepsmith.ui.addresses import mlflow_page
from stepsmith.workspace import Workspace

# Marks the schedules that come from params.yaml. Those made in Prefect's UI are left alone.
_SLUG = "params:"
_POLL_SECONDS = 3


def deployment_name(flow: str, workspace: Workspace) -> str:
    """It has the folder's name and a hash of where that lies, since a team's server holds many workspaces."""
    root = workspace.root.resolve()
    return re.sub(r"[^\w.@-]+", "-", f"{flow}@{root.name}-{digest(socket.gethostname(), str(root))[:6]}")


def _checked_schedules(workspace: Workspace) -> dict[str, Schedule]:
    """Mistakes are found now, and not by a run in the night."""
    schedules = load_params(workspace.params).schedules
    for name, schedule in schedules.items():
        try:
            if schedule.overrides:
                overridden(workspace, schedule.overrides)
            if schedule.push:
                remote.require(workspace)
            CronSchedule(cron=schedule.cron, timezone=schedule.timezone)
        except (UserError, ValueError) as error:
            raise UserError(f"schedules.{name}: {error}") from error
    return schedules


def _for_prefect(name: str, schedule: Schedule) -> DeploymentScheduleCreate:
    parameters: dict[str, Any] = {"push": schedule.push}
    if schedule.flow == "pipeline":
        overrides = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in schedule.overrides.items()]
        parameters |= {"overrides": overrides, "promote": schedule.promote}
    cron = CronSchedule(cron=schedule.cron, timezone=schedule.timezone)
    return DeploymentScheduleCreate(schedule=cron, parameters=parameters, slug=_SLUG + name)


async def _set_schedules(deployments: dict[str, UUID], schedules: dict[str, Schedule]) -> None:
    """An unchanged schedule is not touched, so one that was paused in the UI stays paused."""
    async with get_client() as client:
        for flow, deployment in deployments.items():
            wanted = [_for_prefect(name, schedule) for name, schedule in schedules.items() if schedule.flow == flow]
            for held in await client.read_deployment_schedules(deployment):
                new = [
                    w
                    for w in wanted
                    if (w.slug, w.schedule, w.parameters) != (held.slug, held.schedule, held.parameters)
                ]
                if new == wanted and (held.slug or "").startswith(_SLUG):
                    await client.delete_deployment_schedule(deployment, held.id)
                wanted = new
            if wanted:
                await client.create_deployment_schedules(deployment, wanted)
    listed = [f"{name} ({s.flow} at '{s.cron}', {s.timezone})" for name, s in schedules.items()]
    print(f"Schedules: {'; '.join(listed) or 'none in params.yaml'}")


async def _follow_params(workspace: Workspace, deployments: dict[str, UUID], schedules: dict[str, Schedule]) -> None:
    seen, complaint = None, None
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        try:
            if (text := workspace.params.read_bytes()) != seen:
                if (found := await asyncio.to_thread(_checked_schedules, workspace)) != schedules:
                    await _set_schedules(deployments, found)
                seen, schedules, complaint = text, found, None
        except Exception as error:  # Neither a half-edited file nor a server's bad minute may end a run.
            if complaint != str(error):
                complaint = str(error)
                print(f"The schedules stay as they were: {complaint}", file=sys.stderr)


async def _serve(workspace: Workspace, flows: Sequence[Flow[..., Any]]) -> None:
    schedules, settings = _checked_schedules(workspace), get_current_settings()
    if not settings.api.url:
        raise UserError("there is no Prefect server; run `stepsmith ui`, or set PREFECT_API_URL")
    async with get_client() as client:
        if error := await client.api_healthcheck():
            raise UserError(
                f"PREFECT_API_URL names {without_password(settings.api.url)}, which does not answer as Prefect's API "
                f"({type(error).__name__}). It usually ends in /api; unset it to use a local server"
            )
    # Each run uses the whole machine, so the others wait on the server, oldest first.
    runner = Runner(limit=1, query_seconds=_POLL_SECONDS, prefetch_seconds=0)
    # It would say at every poll that they were "skipped".
    logging.getLogger("prefect.runner").addFilter(lambda record: "at capacity" not in record.getMessage())
    where = f"Runs on {socket.gethostname()} in `{workspace.root.resolve()}`."
    deployments = {}
    for flow in flows:
        summary = (flow.description or "").partition("Args:")[0].strip()
        name = deployment_name(flow.name, workspace)
        deployment = await flow.ato_deployment(name, description=f"{summary}\n\n{where}")
        deployments[flow.name] = await runner.aadd_deployment(deployment)
    await _set_schedules(deployments, schedules)
    print(f"Prefect:   {without_password(settings.ui_url or '')}/deployments\nMLflow:    {mlflow_page()}")
    print(f"Serving {', '.join(deployment_name(flow, workspace) for flow in deployments)}. Ctrl-C stops.")
    following = asyncio.create_task(_follow_params(workspace, deployments, schedules))
    try:
        await runner.start()
    finally:
        following.cancel()


def serve(workspace: Workspace, flows: Sequence[Flow[..., Any]]) -> None:
    """Run what the server schedules for these flows until told to stop, which cancels the run and pauses them."""
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve(workspace, flows))
    except UserError as error:
        sys.exit(f"Error: {error}")

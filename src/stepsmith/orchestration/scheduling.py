"""Prefect's schedules follow params.yaml, and a change to one costs the others nothing."""

import json
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, DeploymentUpdate
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.client.schemas.schedules import CronSchedule
from prefect.states import AwaitingConcurrencySlot

from stepsmith.errors import UserError
from stepsmith.experiments.derive import overridden
from stepsmith.orchestration.flow_runs import among, runs_of
from stepsmith.params import load_params
from stepsmith.params.series import Schedule
from stepsmith.pipeline import remote
from stepsmith.workspace import Workspace

# Marks the schedules that come from params.yaml. Those made in Prefect's pages are left alone.
_SLUG = "params:"


def checked_schedules(workspace: Workspace) -> dict[str, Schedule]:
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


async def _waiting(client: PrefectClient, deployments: list[UUID]) -> list[FlowRun]:
    """The runs that schedules have fired, and that have never begun."""
    due = {"before_": datetime.now(UTC)}
    runs = await runs_of(client, deployments, [StateType.SCHEDULED], next_scheduled_start_time=due)
    return [run for run in runs if run.auto_scheduled and not run.run_count]


async def drop_waiting(client: PrefectClient, deployments: list[UUID]) -> None:
    for run in await _waiting(client, deployments):
        await client.delete_flow_run(run.id)


async def tend_waiting(client: PrefectClient, deployments: list[UUID]) -> None:
    """Drop the waiting runs of schedules that are gone or paused, and shelter the rest.

    When any schedule is deleted, Prefect deletes all of its deployment's waiting runs but those that await a slot.
    """
    if not (waiting := await _waiting(client, deployments)):
        return
    held = await client.read_deployments(deployment_filter=among(deployments))
    firing = {schedule.id for each in held if not each.paused for schedule in each.schedules if schedule.active}
    for run in waiting:
        if run.created_by and run.created_by.id not in firing:
            await client.delete_flow_run(run.id)
        elif run.state_name != "AwaitingConcurrencySlot":
            await client.set_flow_run_state(run.id, AwaitingConcurrencySlot(scheduled_time=run.expected_start_time))


async def set_schedules(client: PrefectClient, deployments: dict[str, UUID], schedules: dict[str, Schedule]) -> None:
    """An unchanged schedule is not touched, so one that was paused in the pages stays paused."""
    for flow, deployment in deployments.items():
        new = {_SLUG + name: _for_prefect(name, each) for name, each in schedules.items() if each.flow == flow}
        old = []
        for held in await client.read_deployment_schedules(deployment):
            if (slug := held.slug or "").startswith(_SLUG):
                if slug in new and (new[slug].schedule, new[slug].parameters) == (held.schedule, held.parameters):
                    del new[slug]
                else:
                    old.append(held.id)
        for schedule in old:
            await tend_waiting(client, [deployment])
            await client.delete_deployment_schedule(deployment, schedule)
        if new:
            await client.create_deployment_schedules(deployment, list(new.values()))
        if old or new:
            await tend_waiting(client, [deployment])
            # The coming runs of an updated deployment are planned within seconds. Others' take up to a minute.
            await client.update_deployment(deployment, DeploymentUpdate())
    listed = [f"{name} ({s.flow} at '{s.cron}', {s.timezone})" for name, s in schedules.items()]
    print(f"Schedules: {'; '.join(listed) or 'none in params.yaml'}")

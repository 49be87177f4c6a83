"""Finding runs on Prefect's server."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun, StateType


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

"""What a run took in time and money. None of it is in metrics.json, which the same params must reproduce."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from stepsmith.models.endpoints.ledger import Spend
from stepsmith.models.endpoints.settings import EndpointSettings
from stepsmith.reporting.outcome import Outcome


@dataclass(frozen=True)
class StageCost:
    """The work that first made a stage's outputs, in whichever run that was."""

    attempts: list[float | None]
    """The seconds of each, up to the first that finished. One that was killed outright has None."""
    charged: Spend

    @property
    def seconds(self) -> float:
        return sum(filter(None, self.attempts))


@dataclass(frozen=True)
class TeacherCost:
    traces: int
    prompt_tokens: int
    tokens: int
    money: float | None
    """Those tokens at the endpoint's prices, whoever paid and whenever. A local teacher has None."""


@dataclass(frozen=True)
class Costs:
    stages: dict[str, StageCost | None]
    """None for a stage whose outputs were made elsewhere."""
    teachers: dict[str, TeacherCost]
    new: Spend
    """What endpoints have charged under exactly these params. A run that reused everything has nothing."""


def teacher_costs(outcome: Outcome, endpoints: Mapping[str, EndpointSettings]) -> dict[str, TeacherCost]:
    columns = ["teacher", "prompt_tokens", "tokens"]
    traces = pa.concat_tables([outcome.kept.select(columns), outcome.rejected.select(columns)])
    sums = traces.group_by("teacher").aggregate([([], "count_all"), ("prompt_tokens", "sum"), ("tokens", "sum")])
    costs = {}
    for row in sums.sort_by("teacher").to_pylist():
        endpoint = endpoints.get(outcome.params["teachers"].get(row["teacher"], {}).get("endpoint"))
        tokens = row["prompt_tokens_sum"], row["tokens_sum"]
        costs[row["teacher"]] = TeacherCost(row["count_all"], *tokens, endpoint.cost(*tokens) if endpoint else None)
    return costs

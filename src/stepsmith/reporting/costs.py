"""What a run took in time and money. None of it is in metrics.json, which the same params must reproduce."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from stepsmith.models.inference.endpoints.ledger import Spend
from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.reporting.outcome import Outcome, Rows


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
    """What endpoints have charged to `account`."""
    account: str = ""
    """Names the run in its ledger. Runs that ask the same of endpoints share it."""

    @property
    def total(self) -> StageCost | None:
        """None unless every stage was timed here."""
        timed = [cost for cost in self.stages.values() if cost]
        if not timed or len(timed) < len(self.stages):
            return None
        charged = Spend(sum(cost.charged.tokens for cost in timed), sum(cost.charged.money for cost in timed))
        return StageCost([seconds for cost in timed for seconds in cost.attempts], charged)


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


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"


def _money(amount: float) -> str:
    return f"{amount:.2g}" if 0 < amount < 0.1 else f"{amount:,.2f}"


def _stage_row(stage: str, cost: StageCost | None, note: str = "") -> dict[str, str]:
    if not cost:
        return {"stage": stage, "time": "not timed here", "endpoint tokens": "", "charged": "", "": ""}
    time = "over " * (None in cost.attempts) + _duration(cost.seconds)
    tokens, money = cost.charged
    return {"stage": stage, "time": time, "endpoint tokens": f"{tokens:,}", "charged": _money(money), "": note}


def stage_rows(costs: Costs) -> Rows:
    rows = [
        _stage_row(stage, cost, f"in {len(cost.attempts)} attempts" if cost and len(cost.attempts) > 1 else "")
        for stage, cost in costs.stages.items()
    ]
    return rows + ([_stage_row("all", costs.total)] if costs.total else [])


def teacher_rows(costs: Costs) -> Rows:
    return [
        {
            "teacher": name,
            "traces": f"{cost.traces:,}",
            "prompt tokens": f"{cost.prompt_tokens:,}" if cost.prompt_tokens else "",
            "written tokens": f"{cost.tokens:,}" if cost.tokens else "",
            "price": "" if cost.money is None else _money(cost.money),
        }
        for name, cost in costs.teachers.items()
    ]

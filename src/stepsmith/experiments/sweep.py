"""A grid of runs that share their common stages through DVC's cache, and end in one comparison."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from math import prod
from typing import Any

from stepsmith.errors import UserError
from stepsmith.experiments.derive import Overrides, derive, overridden
from stepsmith.experiments.series import Findings, Runner
from stepsmith.experiments.standings import Result, conclusion, standings
from stepsmith.hashing import digest
from stepsmith.params import RUNTIME_SECTIONS, Params, load_params
from stepsmith.params.series import SweepSettings
from stepsmith.pipeline.report import publish_finished, read_outcome
from stepsmith.settings import checked
from stepsmith.tracking.addresses import directions
from stepsmith.tracking.store import TrackingUnavailable
from stepsmith.workspace import Workspace

MOST_RUNS = 256


def _shown(point: Overrides) -> list[str]:
    return [f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in point.items()]


def arms(settings: SweepSettings) -> dict[str, Overrides]:
    """Each setting's overrides, by a label that names what differs among them."""
    if not (settings.grid or settings.cases or settings.seeds > 1):
        raise UserError("there is nothing to sweep; give a grid, seeds, or a `sweep` section in params.yaml")
    count = prod(map(len, settings.grid.values())) * max(1, len(settings.cases))
    if count * settings.seeds > MOST_RUNS:
        raise UserError(f"the sweep has {count * settings.seeds:,} runs, and the limit is {MOST_RUNS}")
    found: dict[str, Overrides] = {}
    for (case, overrides), *values in product((settings.cases or {"": {}}).items(), *settings.grid.values()):
        point = dict(zip(settings.grid, values, strict=True))
        differing = {key: value for key, value in point.items() if len(settings.grid[key]) > 1 or count == 1}
        found[", ".join(filter(None, [case, *_shown(differing)]))] = overrides | point
    return found


def _repeats(parent: Workspace, settings: SweepSettings) -> list[tuple[str, Overrides]]:
    """Each run's setting, with the seed that it adds. Every run's params are checked here, before any of them works."""
    planned = {label: Params.model_validate(overridden(parent, arm)) for label, arm in arms(settings).items()}
    if settings.seeds == 1:
        return [(label, {}) for label in planned]
    if len(settings.grid.get("train.seed", ())) > 1:
        raise UserError("give either several seeds or several values of train.seed, not both")
    if not any(params.train.enabled for params in planned.values()):
        raise UserError("seeds change only training, and train.enabled is false")
    return [
        (label, {"train.seed": params.training_seed + repeat} if params.train.enabled else {})
        for label, params in planned.items()
        for repeat in range(settings.seeds if params.train.enabled else 1)
    ]


def sweep_name(parent: Workspace, repeats: object, arms: Iterable[Mapping[str, Any]]) -> str:
    """The same for a sweep that goes on after a cap was raised."""
    results = [{k: v for k, v in overridden(parent, arm).items() if k not in RUNTIME_SECTIONS} for arm in arms]
    return "sweep-" + digest(repeats, repr(results), load_params(parent.params).extra_bodies())[:8]


def sweep(
    parent: Workspace, run: Runner, grid: Mapping[str, Sequence[Any]] | None = None, seeds: int | None = None
) -> Findings:
    """Run `grid`, or else params.yaml's sweep. A run that fails leaves the others to finish."""
    written = load_params(parent.params).sweep
    given = {"grid": grid} if grid else {"grid": written.grid, "cases": written.cases}
    settings = checked(SweepSettings, given | {"seeds": written.seeds if seeds is None else seeds}, "the sweep")
    planned, repeats = arms(settings), _repeats(parent, settings)
    name = sweep_name(parent, repeats, planned.values())
    runs = []
    for number, (setting, seed) in enumerate(repeats, 1):
        label = ", ".join(filter(None, [setting, *_shown(seed)]))
        runs.append((setting, label, derive(parent, f"{name}-{number}", {**planned[setting], **seed}, label)))
    results, failed, mlflow = [], [], ""
    for setting, label, workspace in runs:
        try:
            run(workspace, "report")
        except UserError:
            failed.append(f"{label} ({workspace.root})")
            continue
        with suppress(TrackingUnavailable):  # The report stage has said so.
            mlflow = directions(parent.mlruns, publish_finished(workspace).runs)
        results.append(Result.of(read_outcome(workspace), setting or "params.yaml", label, workspace.root.name))
    findings = Findings(parent.runs / name, standings(results), conclusion(results, failed), not failed, mlflow)
    findings.write()
    return findings

"""Running gates as a Great Expectations checkpoint."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations import ExpectColumnValuesToBeBetween, ExpectColumnValuesToBeNull
from great_expectations.expectations.expectation import Expectation

from stepsmith.gates.report import GateReport, GateResult, write_pages

_ROWS_SHOWN = 20


@dataclass(frozen=True)
class Gate:
    """One measurement of each of some rows, and what is expected of it."""

    suite: str
    name: str
    requires: str
    values: Sequence[str | float | None]
    """With bounds, a number for each row. Without, each row's fault, or None."""
    label: Callable[[int], str]
    """Names the row at a place."""
    found: str
    """What was measured, in words. `{valid}` and `{faulty}` each become a count, as "3 of 80 traces"."""
    unit: str = "traces"
    bounds: tuple[float | None, float | None] | None = None
    mostly: float = 1.0
    enforced: bool = True


def run_checkpoints(gates: Sequence[Gate], docs: Path) -> GateReport:
    """Evaluate `gates`, and write their Data Docs into `docs`."""
    # A checkpoint validates one table, so gates are grouped by what they count.
    groups: dict[str, list[Gate]] = {}
    for gate in gates:
        groups.setdefault(f"{gate.suite} of {gate.unit}".replace(" ", "-"), []).append(gate)
    results = {}
    with TemporaryDirectory() as site:
        context = gx.get_context(mode="ephemeral", project_config=_config(site))
        source = context.data_sources.add_pandas("stepsmith")
        for name, members in groups.items():
            batch = source.add_dataframe_asset(name).add_batch_definition_whole_dataframe(name)
            suite = context.suites.add(gx.ExpectationSuite(name, [_expectation(gate) for gate in members]))
            definition = gx.ValidationDefinition(name=name, data=batch, suite=suite)
            checkpoint = gx.Checkpoint(
                name=name,
                validation_definitions=[context.validation_definitions.add(definition)],
                result_format={"result_format": "SUMMARY", "partial_unexpected_count": _ROWS_SHOWN},
            )
            frame = pd.DataFrame({gate.name: _column(gate) for gate in members})
            (run,) = context.checkpoints.add(checkpoint).run({"dataframe": frame}).run_results.values()
            by_column = {r.expectation_config.kwargs["column"]: r for r in run.results if r.expectation_config}
            for gate in members:
                results[gate.suite, gate.name] = name, _result(gate, by_column[gate.name])
        context.build_data_docs()
        ordered = [results[gate.suite, gate.name] for gate in gates]
        write_pages(Path(site), ordered, docs)
    return GateReport(tuple(result for _, result in ordered))


def _config(site: str) -> DataContextConfig:
    builder = {
        "class_name": "SiteBuilder",
        "show_how_to_buttons": False,
        "store_backend": {"class_name": "TupleFilesystemStoreBackend", "base_directory": site},
        "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
    }
    return DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(),
        progress_bars=ProgressBarsConfig(globally=False),
        data_docs_sites={"gates": builder},
    )


def _expectation(gate: Gate) -> Expectation:
    description = f"{'' if gate.enforced else 'Only measured, and cannot fail. '}{gate.requires}"
    mostly = gate.mostly if gate.enforced else 0.0
    shared: dict[str, Any] = {"column": gate.name, "mostly": mostly, "description": description}
    if gate.bounds is None:
        return ExpectColumnValuesToBeNull(**shared)
    return ExpectColumnValuesToBeBetween(min_value=gate.bounds[0], max_value=gate.bounds[1], **shared)


def _column(gate: Gate) -> pd.Series:
    if gate.bounds is not None:
        return pd.Series(gate.values, dtype=float)
    # Data Docs put values into their pages as they are, and these quote teachers.
    faults = [None if fault is None else html.escape(_row(gate, i)) for i, fault in enumerate(gate.values)]
    return pd.Series(faults, dtype=object)


def _row(gate: Gate, place: int) -> str:
    value = gate.values[place]
    return f"{gate.label(place)}: {f'{value:.6g}' if isinstance(value, float) else str(value)[:200]}"


def _result(gate: Gate, result: gx.core.ExpectationValidationResult) -> GateResult:
    if "unexpected_count" not in result.result:  # A checkpoint reports its own errors rather than raising.
        raise RuntimeError(f"gate {gate.name} could not be evaluated: {result.exception_info}")
    total, faulty = len(gate.values), result.result["unexpected_count"]
    counts = {"valid": f"{total - faulty:,} of {total:,} {gate.unit}", "faulty": f"{faulty:,} of {total:,} {gate.unit}"}
    return GateResult(
        suite=gate.suite,
        name=gate.name,
        passed=bool(result.success),
        enforced=gate.enforced,
        requires=gate.requires,
        observed=gate.found.format(**counts) if total else f"there are no {gate.unit} to check",
        rows=[_row(gate, place) for place in result.result["partial_unexpected_index_list"]],
    )

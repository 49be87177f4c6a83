"""Measuring the final training data afresh, and passing the measurements through the gates."""

from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from stepsmith.answers.grading import Grader
from stepsmith.cleaning.clean import KEPT
from stepsmith.cleaning.lengths import RowTokens, count_tokens, exact_above
from stepsmith.cleaning.settings import CleaningSettings
from stepsmith.gates.checkpoint import run_checkpoints
from stepsmith.gates.leakage import leakage_gates
from stepsmith.gates.quality import length_gate, reasoning_gate, supply_gates, temperature_gates, trace_gates
from stepsmith.gates.report import GateReport
from stepsmith.gates.schema import Rows, columns_gate, problems_gate
from stepsmith.gates.settings import GateSettings
from stepsmith.records import Problem, Split


def validate(
    kept: pa.Table,
    rejected: pa.Table,
    problems: Mapping[Split, Sequence[Problem]],
    examples: Sequence[Problem],
    settings: GateSettings,
    *,
    cleaning: CleaningSettings,
    row_tokens: RowTokens,
    max_tokens: int,
    graders: Mapping[str, Grader],
    temperatures: Mapping[str, tuple[float, float]],
    probe_rows: Mapping[Split, pa.Table],
    docs: Path,
    practised: Sequence[Problem] = (),
    templated: Container[str] = (),
    can_think: Callable[[], bool] | None = None,
) -> GateReport:
    """Run every suite, and write Data Docs at `docs/index.html`.

    `examples` are the worked examples shown in prompts, and `temperatures` each teacher's configured range.
    `practised` are the problems that reinforcement learning draws from.
    `templated` has the ids of the held-out problems that share their wording with others of their source.
    `can_think` says whether the student's prompt leaves room for reasoning, and is None if none is to be trained.
    """
    columns = columns_gate(kept)
    if any(columns.values):
        return run_checkpoints([columns], docs)
    train = problems.get("train", ())
    held_out = [*problems.get("validation", ()), *problems.get("test", ())]
    rows = Rows.of(kept.select(KEPT.names).cast(KEPT), train)
    texts = [trace.whole for trace in rows.traces]
    bounded = exact_above(max_tokens, row_tokens)
    gates = [
        columns,
        problems_gate(rows, train),
        *leakage_gates(rows, held_out, examples, probe_rows, templated, practised),
        *trace_gates(rows, settings, cleaning, graders),
        length_gate(rows, count_tokens(bounded, rows.problems, texts), max_tokens, cleaning),
        reasoning_gate(rows, can_think),
        *temperature_gates(rows, temperatures, settings),
        *supply_gates(rows, rejected, train, settings),
    ]
    return run_checkpoints(gates, docs)

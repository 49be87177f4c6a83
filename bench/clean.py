"""Cleaning and gating 200,000 traces, tokenization and Data Docs included.

No other tool does this work, so each value is a target over what was measured: above 1 meets it.
"""

import resource
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pyarrow.compute as pc

from bench import public_data
from bench._memory import memory_samples
from bench._traces import make_traces
from stepsmith.cleaning.clean import clean_traces, funnel
from stepsmith.cleaning.lengths import RowTokens, student_tokens
from stepsmith.cleaning.settings import CleaningSettings
from stepsmith.gates.settings import GateSettings
from stepsmith.gates.validate import validate
from stepsmith.importing.loading import load_file
from stepsmith.records import Trace
from stepsmith.tables import to_table

_TRACES = 200_000
_TARGET_SECONDS, _TARGET_BYTES, _TARGET_GROWTH = 120, 3e9, 12


def seconds_for(count: int, row_tokens: RowTokens) -> float:
    data = public_data()
    test = [*load_file(data / "gsm8k/test.jsonl"), *load_file(data / "arc/test.jsonl")]
    train, traces, planted = make_traces(data, count)
    table = to_table(Trace, traces)
    del traces
    settings = CleaningSettings()
    shared = {"row_tokens": row_tokens, "max_tokens": 1024, "graders": {}}

    start = time.perf_counter()
    kept, rejected = clean_traces(table, train, test, settings, **shared)
    cleaned = time.perf_counter()
    with TemporaryDirectory() as docs:
        verdict = validate(
            kept,
            rejected,
            {"train": train, "test": test},
            train[:2],
            GateSettings(),
            cleaning=settings,
            temperatures={"teacher": (0.1, 0.9)},
            probe_rows={},
            docs=Path(docs),
            **shared,
        )
    end = time.perf_counter()

    tokens = sum(pc.sum(part["row_tokens"]).as_py() for part in (kept, rejected))
    prompts = sum(row_tokens(train, [""] * len(train))) * count // len(train)
    found = Counter[str]()
    for row in funnel(kept, rejected):
        found[row["reason"]] += row["count"]
    print(f"{count:,} traces, {(tokens - prompts) / 1e6:.1f}M tokens ({tokens / 1e6:.1f}M with prompts)")
    print(f"  clean {cleaned - start:.1f} s, gates {end - cleaned:.1f} s: {verdict.explain()}")
    print("  found/planted:", ", ".join(f"{name} {found[name]:,}/{planted[name]:,}" for name in found | planted))
    if not verdict.passed:
        raise RuntimeError("the cleaned traces failed the gates")
    return end - start


def run() -> dict[str, float]:
    row_tokens = student_tokens("HuggingFaceTB/SmolLM2-135M-Instruct")
    with memory_samples(psutil.Process()) as samples:
        tenth, whole = seconds_for(_TRACES // 10, row_tokens), seconds_for(_TRACES, row_tokens)
    peak = max(*samples, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
    print(f"{whole:.1f} s, {peak / 1e9:.2f} GB at most, {whole / tenth:.1f} times the cost of a tenth")
    return {
        "target_over_seconds": _TARGET_SECONDS / whole,
        "target_over_memory": _TARGET_BYTES / peak,
        "target_over_growth": _TARGET_GROWTH / (whole / tenth),
    }

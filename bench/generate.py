"""Generation: verified problems a second on one core, and the memory for a million.

No peer verifies its puzzles, so each value is the measurement over its target: 1 just meets it.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pyarrow.parquet as pq

from bench._memory import memory_samples
from stepsmith.tasks.catalog import NAMES, get_task
from stepsmith.tasks.generation import generate

LEVEL, COUNT = 3, 3000
MILLION_TASK, MEMORY_TARGET = "numeric-3d", 10**9


def _speed(name: str) -> float:
    task, target = get_task(name), 500 if name.startswith("physics") or name.endswith("3d") else 2000
    start = time.perf_counter()
    problems = list(generate(task, COUNT, level=LEVEL))
    rate = COUNT / (time.perf_counter() - start)
    if problems != list(generate(task, COUNT, level=LEVEL, workers=2)):
        raise AssertionError(f"{name}: two workers gave other problems than one")
    # Only one draw in ten belongs to the test split.
    start = time.perf_counter()
    held_out = len(list(generate(task, COUNT // 10, level=LEVEL, split="test")))
    test_rate = held_out / (time.perf_counter() - start)
    print(f"{name:12} {rate:7,.0f} a second (target {target:,}); test split {test_rate:,.0f}")
    return rate / target


def _memory() -> float:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "million.parquet")
        command = [sys.executable, "-c", "from stepsmith.cli import main; main()", "generate", MILLION_TASK]
        start = time.perf_counter()
        child = psutil.Popen([*command, f"--level={LEVEL}", "--count=1000000", f"--out={out}"])
        with memory_samples(child) as samples:
            largest = os.wait4(child.pid, 0)[2].ru_maxrss * 1024
        peak = max(*samples, largest)
        rows = pq.read_metadata(out).num_rows
    print(f"{rows:,} problems of {MILLION_TASK} in {time.perf_counter() - start:.0f} s, peak {peak / 1e6:.0f} MB")
    return MEMORY_TARGET / peak


def run() -> dict[str, float]:
    # First, because a child's peak memory starts from its parent's.
    memory = _memory()
    return {name: _speed(name) for name in NAMES} | {"million-rows-memory": memory}

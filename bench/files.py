"""Reading a user's 200,000 traces (300 MB), beside pandas with its type guessing switched off."""

import csv
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path

import pandas as pd

from bench import public_data
from stepsmith.importing.loading import load_file
from stepsmith.importing.reading import read_rows

ROWS = 200_000
TRACES_PER_QUESTION = 4
PEERS: dict[str, Callable[[Path], object]] = {
    "jsonl": partial(pd.read_json, lines=True, dtype=False, convert_dates=False),
    "csv": partial(pd.read_csv, dtype=str, keep_default_na=False),
}


def run() -> dict[str, float]:
    speed_ups = {}
    with tempfile.TemporaryDirectory() as folder:
        files = {form: Path(folder, f"traces.{form}") for form in PEERS}
        _write(files["jsonl"], files["csv"])
        for form, path in files.items():
            ours, peer = _seconds(read_rows, path), _seconds(PEERS[form], path)
            print(f"{form}, {path.stat().st_size / 1e6:.0f} MB: {ours:.1f} s; pandas {peer:.1f} s")
            speed_ups[form] = peer / ours
        print(f"as Problems, with golds checked and splits drawn: {_seconds(load_file, files['jsonl']):.1f} s")
    return speed_ups


def _write(json_path: Path, csv_path: Path) -> None:
    real = read_rows(public_data() / "responses/gsm8k_r1_distill.jsonl").to_pylist()
    with (
        json_path.open("w", encoding="utf-8") as lines,
        csv_path.open("w", encoding="utf-8", newline="") as file,
    ):
        cells = csv.DictWriter(file, list(real[0]))
        cells.writeheader()
        for number, source in zip(range(ROWS // TRACES_PER_QUESTION), cycle(real), strict=False):
            for sample in range(TRACES_PER_QUESTION):
                response = f"{sample}. {source['response'][-1150:]}"
                row = {**source, "question": f"{number}. {source['question']}", "response": response}
                lines.write(json.dumps(row, ensure_ascii=False) + "\n")
                cells.writerow(row)


def _seconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start

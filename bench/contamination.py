"""Decontaminating sets made from 50 templates, a fifth of them held out.

Ten times the rows should take at most 15 times as long. Each value is that target over what was measured.
"""

import json
import re
import time
from random import Random

from bench import public_data
from stepsmith.cleaning.contamination import screen
from stepsmith.records import Problem

_ROWS, _TARGET_GROWTH = (2_000, 20_000, 200_000), 15


def seconds_for(templates: list[str], count: int) -> float:
    random, questions = Random(0), dict[str, None]()
    while len(questions) < count:
        questions[re.sub(r"\d+", lambda _: str(random.randint(2, 999)), random.choice(templates))] = None
    problems = [Problem(str(n), "task", "train", 1, q, "1", "number", str(n)) for n, q in enumerate(questions)]
    train, test = problems[count // 5 :], problems[: count // 5]
    start = time.process_time()
    dropped, _ = screen(train, test, {"task"})
    seconds = time.process_time() - start
    print(f"{count:,} rows: {seconds:.2f} s of CPU time, {len(dropped):,} dropped")
    return seconds


def run() -> dict[str, float]:
    results = {}
    for name, file in {"made_up": "layouts/fifty_templates.jsonl", "gsm8k": "gsm8k/train.jsonl"}.items():
        rows = map(json.loads, (public_data() / file).read_text(encoding="utf-8").splitlines())
        frames = dict.fromkeys(re.sub(r"\d+", "0", row["question"]) for row in rows)
        templates = [frame for frame in frames if frame.count("0") > 1][:50]
        seconds = [seconds_for(templates, count) for count in _ROWS]
        for count, tenth, whole in zip(_ROWS[1:], seconds, seconds[1:], strict=False):
            results[f"target_over_growth_{name}_{count}"] = _TARGET_GROWTH / (whole / tenth)
    return results

"""A large set of traces to clean: real sentences, fresh arithmetic, and a share of planted faults."""

import json
import re
from collections import Counter
from pathlib import Path
from random import Random

from stepsmith.records import Problem, Trace
from stepsmith.tasks.task import worked

SAMPLES = 4
_FAULTS = {"wrong_answer": 0.02, "false_step": 0.01, "looping": 0.005, "chatter": 0.005, "cut_off": 0.01}
_STEPS = (
    "That makes {a} {sign} {b} = {c} {noun} so far.",
    "So there are {a} {noun} {sign} {b} {noun} = {c} {noun}.",
    "The cost is ${a:,} {sign} ${b} = ${c:,}.",
    "We get \\( {a} {sign} {b} = {c} \\).",
    "Total: ({a} {sign} {b}) × 1 = {c}",
)


def _sentences(path: Path, column: str) -> list[str]:
    texts = (json.loads(line)[column] for line in path.read_text(encoding="utf-8").splitlines())
    return [sentence for text in texts for sentence in re.split(r"(?<=[.?]) +|\n", text)]


def make_traces(data: Path, count: int) -> tuple[list[Problem], list[Trace], Counter[str]]:
    """Problems, `count` distinct traces of about 260 tokens, and how many have each fault."""
    random = Random(0)
    asked = _sentences(data / "gsm8k/train.jsonl", "question")
    prose = [s for s in asked if 30 < len(s) < 140 and s.endswith(".") and s.isascii() and s.isprintable()]
    problems, traces, planted = [], [], Counter[str]()
    for number in range(count // SAMPLES):
        name, answer = f"problem-{number}", str(random.randint(2, 999))
        question = " ".join(random.sample(asked, 3))
        problems.append(Problem(name, f"task-{number % 3}", "train", 1, question, answer, "number", name))
        for sample in range(SAMPLES):
            (fault,) = random.choices([*_FAULTS, "kept"], [*_FAULTS.values(), 1 - sum(_FAULTS.values())])
            planted[fault] += 1
            steps = [
                f"{step}. {random.choice(prose)} {_step(random, fault == 'false_step' and step == 2)}"
                for step in range(1, 6)
            ]
            steps += [random.choice(prose)] * 8 * (fault == "looping")
            stated = answer + "1" * (fault == "wrong_answer")
            text = worked(" ".join(random.sample(prose, 2)), steps, f"It comes to {stated}.", stated).trace
            text += "\n\nI hope this helps!" * (fault == "chatter")
            finish_reason = "length" if fault == "cut_off" else "stop"
            temperature = random.uniform(0.1, 0.9)
            traces.append(Trace(name, "teacher", "steps", sample, temperature, text, None, finish_reason))
    return problems, traces, planted


def _step(random: Random, false: bool) -> str:
    a, b, sign = random.randint(100, 2000), random.randint(2, 99), random.choice("+-*")
    c = {"+": a + b, "-": a - b, "*": a * b}[sign] + false
    return random.choice(_STEPS).format(a=a, b=b, c=c, sign=sign, noun=random.choice(["apples", "pages"]))

"""Every gym task, held to one standard."""

import builtins
import decimal
import json
import os
import random
import re
import subprocess
import sys
import time
from functools import cache
from itertools import islice

import numpy as np
import pytest

from stepsmith.answers.grading import grade_problem
from stepsmith.answers.rewards import reward
from stepsmith.cleaning.filters import Attempt, first_fault
from stepsmith.cleaning.settings import CleaningSettings
from stepsmith.records import BARE_STYLE, SPLITS, Problem, closing_line
from stepsmith.tasks import gym
from stepsmith.tasks.generation import generate

factory = pytest.importorskip("reasoning_gym.factory")
each_task = pytest.mark.parametrize("name", gym.TASKS)

HOSTILE = [
    "__import__('os').environ.setdefault('RAN', 'yes')",
    "[[exec('pass')]]",
    "9**9**9**9",
    "77e999999999x^999999999",
    "[" * 3000,
    "(" * 190 + "-" * 200 + "99999",
    "9" * 5000,
    "\\frac{" * 300,
    "A" + " " * 2000 + "=",
    "nan",
    "\0",
]
ELSEWHERE = """
import json, random, sys
sys.addaudithook(lambda event, _: event.startswith(("socket.connect", "socket.get")) and sys.exit(event))
from stepsmith.tasks import gym
def first(task):
    return next(filter(None, (task.draw(random.Random(seed), 1) for seed in range(1000))))
json.dump({name: repr(first(task)) for name, task in reversed(gym.TASKS.items())}, sys.stdout)
"""


def draws(name, level):
    return filter(None, (gym.TASKS[name].draw(random.Random(seed), level) for seed in range(1000)))


@cache
def drawn(name):
    """Two of the first level, and one of each other."""
    return [(level, draw) for level in gym.TASKS[name].levels for draw in islice(draws(name, level), 1 + (level == 1))]


def problems(name):
    kind = gym.TASKS[name].kind
    return [Problem("", name, "train", level, d.question, d.answer, kind, "", meta=d.meta) for level, d in drawn(name)]


def earns(problem, reply):
    """What an evaluation and a reward give."""
    return grade_problem(reply, problem).score, reward(problem, reply)


def test_each_of_the_librarys_tasks_is_adopted_or_left_out_with_a_reason():
    assert sorted([*gym.TASKS, *gym.LEFT_OUT]) == sorted(factory.DATASETS)
    assert len(gym.TASKS) >= 80


@each_task
def test_its_own_answers_earn_full_credit(name):
    assert {problem.level for problem in problems(name)} == set(gym.TASKS[name].levels)
    for problem in problems(name):
        gold, gap = problem.answer, "\n" if "\n" in problem.answer else " "
        replies = [
            f"I tried 3 ways, and checked each step twice.\n{closing_line(gold)}",
            f"<think>\nIs the answer 7? No.\n</think>\n\n**Final Answer:**{gap}{gold}\n\nLet me know if that helps!",
            f"Working through it step by step.\n\n<answer>{gold}</answer>",
            f"Here it is.\n\nAnswer:\n```\n{gold}\n```",
            gold,
        ]
        replies += [f"So the answer is {gold.removesuffix('.')}.", f"We get $\\boxed{{{gold}}}$."] * (gap == " ")
        for reply in replies:
            assert earns(problem, reply) == (1, 1), reply
        assert first_fault(Attempt(problem, closing_line(gold), BARE_STYLE, "stop", CleaningSettings(), {})) is None


@each_task
def test_wrong_answers_and_parts_of_the_right_one_earn_nothing(name):
    problem = problems(name)[0]
    gold = problem.answer
    other = next(draw.answer for draw in draws(name, 1) if draw.answer != gold)
    wrong = [other, f"1{gold.lstrip('-')}", gold[: len(gold) // 2], f"{other} or {gold}", f"{gold} or {other}", ""]
    for answer in wrong:
        assert earns(problem, closing_line(answer)) == (0, 0), answer
    assert reward(problem, f"{closing_line(other)}\n\n{closing_line(gold)}") == 0
    assert reward(problem, f"<think>\n{closing_line(gold)}") == 0
    assert reward(problem, problem.question) == 0


@each_task
def test_hostile_replies_earn_nothing_and_neither_run_nor_stall(name, monkeypatch):
    problem, run = problems(name)[0], []
    with monkeypatch.context() as patch:
        for function in ("eval", "exec", "compile"):
            patch.setattr(builtins, function, lambda *arguments, **_: run.append(arguments))
        start = time.process_time()
        scores = {grade_problem(closing_line(answer), problem).score for answer in HOSTILE}
    assert (scores, run) == ({0}, [])
    assert time.process_time() - start < 1


@each_task
def test_its_splits_are_disjoint_whatever_the_wording(name, monkeypatch):
    task = gym.TASKS[name]
    train, test = (list(generate(task, count, split=split)) for split, count in (("train", 3), ("test", 1)))
    assert len({problem.question for problem in train + test}) == len({p.fingerprint for p in train + test}) == 4

    # A split follows from the instance, so the instance must stay when the library picks another template.
    def next_template(rng, options, choice=random.Random.choice):
        chosen = choice(rng, options)
        is_template = isinstance(chosen, str) and re.search(r"\{\w+\}|^[A-Z].* .* .*[.?] ?$", chosen)
        return options[options.index(chosen) - 1] if is_template else chosen

    (_, usual), *_ = drawn(name)
    monkeypatch.setattr(random.Random, "choice", next_template)
    reworded = next(draws(name, 1))
    assert name == "aiw" or (reworded.instance, reworded.answer) == (usual.instance, usual.answer)
    assert reworded.question != usual.question or name not in (
        "countdown",
        "calendar_arithmetic",
        "time_intervals",
        "bf",
    )


@pytest.mark.parametrize("name", ["gcd", "lcm", "products", "simple_geometry"])
def test_in_a_small_level_no_seed_puts_the_same_numbers_in_two_splits(name):
    def numbers(split):
        found = (p for seed in (0, 1) for p in generate(gym.TASKS[name], 30, seed=seed, split=split))
        return {tuple(sorted(re.findall(r"\b\d+(?![-\d]| [is])", p.question))) for p in found}

    train, validation, test = map(numbers, SPLITS)
    assert not (train & validation or train & test or validation & test)


def test_another_process_draws_the_same_problems_without_a_network():
    environ = os.environ | {"PYTHONHASHSEED": "12345"}
    printed = subprocess.run([sys.executable, "-c", ELSEWHERE], env=environ, stdout=subprocess.PIPE, check=True).stdout
    assert json.loads(printed) == {name: repr(drawn(name)[0][1]) for name in gym.TASKS}


@pytest.mark.parametrize("name", ["pool_matrix", "decimal_arithmetic", "decimal_chain_sum", "bf"])
def test_a_draw_neither_reads_nor_changes_global_state(name, capsys):
    expected = drawn(name)[0][1]
    with decimal.localcontext(prec=1) as context:
        before = random.getstate(), np.random.get_state()[1].tolist()
        assert next(draws(name, 1)) == expected
        assert (context.prec, random.getstate(), np.random.get_state()[1].tolist()) == (1, *before)
    assert not capsys.readouterr().out

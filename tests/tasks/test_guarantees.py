"""What holds for every built-in task. Puzzles are compared as a reader sees them, never by fingerprint."""

import re
from collections import defaultdict
from random import Random
from string import ascii_lowercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepsmith.answers.grading import grade
from stepsmith.cleaning.clean import judge
from stepsmith.cleaning.settings import CleaningSettings
from stepsmith.records import Trace
from stepsmith.tasks.catalog import NAMES, get_task
from stepsmith.tasks.generation import generate
from stepsmith.tasks.shortcuts import shortcut_baselines
from stepsmith.tasks.task import Ambiguous

every_task = pytest.mark.parametrize("task", list(map(get_task, NAMES)), ids=NAMES)
LONG_WORDS = """
after alphabet always answer behind certain count counting every hidden inside letter letters missing multiply
number order passage place places position puzzle reading replaced report results separate separated several
space spaces starts subtract swapped symbol text these those total within words write
"""


def renamed(cells):
    names = {}
    return tuple(c if c in "|\n" else 0 if c in ".,_'`" else names.setdefault(c, len(names) + 1) for c in cells)


def read_numeric(question):
    """The operations, and each symbol's numbers, from key words and a list of words."""
    words, marks = re.sub(r"[.,]", "", question.lower()).split(), []
    for n, word in enumerate(words):
        if symbol := re.search(r"[^a-z]", word):
            # Only `th@se` fits two, and then the letter must not matter.
            words[n] = re.findall(rf"\b{re.sub(r'[^a-z]', '[a-z]', word)}\b", LONG_WORDS)[0]
            letter = ascii_lowercase.index(words[n][symbol.start()]) + 1
            marks.append({"its word": symbol.start() + 1, "of its word": n + 1, "alphabet": letter})
    text = " ".join(words)
    steps = re.findall(r"\b(take|find|note|add|subtract|multiply) .*?(of its word|its word|alphabet)", text)
    operations = tuple(verb for verb, _ in steps[1:])
    return "reading order" in text, operations, tuple(tuple(mark[q] for _, q in steps) for mark in marks), steps


def as_seen(problem):
    """A puzzle without its wording and symbols."""
    question, lines = problem.question, problem.question.split("\n")
    if problem.task.startswith("numeric"):
        joined, operations, values, steps = read_numeric(question)
        return joined, operations, values, tuple(quantity for _, quantity in steps)
    if problem.task == "word-problems":
        return tuple(tuple(re.findall(r"[\d.]+ [-+*/] [\d.]+(?= = )", line)) for line in problem.solution.split("\n"))
    if question.startswith("A drum"):
        ring = problem.answer.split()
        return min(renamed(ring[n:] + ring[:n]) for n in range(len(ring)))
    if problem.kind == "grid":
        return renamed("\n".join(line.rpartition(":")[2].replace(" ", "") for line in lines[1:-1]))
    if problem.task == "probe-arith":
        return re.sub(r"[\[{]", "(", re.sub(r"[\]}]", ")", lines[-2].split(".")[0]))
    asked = set(re.findall(r"\w+", lines[-1].partition(":")[2]) or re.findall(r"\b[A-Z]\w+", lines[-1])[1:])
    facts = [fact.strip() for fact in lines[-2].split(".") if asked & set(re.findall(r"\w+", fact))]
    return frozenset(facts), frozenset(re.findall(r"\w+", lines[-1])), frozenset(problem.answer.split(", "))


def check_draw(task, seed, level):
    """Whether this draw is a usable puzzle. The true rule always fits, so a solver may only find others too."""
    draw = task.draw(Random(seed), level)
    try:
        assert draw is None or task.solve(draw.question).answer == draw.answer
    except Ambiguous:
        return False
    return draw is not None


def check_no_leak(task, count):
    places = defaultdict(set)
    for level in task.levels:
        for seed, split, share in ((1, "train", 1), (2, "test", 10)):
            for problem in generate(task, count // share, seed=seed, split=split, level=level):
                places[as_seen(problem)].add((split, level))
    assert [found for found in places.values() if len({split for split, _ in found}) > 1] == []
    if not task.name.startswith("probe"):
        assert len(places) == len(task.levels) * (count + count // 10), "a puzzle came twice, or at two levels"


@every_task
@given(seed=st.integers(0, 2**63), level=st.integers(1, 5))
def test_solver_and_simulation_agree(task, seed, level):
    check_draw(task, seed, level)


@every_task
def test_no_test_puzzle_is_in_train_under_another_seed(task):
    check_no_leak(task, 100)


@every_task
def test_solutions_are_graded_correct_pass_cleaning_and_beat_shortcuts(task):
    for level in task.levels:
        problems = list(generate(task, 80, level=level))
        assert level == 1 or max(shortcut_baselines(problems).values()) < 0.15
        some = problems[:15]
        assert [p.solution for p in some if not grade(p.solution, p.answer, p.kind).correct] == []
        traces = [Trace(p.id, "solver", "solver", 0, None, p.solution) for p in some]
        assert judge(traces, some, [], CleaningSettings(), graders={}, row_tokens=lambda *_: [], max_tokens=0) == {}


@pytest.mark.parametrize("name", NAMES[:3])
def test_numeric_answers_follow_from_key_words_alone(name):
    operators = {"add": int.__add__, "subtract": int.__sub__, "multiply": int.__mul__}
    for level in range(1, 6):
        for problem in generate(get_task(name), 60, level=level):
            joined, operations, values, _ = read_numeric(problem.question)
            results = []
            for result, *rest in values:
                for operation, value in zip(operations, rest, strict=True):
                    result = operators[operation](result, value)
                results.append(result)
            assert problem.answer == ("".join(map(str, results)) if joined else str(sum(results)))


@pytest.mark.slow
@every_task
def test_ten_thousand_draws_are_valid_and_leak_nothing(task):
    assert all(sum(check_draw(task, seed, level) for seed in range(2000)) > 50 for level in task.levels)
    check_no_leak(task, 2000)

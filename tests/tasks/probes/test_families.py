import ast
import re
import subprocess
import sys
from collections import Counter
from itertools import chain
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepsmith.answers.grading import grade
from stepsmith.errors import UserError
from stepsmith.records import FINAL_ANSWER, HEADINGS, Problem
from stepsmith.tasks.generation import generate
from stepsmith.tasks.probes.families import FAMILIES, TASKS
from stepsmith.tasks.probes.padding import pad_problem
from stepsmith.tasks.probes.words import ENGLISH
from stepsmith.tasks.shortcuts import shortcut_baselines
from stepsmith.tasks.task import Unsolvable

each_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
levels, seeds = st.integers(1, 5), st.integers(0, 2**32)


@each_task
@given(levels, seeds)
def test_the_solver_agrees_with_the_simulation_and_the_grader_with_both(task, level, seed):
    draw = task.draw(Random(seed), level)
    solution = task.solve(draw.question)
    assert draw == task.draw(Random(seed), level)
    assert solution.answer == draw.answer
    assert all(f"{section}:" in solution.trace for section in HEADINGS)
    assert solution.trace.endswith(f"{FINAL_ANSWER} {draw.answer}")
    assert grade(solution.trace, draw.answer, task.kind).correct


@given(levels, seeds)
def test_arith_answers_agree_with_pythons_own_parser(level, seed):
    draw = FAMILIES["arith"].task.draw(Random(seed), level)
    _, facts, query = draw.question.split("\n")
    source = facts.split(".")[0].replace(" ", "").translate(str.maketrans("[]{}", "()()"))
    operations = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.BinOp)]
    nodes = sorted(operations, key=lambda node: node.end_col_offset)
    values = [eval(ast.unparse(node)) for node in nodes]
    numbers = [int(number) for number in re.findall(r"\d+", query)]
    if "bracket" in query:
        (expected,) = [node.end_col_offset for node in nodes if node.col_offset - 1 == numbers[0]]
    else:
        expected = sum(values[number] for number in numbers or [-1])
    assert int(draw.answer) == expected
    assert max(map(abs, values)) <= 99


@each_task
@given(seeds, st.data())
def test_a_sized_draw_has_that_size_and_level_ones_question(task, seed, data):
    size = data.draw(st.sampled_from(task.size.allowed))
    draw, usual = task.sized(Random(seed), size), task.draw(Random(seed), 1)
    unit = {"probe-arith": "[-+*]", "probe-bits": "Key", "probe-bind": "lives", "probe-props": "dropped"}[task.name]

    def size_of(question):
        facts = question.split("\n")[1]
        return len(re.findall(unit, facts.split(".")[0] if task.name == "probe-arith" else facts))

    assert (size_of(draw.question), [size_of(usual.question)]) == (size, list(task.size.usual))
    assert task.solve(draw.question).answer == draw.answer
    assert draw.question.split("\n")[0] == usual.question.split("\n")[0]
    assert draw.answer.count(",") == usual.answer.count(",")


@given(levels, seeds)
def test_each_operation_is_at_the_first_closing_bracket_of_the_line_before(level, seed):
    task = FAMILIES["arith"].task
    (_, shown), *steps = task.solve(task.draw(Random(seed), level).question).steps
    rest = re.search(r"is (.*?)\.", shown)[1]
    for kind, line in steps:
        if kind == "work out":
            operation, value = re.sub(r"Node \d+ is |[()]", "", line).split(" = ")
            innermost = re.search(r"[(\[{] ([^()\[\]{}]+) [)\]}]", rest)
            assert innermost[1] == operation
            rest = rest[: innermost.start()] + value + rest[innermost.end() :]
        elif kind == "fill in":
            assert line == f"That leaves {rest}"


def test_positions_are_counted_in_pieces_and_a_list_grows_by_one():
    query = "In the first expression, at what position does the bracket at position 3 close?"
    assert FAMILIES["arith"].task.solve(f"Answer.\n(9 - [2 - 3]).\n{query}").steps[5:-2] == (
        ("position", "Position 2 is -"),
        ("read on", "Next comes [ 2 -"),
        ("count open", "Position 3 is [ and leaves 1 open"),
        ("position", "Position 4 is 2"),
        ("position", "Position 5 is -"),
        ("read on", "Next comes 3 ] )"),
        ("position", "Position 6 is 3"),
        ("count open", "Position 7 is ] and leaves 0 open"),
    )
    (problem,) = generate(FAMILIES["bits"].task, 1, level=2)
    values = problem.answer.split(", ")
    assert re.findall(r"So far: (.*)\.", problem.solution) == [", ".join(values[:2]), ", ".join(values[:3])]


VALUE = "What is the value of the first expression?"
FIRST = "In the first expression,"
KEYS = "What are the values of these keys: cup?"
FRIEND = "Where does Ann's friend live?"
CUP = "What colours are these objects: cup?"


@pytest.mark.parametrize(
    ("family", "facts", "query", "answer", "spoiled"),
    [
        ("arith", "(9 - [2 - 3]).", VALUE, "10", "(9 - 2 - 3)."),
        ("arith", "{1 + 2}.", VALUE, "3", "{1 + 2]."),
        ("arith", "(1 + 2).", VALUE, "3", "(1 + 2) (3 + 4)."),
        ("arith", "((1 + 2) * 3).", f"{FIRST} what is the value of node 1?", "9", "(1 + 2)."),
        (
            "arith",
            "((1 + 2) * 3).",
            f"{FIRST} at what position does the bracket at position 1 close?",
            "5",
            "(3 * (1 + 2)).",
        ),
        ("bits", "Key cup has value ant.", KEYS, "ant", "Key cup has value ant. Key cup has value bee."),
        ("bits", "Key cup has value ant.", KEYS, "ant", "Key hat has value ant."),
        (
            "bind",
            "Ann's friend is Bob. Bob lives in Rome.",
            FRIEND,
            "Rome",
            "Ann's friend is Bob. Ann's friend is Cy. Bob lives in Rome. Cy lives in Oslo.",
        ),
        ("bind", "Bob lives in Rome. Ann's friend is Bob.", FRIEND, "Rome", "Ann's friend is Bob."),
        (
            "bind",
            "Bob lives in Rome.",
            "Who lives in these places: Rome?",
            "Bob",
            "Bob lives in Rome. Ann lives in Rome.",
        ),
        (
            "props",
            "The chef dropped the red cup in Rome.",
            CUP,
            "red",
            "The chef dropped the red cup in Rome. The judge dropped the blue cup in Oslo.",
        ),
    ],
)
def test_a_question_with_several_answers_or_none_is_rejected(family, facts, query, answer, spoiled):
    solve = FAMILIES[family].task.solve
    assert solve(f"Answer.\n{facts}\n{query}").answer == answer
    with pytest.raises(Unsolvable):
        solve(f"Answer.\n{spoiled}\n{query}")


@each_task
@given(seeds, st.integers(0, 300), st.integers(1, 30), st.text(max_size=3))
def test_a_damaged_question_is_solved_or_rejected_and_nothing_else(task, seed, start, length, patch):
    question = task.draw(Random(seed), 2).question
    try:
        solution = task.solve(question[:start] + patch + question[start + length :])
    except Unsolvable:
        return
    assert solution.trace.endswith(solution.answer)


@each_task
@pytest.mark.parametrize("level", [2, 3, 4, 5])
def test_the_commonest_answer_scores_under_15_percent(task, level):
    assert max(shortcut_baselines(list(generate(task, 300, level=level))).values()) < 0.15


@pytest.mark.parametrize(("family", "pool"), [("bits", "values"), ("bind", "places"), ("props", "colours")])
def test_copying_values_from_fixed_places_scores_under_15_percent(family, pool):
    places = Counter()
    for problem in generate(FAMILIES[family].task, 500, level=2):
        shown = [word for word in re.findall(r"\w+", problem.question) if word in ENGLISH[pool]]
        if set(answer := problem.answer.split(", ")) <= set(shown):
            places[tuple(map(shown.index, answer))] += 1
    assert 0 < max(places.values()) < 0.15 * places.total()


@each_task
def test_level_one_holds_two_thousand_training_problems(task):
    assert len({problem.fingerprint for problem in generate(task, 2000)}) == 2000


def test_an_expression_stands_in_one_split_whatever_its_brackets_or_seed():
    def expressions(split, seed):
        problems = generate(FAMILIES["arith"].task, 400, split=split, seed=seed)
        first = (problem.question.split("\n")[1].split(".")[0] for problem in problems)
        return {re.sub(r"[\[{]", "(", re.sub(r"[\]}]", ")", expression)) for expression in first}

    assert expressions("test", 1) & expressions("test", 2)
    assert not expressions("test", 1) & expressions("train", 2)


def test_no_word_is_in_two_pools():
    words = [word.casefold() for word in chain.from_iterable(ENGLISH.values())]
    assert len(words) == len(set(words))
    assert [len(ENGLISH[pool]) for pool in ("values", "colours", "objects")] == [32, 16, 64]


@each_task
@given(levels, st.integers(1, 3000))
def test_padding_changes_only_the_length_and_the_id(task, level, words):
    (problem,) = generate(task, 1, level=level)
    padded = pad_problem(problem, words)
    assert len(padded.question.split()) == max(words, len(problem.question.split()))
    assert padded.question.endswith(problem.question.split("\n")[-1])
    assert (padded.fingerprint, padded.answer) == (problem.fingerprint, problem.answer)
    assert len({problem.id, padded.id, pad_problem(problem, words + 1).id}) == 3
    assert task.solve(padded.question).trace == problem.solution


def test_padding_refuses_other_tasks_and_absurd_lengths():
    with pytest.raises(UserError, match="only probes"):
        pad_problem(Problem("1", "gsm8k", "test", 1, "How many?", "3", "number", "f"), 100)
    with pytest.raises(UserError, match="2,000,000"):
        pad_problem(next(generate(TASKS[0], 1)), 10**10)


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [("families", "numpy pyarrow tokenizers"), ("settings", "numpy pyarrow"), ("dataset", "torch datasets")],
)
def test_importing_loads_no_heavy_library(module, unwanted):
    code = f"import sys, stepsmith.tasks.probes.{module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not set(loaded.split()) & set(unwanted.split())

from dataclasses import replace

import pytest

from stepsmith.evaluation.mistakes import count_mistakes, fault_rows, read_response, read_responses, write_mistakes
from stepsmith.records import Problem, Response
from stepsmith.tables import read_table
from stepsmith.tasks.task import Step, worked

STEPS = [Step("add", "1 + 2 = 3"), Step("multiply", "3 * 4 = 12"), Step("add", "12 + 5 = 17")]
SOLVED = worked("The sum is ((1 + 2) * 4) + 5.", STEPS, "The value is 17.", "17")
TRUE = SOLVED.trace
PROBLEM = Problem("p", "sums", "test", 1, "What is ((1 + 2) * 4) + 5?", "17", "number", "f")
PROBLEM = replace(PROBLEM, solution=TRUE, line_kinds=SOLVED.kinds)


def response(text, finish="stop", correct=False, problem="p"):
    return Response(problem, "student", 0, text, finish, 9, None, correct)


def upto(mark):
    return TRUE[: TRUE.index(mark)]


@pytest.mark.parametrize(
    ("text", "finish", "found"),
    [
        (TRUE.replace("12", "13"), "stop", ("wrong_step", 4, "multiply")),
        (TRUE.replace("12", "13").replace("\n", "\n\n").replace(" + ", "+"), "stop", ("wrong_step", 7, "multiply")),
        ("<think>Hm.</think>" + TRUE.replace("12", "13"), "stop", ("wrong_step", 4, "multiply")),
        (TRUE.replace("(1 + 2)", "(7 - 2)"), "stop", ("wrong_step", 1, "breakdown")),
        (TRUE.replace("3 * 4 = 12\n", ""), "stop", ("wrong_step", 4, "multiply")),
        (upto("12 + 5"), "stop", ("wrong_step", 5, "add")),
        (upto("12\n") + "13\n13 + ", "length", ("wrong_step", 4, "multiply")),
        (upto("12\n") + "7", "length", ("wrong_step", 4, "multiply")),
        (upto("12\n") + "1", "length", ("cut_off", 4, "multiply")),
        (upto("12 + 5"), "length", ("cut_off", 5, "add")),
        (TRUE.replace("is 17", "is 71"), "stop", ("wrong_ending", 6, "solution")),
        (upto("Solution") + "17 + 5 = 22", "stop", ("wrong_ending", 6, "solution")),
        (TRUE.replace(": 17", ": 71"), "stop", ("wrong_ending", 7, "answer")),
        (TRUE + "\n#### Final Answer : 3", "stop", ("wrong_ending", 8, "answer")),
        ("1 + 2 = 3\nSo the answer is 9.", "stop", ("other_form", 1, "breakdown")),
        ("Breakdown: What is the value?\nSteps:\n1 + 2 = 4", "stop", ("other_form", 1, "breakdown")),
        (upto(" 5.") + " 6.\nWe must add these, and then multiply.", "stop", ("other_form", 1, "breakdown")),
        (upto("3 * 4") + "Next we multiply: 3 * 4 = 12", "stop", ("other_form", 4, "multiply")),
        ("<think>Let me see", "length", ("other_form", 1, "breakdown")),
        ("", "stop", ("other_form", 1, "breakdown")),
    ],
)
def test_the_first_wrong_line_is_blamed_only_in_the_solvers_form(text, finish, found):
    mistake = read_response(PROBLEM, response(text, finish)).mistake
    assert (mistake.fault, mistake.line, mistake.kind) == found


def test_words_from_the_solvers_other_traces_are_its_own():
    other = replace(PROBLEM, id="q", solution="Take away four.", line_kinds=())
    wrong = response(upto("3 * 4") + "Take away four.")
    assert read_responses([PROBLEM], [wrong])[0].mistake.fault == "other_form"
    assert read_responses([PROBLEM, other], [wrong])[0].mistake.fault == "wrong_step"


def test_counts_set_each_kinds_mistakes_against_its_lines_reached(tmp_path):
    problems = [PROBLEM, replace(PROBLEM, id="big", size=9, line_kinds=()), replace(PROBLEM, id="file", solution=None)]
    slip = TRUE.replace("12", "13")
    responses = [
        response(TRUE, correct=True),
        response(slip, correct=True),
        response(slip),
        response("No idea."),
        response("", "context"),
        response(slip, problem="big"),
        response(slip, problem="file"),
    ]
    readings = read_responses(problems, responses)
    counts = count_mistakes(readings)
    assert [counts["sums"][key] for key in ("right", "right_line_for_line", "wrong", "other_form")] == [2, 1, 2, 1]
    assert counts["sums"]["kinds"]["add"] == {"wrong": 0, "reached": 4}
    assert [[*row.values()] for row in fault_rows(counts)] == [
        ["sums", "2", "1", "0", "0", "1", "multiply 1/2"],
        ["sums size 9", "1", "1", "0", "0", "0", "step 1/4"],
    ]
    write_mistakes(tmp_path, readings)
    first, *others = read_table(tmp_path / "mistakes.parquet").to_pylist()
    assert (first["written"], first["expected"], len(others)) == ("3 * 4 = 13", "3 * 4 = 12", 2)
    write_mistakes(tmp_path, readings[:2])
    assert not [*tmp_path.iterdir()]

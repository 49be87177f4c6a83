import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepsmith.answers.grading import grade_problem, kind_of
from stepsmith.answers.rewards import reward
from stepsmith.answers.verifiers import Verifier
from stepsmith.records import Choice, Problem

OPTIONS = tuple(map(Choice, "ABCD", ["iron", "glass", "wood", "salt"], strict=True))
ANSWERS = {
    "number": ["5", "6", "7"],
    "choice": ["B", "C", "A"],
    "text": ["Cairo", "Paris", "Rome"],
    "math": ["\\frac{1}{2}", "\\sqrt{3}", "2\\pi"],
    "grid": ["\na b\nc .\n", "\nb a\nc .\n", "\nc a\n. b\n"],
    "json": ['{"a": 1}', '{"a": 2}', '{"b": [1]}'],
}


def problem(gold, kind=None, options=None):
    kind = kind or kind_of(gold)
    options = options or (OPTIONS if kind == "choice" else ())
    return Problem("p", "t", "train", 1, "What is left after 3 days?", gold.strip(), kind, "", options)


@pytest.mark.parametrize("kind", ANSWERS)
@pytest.mark.parametrize(
    "form",
    [
        "X",
        "#### Final Answer : X",
        "We work it out.\nThe answer is X",
        "<think>Maybe Y, or Z.</think>Final answer: X",
        "The answer is X\n\nFinal answer: X",
        "<answer>X</answer>",
    ],
)
def test_one_clear_answer_earns_all_if_right_and_nothing_if_wrong(kind, form):
    right, wrong, other = ANSWERS[kind]
    response = form.replace("X", right).replace("Y", wrong).replace("Z", other)
    assert [reward(problem(gold, kind), response) for gold in ANSWERS[kind]] == [1, 0, 0]


@pytest.mark.parametrize("kind", ANSWERS)
@pytest.mark.parametrize(
    "form",
    [
        "X or Y",
        "maybe X",
        "Final answer: maybe X",
        "Maybe the answer is X",
        "The answer is probably X",
        "Final answer: X or Y",
        "Final answer: X (or Y)",
        "Final answer: X, Y, Z",
        "Final answer: X\nY\nZ",
        "Final answer: X\nOr Y",
        "Final answer: X\nIt could also be Y.",
        "Final answer: X\nI am not sure.",
        "Final answer: X\nFinal answer: Y",
        "The answer is X\nFinal answer: Y",
        "Final answer: X\nWait, that is wrong. Final answer: Y",
        "Final answer: X\n\nQuestion: And the next?\nFinal answer: Y",
        "<answer>X</answer><answer>Y</answer>",
        "\\boxed{X} \\boxed{Y}",
        "\\boxed{X} or Y",
        "Y or \\boxed{X}",
        "X\nY\nZ",
        "X\n\nY\n\nZ",
        "The answer is Tom has X. The answer is Tom has Y.",
        "It is X. It is Y. It is Z.",
        "<think>Final answer: X",
        "Final answer: X\n<think>But",
    ],
)
def test_hedges_and_several_answers_earn_nothing_whichever_is_right(kind, form):
    response = form.translate(dict(zip(map(ord, "XYZ"), ANSWERS[kind], strict=True)))
    assert [reward(problem(gold, kind), response) for gold in ANSWERS[kind]] == [0, 0, 0]


@pytest.mark.parametrize(
    ("gold", "response"),
    [
        ("Cairo", "Mike's friend lives in Cairo"),
        ("Cairo", "Mike's friend is Leo. Leo lives in Cairo."),
        ("Ann", "Mike's friend is Leo. Leo's friend is Ann."),
        ("Cairo", "#### The answer is Mike's friend lives in Cairo."),
        ("Cairo", "Final answer: Cairo\nHope this helps!"),
        ("maybe", "Final answer: maybe"),
        ("rock or roll", "Final answer: rock or roll"),
        ("18", "She sells 9 eggs. She makes $18 a day."),
        ("18", "She sells 9 eggs. So she makes 9 * 2 = 18 dollars."),
        ("18", "The number of red or blue balls is \\boxed{18}."),
        ("18", "After 3 days the tank holds 18 litres."),
        ("18", "What is left comes to 20 - 2 = 18"),
        ("\\frac{3}{4}", "Final Answer: The final answer is $\\boxed{\\frac{3}{4}}$"),
        ("18", "Final answer: 18 dollars for 9 eggs"),
        ("B", "A. iron is opaque.\nB. glass is clear.\nC. wood is opaque.\nD. salt is white.\nFinal answer: B"),
        ("B", "The answer is B because iron is opaque."),
        ("1 \\pm \\sqrt{2}", "\\boxed{1+\\sqrt{2}} and \\boxed{1-\\sqrt{2}}"),
        ("\\text{east}", "\\boxed{\\text{East}}"),
    ],
)
def test_plain_answers_earn_without_the_closing_line(gold, response):
    assert reward(problem(gold), response) == 1


@pytest.mark.parametrize(
    ("gold", "response"),
    [
        ("18", "3 7 12 18"),
        ("18", "We have 16 eggs and 9 eggs and 18 eggs."),
        ("18", "She makes 18 dollars. That was a nice puzzle."),
        ("18", "She has 16 eggs. Then she would have 18"),
        ("18", "Final answer: 18 19 20"),
        ("18", "Final answer: 18?"),
        ("Tokyo", "Final Answer: Lily lives in Tokyo. Tom lives in Seattle."),
        ("Moscow", "Lily lives in Tokyo. Harry lives in Moscow."),
        ("A", "Final answer: A; B; C; D"),
    ],
)
def test_what_only_the_graders_leniency_finds_earns_nothing(gold, response):
    assert grade_problem(response, problem(gold)).correct
    assert reward(problem(gold), response) == 0


def test_a_percentage_is_one_guess():
    assert [reward(problem(gold, "math"), "\\boxed{15\\%}") for gold in ("15\\%", "15", "0.15")] == [1, 1, 0]


def test_an_option_may_be_a_hedge_itself():
    options = tuple(map(Choice, "ABC", ["yes", "either iron or glass", "maybe"], strict=True))
    assert reward(problem("C", options=options), "The answer is C. maybe") == 1
    assert reward(problem("B", options=options), "Final answer: B) either iron or glass") == 1


GLUE = [
    " ",
    ", ",
    " or ",
    "\n",
    " = ",
    " (",
    ") ",
    ". ",
    "/",
    "\\%",
    " \\pm ",
    "Final answer: ",
    "\\boxed{",
    "}",
    "is ",
]


@pytest.mark.parametrize("kind", ANSWERS)
@settings(max_examples=150, derandomize=True, deadline=None)
@given(data=st.data())
def test_no_response_is_paid_for_two_golds(kind, data):
    response = "".join(data.draw(st.lists(st.sampled_from(ANSWERS[kind] * 3 + GLUE), max_size=8)))
    assert sum(reward(problem(gold, kind), response) for gold in ANSWERS[kind]) <= 1


def test_a_verifier_gives_its_score_to_one_finished_answer():
    verifier = Verifier(lambda answer: 1 if "or" in answer else 0.25)
    asked = problem("", "text")
    assert reward(asked, "Final answer: a or b", verifier) == 1
    assert reward(asked, "```python\nanswer = 1\nanswer = 2\n```", verifier) == 0.25
    assert reward(asked, "\\boxed{a + b}\nFinal answer: a+b", verifier) == 0.25
    assert reward(asked, "Final answer: a\nFinal answer: a or b", verifier) == 0
    assert reward(asked, "Final answer: a or b <think>", verifier) == 0


def test_a_comparison_is_held_to_one_answer():
    def near(answer, gold):
        return abs(float(answer) - float(gold)) < 2

    assert reward(problem("5"), "Final answer: 6", near) == 1
    assert reward(problem("5"), "Final answer: 9\nFinal answer: 6", near) == 0


def judged(path):
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    asked = [(problem(row["gold"], row.get("kind")), row["response"]) for row in rows]
    return [(grade_problem(response, one).correct, reward(one, response)) for one, response in asked]


def test_no_case_that_is_graded_wrong_is_paid():
    verdicts = judged(Path(__file__).with_name("grading_cases.jsonl"))
    assert {paid for correct, paid in verdicts if not correct} == {0}


@pytest.mark.parametrize("name", ["gsm8k_r1_distill", "math_15_models"])
def test_real_models_are_seldom_refused(public_data, name):
    verdicts = judged(public_data / f"responses/{name}.jsonl")
    assert {paid for correct, paid in verdicts if not correct} == {0}
    assert sum(paid for _, paid in verdicts) > 0.95 * sum(correct for correct, _ in verdicts)

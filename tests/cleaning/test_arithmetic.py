import json
import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepsmith.cleaning.arithmetic import find_false_step

# Each step, with a result that makes it true and one that makes it false.
STEPS = [
    ("She has 12 + 30 = {} apples.", "42", "43"),
    ("3 apples + 4 apples = {} apples", "7", "8"),
    ("a total of 5 x $1,200 = ${}.", "6,000", "6,001"),
    ("$5 per hour * 8 hours = ${} a day", "40", "45"),
    ("60 miles/hour × 2 hours = {} miles", "120", "122"),
    ("48 ÷ 4 − 2 = {}", "10", "24"),
    ("[(2 + 3) * {{4 - 6}}] = {}", "-10", "10"),
    ("2(3 + 4) = {}", "14", "10"),
    ("2^10 = {}", "1024", "1000"),
    ("3² + 4² = {}", "25", "14"),
    ("5 (green) + 10 (blue) = {} eggs", "15", "16"),
    ("20% of 50 = {}", "10", "11"),
    ("5/20 = {}%", "25", "20"),
    ("5/20 * 100 = {}%", "25", "26"),
    ("100% - 20% = {}%", "80", "70"),
    ("10 / 3 = {}", "3.33", "3.35"),
    ("10 / 3 = {} boxes", "4", "5"),
    ("100 / 7 ≈ {}", "14", "17"),
    ("17 / 5 = 3 remainder {}", "2", "1"),
    ("17 ÷ 5 = {} R 2", "3", "4"),
    ("1 1/2 * 4 = {}", "6", "2"),
    ("6 / 1/2 = {}", "12", "13"),
    ("1/2 + 1/4 = {}", "3/4", "1/4"),
    ("4 * 25 cents = ${}", "1", "2"),
    ("30 minutes + 90 minutes = {} hours", "2", "3"),
    ("600 x 30 = {} watts", "18 000", "19 000"),
    ("2 * 3 = {} + 4 = 10", "6", "7"),
    ("5 * 3 + 2 = 15 + 2 = {}", "17", "18"),
    ("x = 11 - 6 = {}", "5", "6"),
    ("2x + 3x = {}x", "5", "6"),
    ("4 * 5 = {} m", "20", "21"),
    ("- 5 + 3 = {}", "8", "9"),
    ("Step 2 - 5 + 3 = {}", "8", "9"),
    ("**7 * 8** = **{}**", "56", "54"),
    (r"\[ \frac{{12}}{{4}} \times 5 \text{{ pens}} = \boxed{{{}}} \]", "15", "16"),
    (r"\( 1{{,}}200 \div 3 = \${} \)", "400", "40"),
    ("48/2 = <<48/2=24>>{} clips", "24", "25"),
    ("8 times 6 equals {}", "48", "49"),
    ("5 plus 3 * 2 = {}", "11", "6"),
    ("so 48 + 24 is {}.", "72", "73"),
    ("123456789 * 1000 = {}", "123456789000", "123456789001"),
]


@pytest.mark.parametrize(("step", "right", "wrong"), STEPS)
def test_a_step_is_false_only_when_its_result_is(step, right, wrong):
    assert find_false_step(step.format(right), "") is None
    assert find_false_step(step.format(wrong), "")


@pytest.mark.parametrize(
    "text",
    [
        "2x + 3 = 11",
        "x + 5 - 2 = 9",
        "79 - b - 26 = 8",
        "5*x - 18 = 77",
        "22 - 16 = 16 + x - 16",
        "4(n + 2) = 20",
        "f(2 + 1) = 7",
        "sqrt(9 + 16) = 5",
        "half of 10 + 2 = 7",
        "3 feet + 6 inches = 42 inches",
        "1 hour = 60 minutes",
        "5:30 - 2:45 = 2:45",
        "0900 - 0130 = 0730",
        "3/4 = 15 pupils",
        "7 + 8 = 5 (mod 10)",
        "2,5 * 2 = 5",
        "0.33 * 300 = 100",
        "5 + 3 != 9 and 5 + 3 <= 9",
        "Is 5 + 3 = 9? It is not.",
        "5 + 3 = 9. Wait, that is off by one.",
        "5 + 3 = 9. Once more: 5 + 3 = 8.",
        "1 / 0 = 5",
        "9^9^9^9 = 1",
        "(" * 140 + "1" + ")" * 140 + " = 2",
        "__import__('os').getpid() + 1 = 2",
    ],
)
def test_what_is_no_standing_claim_of_arithmetic_passes(text):
    assert find_false_step(text, "") is None


def test_an_equation_quoted_from_the_question_is_not_the_teachers():
    assert find_false_step("We are told 2 + 3 = 10.", "If 2+3=10, what is 4+5?") is None


def test_a_false_step_is_found_after_thousands_that_were_taken_back():
    assert find_false_step("1+1=3 wait, " * 3000 + "\n2 + 2 = 5", "") == "2 + 2 is 4, not 5"


def test_the_detail_gives_the_true_value():
    assert find_false_step("So 6 * 7 = 41 pens.", "") == "6 * 7 is 42, not 41"


@given(st.lists(st.sampled_from([*"0123456789+-*/^()=%$.,x \n", " of ", "1/2", " r ", "\\frac{", "}"])))
def test_no_text_makes_the_parser_fail(pieces):
    assert find_false_step("".join(pieces) + " = 1 + 1 = 2\n2 + 2 = 5", "")


def test_gsm8k_references_pass_and_falsified_ones_do_not(public_data):
    rows = map(json.loads, (public_data / "gsm8k/train.jsonl").read_text().splitlines())
    random, alarms, caught = Random(0), [], []
    for row in rows:
        text = row["answer"]
        alarms.append(bool(find_false_step(re.sub("<<.*?>>", "", text), row["question"])))
        if results := list(re.finditer(r"<<[^=>]*[\d)] ?[-+*/][^>]*>>(-?[\d,]*\.?\d+)", text)):
            result = random.choice(results)
            false = float(result[1].replace(",", "")) + random.choice([-1, 1, 2, 7, 10])
            text = f"{text[: result.start(1)]}{false:.10g}{text[result.end(1) :]}"
            caught.append(bool(find_false_step(re.sub("<<.*?>>", "", text), row["question"])))
    print(f"{sum(alarms)} of {len(alarms)} rejected; {sum(caught)} of {len(caught)} falsified ones")
    assert sum(alarms) <= 0.005 * len(alarms)
    assert sum(caught) >= 0.97 * len(caught)

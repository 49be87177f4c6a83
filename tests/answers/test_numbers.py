"""New cases of each kind of fault, beside those of grading_cases.jsonl. All are model-labelled."""

import json
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepsmith.answers.grading import extract, matches

CASES = [json.loads(line) for line in Path(__file__).with_name("number_cases.jsonl").read_bytes().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=[case["fault"] for case in CASES])
def test_the_stated_number_is_extracted(case):
    assert extract(case["response"], "number") == case["answer"]


@pytest.mark.parametrize(
    ("answer", "gold", "equal"),
    [
        ("18", "$18.00", True),
        ("1200", "1,200", True),
        ("40", "40%", True),
        ("0.4", "40%", False),
        ("1/3", "0.333333", True),
        ("1/3", "0.33", False),
        ("0.3", "0.30000000000000004", True),
        ("0.0000001", "0.0000002", False),
        ("2400000.5", "2400000.6", False),
        ("10000000000000000001", "10000000000000000000", False),
        ("5", "five apples or six", False),
    ],
)
def test_numbers_compare_by_value(answer, gold, equal):
    assert matches(answer, gold, "number") is equal


@given(st.integers(-(10**15), 10**15), st.integers(1, 999))
def test_any_spelling_of_a_number_keeps_its_value(above, below):
    assert extract(f"The total is {above:,}.", "number") == str(above)
    for spelling in (f"Answer: {above}/{below}", f"\\boxed{{\\frac{{{above}}}{{{below}}}}}"):
        assert Fraction(extract(spelling, "number")) == Fraction(above, below)

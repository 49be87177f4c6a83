import re

from hypothesis import given
from hypothesis import strategies as st

from stepsmith.tasks.puzzles.columns import workings

OPERATORS = {"+": int.__add__, "-": int.__sub__, "*": int.__mul__}
EQUATION = re.compile(r"(\d+) ([-+*]) (\d+)(?: ([-+]) (1))? = (\d+)(?=,|$)")


def check(a, operator, b):
    lines = [step.text for step in workings(a, operator, b)]
    assert int(lines[-1].split()[-1]) == OPERATORS[operator](a, b)
    for line in lines:
        for x, first, y, second, one, result in EQUATION.findall(line):
            value = OPERATORS[first](int(x), int(y))
            assert (OPERATORS[second](value, int(one)) if second else value) == int(result), line
            table = int(y) < 10 and int(x) <= {"*": 9, "+": 81, "-": 19}[first]
            assert table or (first == "*" and y in ("0", "1", "10")), line


@given(st.integers(-20_000, 20_000), st.sampled_from("+-"), st.integers(-20_000, 20_000))
def test_sums_come_from_true_facts_about_digits(a, operator, b):
    check(a, operator, b)


@given(st.integers(-2000, 2000), st.integers(0, 99))
def test_products_come_from_true_facts_about_digits(a, b):
    check(a, "*", b)


def test_each_column_adds_a_digit_to_those_written():
    assert [step.text for step in workings(47, "*", 26)] == [
        "47 * 26 = 47 * 6 + 47 * 20",
        "47 * 6",
        "7 * 6 = 42, write 2",
        "4 * 6 = 24, 24 + 4 = 28, write 282",
        "47 * 2",
        "7 * 2 = 14, write 4",
        "4 * 2 = 8, 8 + 1 = 9, write 94",
        "94 * 10 = 940",
        "940 + 282",
        "0 + 2 = 2, write 2",
        "4 + 8 = 12, write 22",
        "9 + 2 + 1 = 12, write 1222",
    ]

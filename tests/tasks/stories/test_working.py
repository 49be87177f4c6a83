from fractions import Fraction

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from stepsmith.tasks.stories.expressions import Inexact, Number, Operation, numbers_in, parse
from stepsmith.tasks.stories.working import IN_STEPS, working

NAMED = {"part": Number(Fraction(2, 3), 3), "price": Number(Fraction("3.25")), "half": Number(Fraction("0.5"))}


@pytest.mark.parametrize(
    ("formula", "wanted"),
    [
        ("6 * 70", "6 * 70 = 420"),
        ("540 + 5400", "5400 + 540 = 5940"),
        ("47 * 7", "47 * 7 in steps: 40 * 7 = 280, 7 * 7 = 49, 280 + 49 = 329"),
        ("6 * price", "6 * 3.25 in steps: 6 * 3 = 18, 6 * 0.25 = 1.5, 18 + 1.5 = 19.5"),
        ("897 / 39", "897 / 39 in steps: 39 * 20 = 780, 897 - 780 = 117, 117 / 39 = 3, 20 + 3 = 23"),
        ("9 / half", "9 / 0.5 in steps: 90 / 5 = 18"),
        ("8654 - 141", "8654 - 141 in steps: 8654 - 100 = 8554, 8554 - 40 = 8514, 8514 - 1 = 8513"),
        ("30 / part", "30 / (2/3) in steps: 30 / 2 = 15, 15 * 3 = 45"),
        ("9 - (1 + 2)", "9 - (1 + 2) in steps: 1 + 2 = 3, 9 - 3 = 6"),
    ],
)
def test_only_hard_calculations_go_in_steps(formula, wanted):
    assert working(parse(formula, NAMED.get)) == wanted


@pytest.mark.parametrize("formula", ["10 / 3", "2 - 5 + 9", "part + 1"])
def test_nothing_is_rounded_or_negative(formula):
    with pytest.raises(Inexact):
        working(parse(formula, NAMED.get))


numbers = st.one_of(
    st.builds(lambda n, scale: Number(Fraction(n, scale)), st.integers(0, 9999), st.sampled_from([1, 1, 4, 100])),
    st.builds(lambda n, more: Number(Fraction(n, n + more), n + more), st.integers(1, 5), st.integers(1, 5)),
)
products = st.builds(lambda a, b: Operation(Operation(a, "*", b), "/", b), numbers, numbers)
expressions = st.recursive(
    numbers | products, lambda inner: st.builds(Operation, inner, st.sampled_from("+-*/"), inner), max_leaves=3
)


@given(expressions)
def test_each_step_has_one_operator_is_true_and_leads_to_the_value(expression):
    assume(len(list(numbers_in(expression))) > 1)
    try:
        value, text = expression.value, working(expression)
    except ArithmeticError:
        return
    for step in text.split(IN_STEPS)[-1].split(", "):
        a, sign, b, _, result = step.split()
        a, b = Fraction(a), Fraction(b)
        assert {"+": a + b, "-": a - b, "*": a * b, "/": b and a / b}[sign] == Fraction(result)
    assert Fraction(result) == value

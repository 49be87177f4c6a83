"""Algebra and geometry."""

from random import Random
from typing import Any

from stepsmith.answers.rules import equal
from stepsmith.tasks.gym.adoption import Item, adopt, require

_PARTS = [9, 20, 50, 99, 999]


@adopt("text", real=[(-n, n) for n in _PARTS], imag=[(-n, n) for n in _PARTS])
def complex_arithmetic(item: Item) -> object:
    """Add, subtract, multiply or divide complex numbers."""
    operands, (real, imaginary) = [item["num1"], item["num2"]], item["result"]
    require(all((*operands[0], *operands[1], real, imaginary)))
    item.question = item.question.replace(".0", "")
    item.answer = f"{real} {'-' if imaginary < 0 else '+'} {abs(imaginary)}i"
    item.judged_by(equal.polynomial, variable="i")
    return item["operation"], sorted(operands) if item["operation"] in "+*" else operands


@adopt("number", terms=[2, 3, 4, 5, 6], max_value=[20, 30, 50, 100, 100])
def simple_equations(item: Item) -> object:
    """Solve a linear equation."""
    require(item["variable"] in item["equation"])
    return item["equation"].replace(item["variable"], "x")


def _unsolved_polynomial(generator: Any, rng: Random) -> dict[str, Any]:
    """The library's solver is slow, and drops roots that it cannot prove real, which may be all three of a cubic's."""
    config = generator.config
    drawn = generator._generate_polynomial_expr(rng, "x", config.max_degree, config.max_terms)
    question = rng.choice(generator._prompt_templates).format(variable="x", polynomial_expanded=drawn)
    return {"question": question, "answer": "", "metadata": {"polynomial": drawn}}


@adopt("text", _unsolved_polynomial, degree=[2, 2, 3, 4], terms=[4, 4, 6, 8], max_value=[12, 100, 50, 50])
def polynomial_equations(item: Item) -> object:
    """Find the real roots of a polynomial."""
    require(item["polynomial"].free_symbols)
    polynomial = item["polynomial"].as_poly()
    require(polynomial.degree() == item.generator.config.max_degree and polynomial.TC())
    item.answer = ", ".join(f"{float(low):z.4f}" for (low, _), _ in polynomial.intervals(eps=1e-10))
    item.note("Give every distinct real solution, rounded to 4 decimal places, with commas between them.")
    item.judged_by(equal.numbers, within="0.00005", ordered=False)
    return list(map(str, polynomial.monic().all_coeffs()))


def _monomials_in_order(generator: Any, _: object) -> None:
    from sympy import Symbol

    generator._get_monomials = lambda _: [Symbol("x") ** power for power in range(generator.config.max_degree + 1)]


@adopt(
    "text",
    _monomials_in_order,
    terms=[3, 3, 3, 4, 4],
    polynomials=[2, 2, 3, 3, 4],
    max_degree=[1, 2, 2, 3, 3],
    max_value=[12, 12, 12, 20, 20],
)
def polynomial_multiplication(item: Item) -> object:
    """Multiply out a product of polynomials."""
    require(")*(" in item["polynomial_expr"])
    item.question = f"Multiply out this expression, and collect like terms: {item['polynomial_expr']}"
    item.judged_by(equal.polynomial)
    return item.answer


@adopt("text", terms=[2, 3, 4, 5, 6], max_degree=[4, 6, 8, 10, 12], symbols=("x",))
def simple_integration(item: Item) -> object:
    """Integrate a polynomial."""
    require("x" in item["integrand"])
    item.question = item.question.partition("\n")[0]
    item.judged_by(equal.polynomial, any_constant=True)
    return item["integrand"]


@adopt("number", sides=[3, 4, 5, 6, 8], min_angle=[10, 30, 50, 70, 100])
def simple_geometry(item: Item) -> object:
    """Find the last angle of a convex polygon."""
    require(item["missing_angle_raw"] < 180)
    return sorted(item["known_angles"])


@adopt("text", task_types=[("angle_measure",), ("incircle_radius",), ("orthocenter",)])
def advanced_geometry(item: Item) -> object:
    """Find a triangle's angle, inradius or orthocentre from its corners."""
    angle = item["task_type"] == "angle_measure"
    if angle:  # The question asks for three decimals, and the library's answer has two.
        item.answer = f"{item['angle_ABC_degrees']:.3f}°"
    item.judged_by(equal.numbers, within="0.0005")
    return item["task_type"], sorted(item[corner] for corner in "ABC"), angle and item["B"]

"""Arithmetic, numbers and dates."""

from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from stepsmith.answers.rules import equal
from stepsmith.answers.values import value
from stepsmith.tasks.gym.adoption import Item, Unfit, adopt, require

_DISPUTED_LEGS = {"starfish": 5, "crab": 10, "lobster": 10, "shrimp": 10}
_OFFSET = ("weekday_offset",)


def _round(item: Item, exact: object, figures: int, form: str) -> None:
    """The answer is `exact` to so many significant figures, or anything that rounds to that."""
    if not (isinstance(exact, Fraction) and exact):
        raise Unfit
    rounded = Context(figures, ROUND_HALF_UP).divide(exact.numerator, exact.denominator)
    item.answer = format(rounded, form)
    item.judged_by(equal.numbers, within=f"4.999e{rounded.adjusted() - figures}")


# With more digits, the library searches a long product for divisors for minutes.
@adopt("number", terms=[2, 3, 4, 5, 6], digits=2)
def basic_arithmetic(item: Item) -> object:
    """Evaluate an expression with brackets and the four operations."""
    require(value(item["expression"]) == int(item.answer))  # The library rounds each quotient down.
    return item["expression"]


@adopt("number", terms=[2, 3, 4, 6, 8], digits=[2, 2, 3, 4, 5])
def chain_sum(item: Item) -> object:
    """Add and subtract whole numbers."""
    return _terms(item["expression"])


@adopt("text", terms=[2, 3, 4, 6, 8], digits=[1, 2, 2, 3, 4], decimal_places=[1, (1, 2), (1, 3), (1, 4), (2, 5)])
def decimal_chain_sum(item: Item) -> object:
    """Add and subtract decimals."""
    item.judged_by(equal.numbers)
    return _terms(item["expression"])


def _terms(expression: str) -> list[str]:
    return sorted(f"+ {expression}".replace("+ ", "+").replace("- ", "-").split())


@adopt("text", terms=[2, 3, 4, 5, 6], num_decimal_places=[1, 1, 2, 2, 3], precision=[4, 4, 6, 6, 8])
def decimal_arithmetic(item: Item) -> object:
    """Evaluate an expression of decimals to a given precision."""
    expression = item.question.rpartition("\n")[2].removesuffix(" = ?")
    _round(item, value(expression), item.generator.config.precision, "f")  # The library rounds at every step.
    return expression


@adopt("text", exponent=[2, 3, 4, 6, 8], base=[(-9, 9), (-9, 9), (-99, 99), (-99, 99), (-999, 999)])
def power_function(item: Item) -> object:
    """Raise a decimal to a power, to three significant figures."""
    base, exponent = item["base"], item["exponent"]
    item.question = item.question.replace(f"{base}^{exponent}", f"({base})^({exponent})")
    _round(item, base and Fraction(str(base)) ** exponent, 3, ".2e")
    return base, exponent


@adopt("number", terms=[2, 2, 2, 3, 3], digits=[2, 3, 4, 3, 4])
def products(item: Item) -> object:
    """Multiply whole numbers."""
    return sorted(item["expression"].split(" * "))


@adopt("number", numbers=[2, 2, 2, 3], value=[(2, 250), (250, 999), (1000, 9999), (1000, 9999)])
def gcd(item: Item) -> object:
    """Find the greatest common divisor."""
    # Left as drawn, most answers are 1 or 2.
    require(item["result"] > 2 or item.rng.random() < 0.02)
    return sorted(item["numbers"])


@adopt("number", numbers=[2, 2, 3, 3, 4], value=[(2, 99), (100, 499), (2, 99), (100, 499), (10, 499)])
def lcm(item: Item) -> object:
    """Find the least common multiple."""
    return sorted(item["numbers"])


@adopt("text", value=[(4, 4999), (5000, 29_999), (30_000, 99_999), (10**5, 10**6), (10**6, 10**7)])
def prime_factorization(item: Item) -> object:
    """Write a number as a product of primes."""
    require(len(item["factors"]) > 1)
    item.judged_by(equal.factors)
    return item["number"]


@adopt("number", max_n=[150, 400, 1000, 3000, 10_000])
def count_primes(item: Item) -> object:
    """Count the primes in a range."""
    return item["start"], item["end"]


@adopt("text", max_value=[40, 100, 300, 1000, 3000], factor=[(2, 12), (2, 20), (10, 50), (10, 100), (100, 999)])
def fraction_simplification(item: Item) -> object:
    """Reduce a fraction to its lowest terms."""
    require(item["simplified_denominator"] > 1)
    item.answer = f"{item['simplified_numerator']}/{item['simplified_denominator']}"
    item.judged_by(equal.string)
    return item["numerator"], item["denominator"]


@adopt("text", num_dice=[3, 4, 5, 6, 8], max_dice_size=24)
def dice(item: Item) -> object:
    """Find the chance that dice reach a total."""
    item.judged_by(equal.string)
    return item["puzzle"]["dice_str"], item["puzzle"]["target"]


@adopt("number", n=[(2**bits, 2 ** (bits + 4) - 1) for bits in (8, 12, 16, 22, 28)])
def count_bits(item: Item) -> object:
    """Count the ones in a number's binary form."""
    return item["number"]


@adopt("text", value=[(10, 99), (100, 999), (1000, 9999), (10**4, 10**6), (10**6, 10**9)])
def base_conversion(item: Item) -> object:
    """Write a number in another base."""
    item.judged_by(equal.digits, base=item["target_base"])
    return item["decimal_value"], item["source_base"], item["target_base"]


@adopt("text", difficulty=[1, 2, 3, 4])
def bitwise_arithmetic(item: Item) -> object:
    """Evaluate a hexadecimal expression with shifts."""
    require("(" in item["problem"])
    item.judged_by(equal.digits, base=16)
    return item["problem"]


@adopt("text", num_candidates=[2, 3, 5, 8, 12], max_n=[10**4, 10**5, 10**7, 10**9, 10**9], max_delta=[99, 9, 9, 1, 0.1])
def number_format(item: Item) -> object:
    """Pick the largest or smallest of numbers in mixed notations."""
    candidates = sorted(f"{candidate:.3f}" for candidate in item["candidates"])
    require(len(set(candidates)) == len(candidates))
    item.answer = f"{item['solution']:.3f}"
    item.judged_by(equal.numbers, within="0.0001")
    return item["size"], candidates


@adopt("text", numbers=[3, 5, 8, 12, 20], max_decimals=[0, 1, 2, 3, 4])
def number_filtering(item: Item) -> object:
    """Keep or remove the numbers beyond a limit."""
    require(0 < len(item["result"]) < item["numbers"])
    item.judged_by(equal.numbers)
    return item["operation"], item["filter_value"], sorted(item["original_numbers"])


@adopt("text", numbers=[3, 5, 8, 12, 20], max_decimals=[0, 1, 2, 2, 3])
def number_sorting(item: Item) -> object:
    """Sort numbers."""
    require(item["sorted_numbers"] != item["original_numbers"])
    item.judged_by(equal.numbers)
    return [str(Decimal(number) + 0) for number in item["sorted_numbers"]]


@adopt("number", animals=[2, 3, 5, 8, 12], max_instances=[5, 9, 15, 30, 99])
def leg_counting(item: Item) -> object:
    """Count the legs of a list of animals."""
    if disputed := [f"{legs} for a {name}" for name, legs in _DISPUTED_LEGS.items() if name in item["animals"]]:
        item.note(f"Count {', '.join(disputed)}.")
    return sorted(item["animals"].items())


@adopt(
    "text",
    tasks=[_OFFSET, _OFFSET, (*_OFFSET, "count_business_days", "count_days")],
    offset_upper_bound=[14, 100, 365],
)
def calendar_arithmetic(item: Item) -> object:
    """Find a weekday, or count days between dates."""
    end = item.metadata.get("end_date")
    require(not end or end[:4] == item["start_date"][:4])  # The question would give the wrong year.
    return item["task"], item["start_date"], end or item["target_date"]


@adopt("text", task_types=[("time",), ("time_seconds",), ("time_ms",), ("date",), ("datetime",)])
def time_intervals(item: Item) -> object:
    """Find the time between two moments."""
    start, end, form = item["start_time"], item["end_time"], item["expected_format"]
    elapsed = datetime.fromisoformat(end) - datetime.fromisoformat(start)
    # The library misreads a time after a bracket, and a reader cannot tell 03/04 from 04/03.
    require(elapsed > timedelta(0) and "(" not in item["format"] and "/" not in item["format"])
    require(form.endswith(("SS", "mmm")) or not elapsed.seconds % 60)
    if form.endswith("mmm"):  # Its floats lose a millisecond.
        item.answer = f"{item.answer[:-3]}{elapsed.microseconds // 1000:03}"
    item.judged_by(equal.numbers)
    # A bare time is given today's date.
    return [moment.partition(" ")[2] if form.startswith("HH") else moment for moment in (start, end)]

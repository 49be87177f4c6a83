import pytest

from stepsmith.tasks.catalog import get_task
from stepsmith.tasks.task import Ambiguous, Unsolvable

solve = get_task("numeric-3d").solve
OPENING = "Some l@tters in this text hide behind a symbol. A word ends at a space, and places count from one."
LETTER = "For each symbol, take the place of the hidden letter in the alphabet."
STEPS = [
    "",
    " Then, multiply by its place within its word.",
    " Then, multiply by its place within its word. Next, subtract the place of its word within the text.",
]


@pytest.mark.parametrize(("steps", "answer"), list(zip(STEPS, [5 + 20, 5 * 2 + 20, 8 + 20 - 54], strict=True)))
def test_quantities_count_from_one_and_combine_in_the_order_given(steps, answer):
    assert solve(f"{OPENING} {LETTER}{steps} Give the @otal of these results.").answer == str(answer)


@pytest.mark.parametrize("steps", STEPS)
def test_a_letter_that_could_be_either_of_two_is_rejected(steps):
    with pytest.raises(Ambiguous):
        solve(f"{OPENING} {LETTER}{steps} Give the total of th@se results.")


def test_such_a_letter_does_no_harm_if_it_is_not_asked_for():
    question = f"{OPENING} For each symbol, take its place within its word. Give the total of th@se results."
    assert solve(question).answer == str(2 + 3)


@pytest.mark.parametrize("ending", ["Give the total of these@results.", "Give the total of these results@", ""])
def test_a_symbol_that_hides_no_letter_or_a_missing_instruction_is_unsolvable(ending):
    with pytest.raises(Unsolvable, match="no rule fits"):
        solve(f"{OPENING} {LETTER} {ending}")

from functools import cache
from itertools import product

import pytest

from stepsmith.answers.voting import still_needed, vote


@pytest.mark.parametrize(
    ("kind", "answers", "winner"),
    [
        ("number", ["7", "7", "18", "18.0", "$18"], "18"),
        ("number", ["7", "1/3", "0.333333"], "1/3"),
        ("number", [None, None, "3"], "3"),
        ("number", ["9", "2", "2", "9"], "9"),
        ("number", [None], None),
        ("number", [], None),
        ("choice", ["2", "1", "1"], "1"),
        ("text", ["blue", "red", "the colour is red"], "red"),
        ("text", ["1, 23", "12, 3", "12,3"], "12, 3"),
        ("grid", ["A .", "a .", "a."], "a ."),
        ("math", ["2", "\\frac{1}{2}", "0.5"], "\\frac{1}{2}"),
    ],
)
def test_equal_answers_vote_together_and_ties_go_to_the_earliest(kind, answers, winner):
    assert vote(answers, kind) == winner


@pytest.mark.parametrize("k", range(1, 8))
def test_skipping_samples_never_changes_a_vote_and_no_fewer_could_decide_it(k):
    """Against brute force over every sequence of three answers and none."""
    options = ("1", "2", "3", None)

    @cache
    def outcomes(drawn):
        if len(drawn) == k:
            return {vote(drawn, "number")}
        return set().union(*(outcomes((*drawn, answer)) for answer in options))

    @cache
    def fewest(drawn):
        return 0 if len(outcomes(drawn)) == 1 else 1 + min(fewest((*drawn, answer)) for answer in options)

    for answers in product(options, repeat=k):
        drawn = ()
        while more := still_needed(drawn, k, "number"):
            assert more == fewest(drawn)
            drawn = answers[: len(drawn) + more]
        assert vote(drawn, "number") == vote(answers, "number")


def test_four_agreeing_samples_decide_a_vote_of_eight():
    assert still_needed([], 8, "number") == 4
    assert still_needed(["5"] * 4, 8, "number") == 0
    assert still_needed(["6", "5", "5", "5", "5"], 8, "number") == 1

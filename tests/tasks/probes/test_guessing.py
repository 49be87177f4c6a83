from math import exp, log
from random import Random

import pytest

from stepsmith.tasks.probes.guessing import BlindGuesser


def test_the_guesser_learns_what_a_query_gives_away():
    guesser = BlindGuesser([("Q 0", "1 2")] * 300 + [("Q 0", "4")] * 100 + [("Q 1", "5")] * 900)
    logprobs, greedy = guesser.score("Q 0", "1 2")
    assert exp(sum(logprobs)) == pytest.approx(0.75, abs=0.01)
    assert greedy == [True, True]
    assert guesser.score("Q 0", "5")[1] == [False]
    assert guesser.score("Q never seen", "5")[1] == [True]


@pytest.mark.parametrize("query", ["Q 0", "Q new"])
def test_its_probabilities_add_up_to_one(query):
    guesser = BlindGuesser([("Q 0", "a b"), ("Q 0", "a c"), ("Q 1", "b b")])
    total = sum(exp(guesser.score(query, f"a {word}")[0][1]) for word in ("a", "b", "c", "unseen"))
    assert total == pytest.approx(1)


def test_it_pays_the_uniform_price_for_random_answers():
    rng = Random(0)
    answers = [" ".join(rng.choices("abcdefgh", k=4)) for _ in range(2200)]
    guesser = BlindGuesser((f"Q {index}", answer) for index, answer in enumerate(answers[:2000]))
    paid = sum(sum(guesser.score("Q new", answer)[0]) for answer in answers[2000:])
    assert paid / 800 == pytest.approx(-log(8), rel=0.01)

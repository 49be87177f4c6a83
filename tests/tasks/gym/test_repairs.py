"""Where the library's answers are wrong or missing, ours are checked another way."""

import re
from itertools import islice
from random import Random

import numpy as np
import pytest

from stepsmith.answers.rules import plans
from stepsmith.tasks import gym

library = pytest.importorskip("reasoning_gym")


def draws(name, level, count):
    return list(islice(filter(None, (gym.TASKS[name].draw(Random(seed), level) for seed in range(9999))), count))


def test_a_cubic_has_all_of_its_real_roots():
    found = draws("polynomial_equations", 3, 20)
    for draw in found:
        roots = np.roots([int(a) / int(b or 1) for a, b in re.findall(r"'(-?\d+)/?(\d*)'", draw.instance)])
        real = sorted(roots[abs(roots.imag) < 1e-9].real)
        assert list(map(float, draw.answer.split(","))) == pytest.approx(real, abs=5.1e-5)
    assert any(draw.answer.count(",") == 2 for draw in found)


def test_a_card_that_completes_a_set_is_no_pass():
    for draw in draws("mahjong_puzzle", 1, 100):
        hand = re.search(r"initial cards (\w+)", draw.question)[1]
        (first, dropped), (card, _) = re.findall(r"Add an? (\w) card and remove an? (\w)", draw.question)
        hand = hand.replace(dropped, "", 1) + first + card
        runs = ["".join(map(chr, range(start, start + 3))) for start in range(ord(card) - 2, ord(card) + 1)]
        chi = any(set(run) <= set(hand) for run in runs)
        assert draw.answer == ("Peng" if hand.count(card) > 2 else "Chi" if chi else "Pass")


def test_no_millisecond_is_lost():
    def milliseconds(clock):
        return int(np.dot(list(map(int, re.split("[:.]", clock))), [3_600_000, 60_000, 1000, 1]))

    for draw in draws("time_intervals", 3, 30):
        start, end = map(milliseconds, re.findall(r"\d\d:[\d:]+\.\d+", draw.question))
        assert milliseconds(draw.answer) == end - start


def test_our_cube_turns_as_the_librarys_does():
    drawn = library.create_dataset("rubiks_cube", seed=0, min_scramble_steps=10)[0]["metadata"]
    assert plans.cube(drawn["example_correct_answer"], "", drawn["scramble_moves"])


def test_the_library_accepts_the_plans_that_we_supply():
    drawn = library.create_dataset("rush_hour", max_moves=10)
    for draw in draws("rush_hour", 1, 3):
        board = draw.instance.strip("'").replace(".", "o")
        assert drawn.score_answer(draw.answer, {"metadata": {"board_config": board}}) == 1
        assert len(draw.answer.split()) <= 10

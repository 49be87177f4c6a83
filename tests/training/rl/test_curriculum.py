from collections import Counter

import pytest

from stepsmith.records import Problem
from stepsmith.training.rl.curriculum import Curriculum
from stepsmith.training.rl.history import stall

PROBLEMS = [
    Problem(f"{level}-{n}", "sums", "train", level, "?", "1", "number", "") for level in (1, 2, 3) for n in range(50)
]


def follow(curriculum, history, steps, mixed_level):
    """The places drawn in further steps, in which only one level's groups are mixed."""
    places = []
    for _ in range(steps):
        places += (drawn := curriculum.draw(16, history))
        counts = Counter(PROBLEMS[place].level for place in drawn)
        levels = [
            {"task": "sums", "level": at, "groups": n, "mixed": n * (at == mixed_level)} for at, n in counts.items()
        ]
        history.append({"levels": levels})
    return places


def share(places, level):
    return sum(PROBLEMS[place].level == level for place in places) / len(places)


def test_draws_follow_the_level_whose_groups_are_mixed_and_return_to_one_that_was_given_up():
    curriculum, history = Curriculum(PROBLEMS, 0, adaptive=True), []
    assert share(follow(curriculum, history, 20, mixed_level=1)[-160:], 1) > 0.75
    assert share(follow(curriculum, history, 20, mixed_level=3)[-160:], 3) > 0.75
    assert 0.25 < share(follow(Curriculum(PROBLEMS, 0, adaptive=False), [], 20, mixed_level=1), 1) < 0.42


def test_a_level_is_gone_through_before_any_of_its_problems_recurs_and_a_new_curriculum_goes_on_alike():
    history = []
    places = follow(Curriculum(PROBLEMS, 0, adaptive=True), history, 12, mixed_level=2)
    own = [place for place in places if PROBLEMS[place].level == 2]
    assert sorted(own[:50]) == sorted(own[50:100]) == list(range(50, 100))
    assert own[:50] != own[50:100]
    assert Curriculum(PROBLEMS, 0, adaptive=True).draw(16, history[:-1]) == places[-16:]


@pytest.mark.parametrize(
    ("reward", "cut_off", "advice"),
    [(1, 0, "add harder levels"), (0, 0.9, "Raise rl.max_tokens"), (0, 0, "traces first"), (0.5, 0, "rl.temperature")],
)
def test_a_stall_says_its_cause_and_what_to_try(reward, cut_off, advice):
    idle, busy = ({"mixed": mixed, "reward": reward, "cut_off": cut_off} for mixed in (0, 0.1))
    assert stall([idle] * 2, 3) is None
    assert stall([idle, idle, busy, idle, idle], 3) is None
    assert advice in stall([busy, *[idle] * 3], 3)

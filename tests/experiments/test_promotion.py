from random import Random

from stepsmith.experiments.promotion import decide


def scores(**marks):
    """Each argument, as `task1="0110"`, gives a task's level and which of its problems are right."""
    return [
        {"problem_id": f"{name}-{n}", "content": f"{name}-{n}", "task": name[:-1], "level": int(name[-1])}
        | {"correct": mark == "1"}
        for name, row in marks.items()
        for n, mark in enumerate(row)
    ]


def test_a_significant_gain_promotes():
    assert decide(scores(a1="0" * 20), scores(a1="1" * 6 + "0" * 14)).promoted


def test_a_gain_that_could_be_luck_is_refused():
    decision = decide(scores(a1="0" * 20), scores(a1="1" * 5 + "0" * 15))
    assert not decision.promoted
    assert "no significant gain" in decision.reason


def test_a_large_gain_does_not_excuse_a_task_or_level_that_has_worsened():
    decision = decide(scores(a1="0" * 60, b1="1" * 20), scores(a1="1" * 60, b1="01" * 10))
    assert (decision.promoted, decision.reason[:29]) == (False, "Refused: b clearly worsened, ")
    decision = decide(scores(a1="1" * 20, a2="0" * 60), scores(a1="01" * 10, a2="1" * 60))
    assert not decision.promoted
    assert "a level 1 clearly worsened" in decision.reason


def test_used_problems_show_no_gain_but_still_show_a_loss():
    used = {f"a1-{n}" for n in range(20)}
    assert "add new ones" in decide(scores(a1="0" * 20), scores(a1="1" * 20), used).reason
    assert not decide(scores(a1="0" * 20, b1="00"), scores(a1="1" * 20, b1="11"), used).promoted
    assert not decide(scores(a1="1" * 20, b1="0" * 60), scores(a1="0" * 20, b1="1" * 60), used).promoted


def test_an_equal_challenger_is_rarely_promoted():
    random = Random(0)

    def student():
        return scores(**{name: random.choices("01", k=32) for name in ("a1", "a2", "b1")})

    assert 0 < sum(decide(student(), student()).promoted for _ in range(400)) < 0.03 * 400

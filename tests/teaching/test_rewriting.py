import pytest

from stepsmith.cleaning.filters import Attempt, first_fault
from stepsmith.cleaning.settings import CleaningSettings
from stepsmith.importing.loading import load_file
from stepsmith.records import Problem
from stepsmith.teaching.rewriting import in_small_steps
from stepsmith.teaching.settings import WrittenTeacher
from stepsmith.teaching.teach import written


def problem_with(steps, kind="number"):
    question = "Ann keeps hens. If all goes well, how many eggs are there?"
    return Problem("p", "t", "train", 1, question, "6", kind, "f", references=(f"{steps}\n#### Final Answer : 6",))


def rewritten(steps, **how):
    problem = problem_with(steps, **how)
    return in_small_steps(problem.references[0], problem)


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("Ann has 2*3=<<2*3=6>>6 eggs left", "Ann has how many eggs left? 2 * 3 = 6 eggs."),
        ("She pays $1,200/month x 2 months = $2,400.00", "She pays how much? 1200 * 2 = $2400."),
        ("She spent $7 on feed because 2 times 3.5 equals 7", "She spent how much on feed? 2 * 3.5 = $7."),
        ("9 – 3 = 6\nAnn sold 6 eggs.", "Ann sold how many eggs? 9 - 3 = 6 eggs."),
        ("First find the eggs: 2 hens * 3 eggs/hen = 6 eggs", "First find the eggs: 2 * 3 = 6 eggs."),
        ("So x = 12/2 = 6", "So x = 12 / 2 = 6."),
        ("3/5 x 10 = 6 hens are red.", "How many hens are red? 10 * 3/5 in steps: 10 / 5 = 2, 2 * 3 = 6 hens."),
        ("Tax is 20% * $30 = $6", "Tax is how much? 0.2 * 30 = $6."),
        ("Tax is $30 x 20/100 = $6", "Tax is how much? 30 * 0.2 = $6."),
        ("She keeps 100% - 20% = 80% of it", "She keeps what percent of it? 100 - 20 = 80%."),
        ("It is 2(1+2)=6kg", "It is how many kg? 2 * (1 + 2) in steps: 1 + 2 = 3, 2 * 3 = 6 kg."),
        ("Mr. Li has 2*3 = 6. Ann has none.", "Mr. Li has how much? 2 * 3 = 6.\nAnn has none."),
    ],
)
def test_a_calculation_follows_its_purpose(given, wanted):
    opening = "Breakdown: How many eggs are there?\nSteps:"
    assert rewritten(given) == f"{opening}\n{wanted}\nSolution: 6\n#### Final Answer : 6"


@pytest.mark.parametrize(
    "sentence",
    [
        "Ann has 2 * 3 = 7 eggs",
        "Each gets 10 / 3 = 3.33 eggs",
        "That leaves 1 - 1/6 = 5/6 of them",
        "It takes 3 / 2 = 1 1/2 hours",
        "So 2x + 4x = 6x",
        "So y + 2 * 3 = 6",
        "So 2^2 * 3 = 6",
        "It is 1/3 of 2 * 3 = 6",
        "She has 2 * 3 = 6 hens and 6 * 2 = 12 eggs",
        "She owes 2 - 5 + 9 = 6",
        "It is 6 / 0 = 6",
        "It is (2 * 3 = 6",
        "It is " + "1 + " * 2000 + "1 = 2001",
    ],
    ids=lambda sentence: sentence[:30],
)
def test_what_cannot_be_verified_is_left_alone(sentence):
    assert rewritten(sentence) == problem_with(sentence).references[0]
    assert f"\n{sentence}\nAnn has how many eggs?" in rewritten(f"{sentence}\nAnn has 2*3 = 6 eggs")


def test_reasoning_and_other_kinds_are_left_alone():
    for steps, kind in [("<think>It is 2*3 = 6 eggs</think>\nSix.", "number"), ("It is 2*3 = 6 eggs", "text")]:
        assert rewritten(steps, kind=kind) == problem_with(steps).references[0]


def test_the_style_is_the_reference_teachers_choice():
    problem = problem_with("Ann has 2*3=6 eggs")
    (own,) = written("t", WrittenTeacher(backend="reference"), [problem])
    (small,) = written("t", WrittenTeacher(backend="reference", style="small_steps"), [problem])
    assert own.text == problem.references[0]
    assert "Ann has how many eggs? 2 * 3 = 6 eggs." in small.text
    with pytest.raises(ValueError, match="needs `backend: reference`"):
        WrittenTeacher(backend="solver", style="small_steps")


@pytest.mark.parametrize("count", [300, pytest.param(None, marks=pytest.mark.slow)])
def test_gsm8k_is_rewritten_and_cleaning_rejects_nothing_new(public_data, count):
    def fault(text, problem):
        return first_fault(Attempt(problem, text, "reference", "stop", CleaningSettings(), {}))

    problems = load_file(public_data / "gsm8k/train.jsonl")[:count]
    traces = {p: in_small_steps(p.references[0], p) for p in problems}
    assert sum(trace != p.references[0] for p, trace in traces.items()) > 0.96 * len(problems)
    assert [trace for p, trace in traces.items() if fault(trace, p) and not fault(p.references[0], p)] == []

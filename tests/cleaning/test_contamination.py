import json
from dataclasses import replace
from random import Random

import pytest

from bench._disguises import DISGUISES, INSTRUCTIONS
from stepsmith.cleaning.contamination import HeldOut, screen
from stepsmith.importing.loading import load_file
from stepsmith.records import Choice, Message, Problem
from stepsmith.tasks.catalog import get_task
from stepsmith.tasks.generation import generate


def find_contaminated(problems, held_out):
    return screen(problems, held_out)[0]


def problem(name, question, *options):
    choices = tuple(map(Choice, "ABCD", options, strict=False))
    return Problem(name, "task", "train", 1, question, "1", "number", name, choices)


@pytest.fixture(scope="module")
def gsm8k_test(public_data):
    return load_file(public_data / "gsm8k/test.jsonl")


@pytest.mark.parametrize("disguise", DISGUISES)
def test_disguised_test_questions_are_caught(gsm8k_test, disguise):
    random = Random(0)
    planted = [problem(f"planted-{p.id}", DISGUISES[disguise](p.question, random)) for p in gsm8k_test]
    caught = find_contaminated(planted, gsm8k_test)
    print(f"{disguise}: {len(caught)} of {len(planted)}")
    assert len(caught) >= 0.995 * len(planted)


@pytest.mark.parametrize(("name", "held", "most"), [("gsm8k", ["test"], 0.007), ("arc", ["validation", "test"], 0.015)])
def test_few_real_training_questions_are_dropped(public_data, name, held, most):
    train = load_file(public_data / name / "train.jsonl")
    held_out = [p for split in held for p in load_file(public_data / name / f"{split}.jsonl")]
    dropped = find_contaminated(train, held_out)
    print(f"{name}: {len(dropped)} of {len(train)}")
    assert 0 < len(dropped) <= most * len(train)
    alone = [p for p in train if p.id in dropped]
    assert find_contaminated(alone, held_out[::-1]) == dropped


def listed(name, questions, wrapping="{}"):
    return [problem(f"{name}-{n}", wrapping.format(question)) for n, question in enumerate(questions)]


@pytest.fixture(scope="module")
def math(public_data):
    files = {split: (public_data / f"math/{split}.jsonl").read_text().splitlines() for split in ("train", "test")}
    return {split: [json.loads(line)["problem"] for line in lines] for split, lines in files.items()}


@pytest.mark.parametrize(
    "place", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (0, *range(2, len(INSTRUCTIONS))))]
)
def test_every_math_500_question_is_caught_in_an_instruction_on_either_side(math, place):
    one, other = INSTRUCTIONS[place], INSTRUCTIONS[place - 1]
    for train, test in [("{}", one), (one, "{}"), (other, one)]:
        assert len(find_contaminated(listed("train", math["test"], train), listed("test", math["test"], test))) == 500


@pytest.mark.parametrize("wrapping", ["{}", *(pytest.param(w, marks=pytest.mark.slow) for w in INSTRUCTIONS[1::2])])
def test_common_phrasing_drops_few_math_questions(math, wrapping):
    dropped = find_contaminated(listed("train", math["train"], wrapping), listed("test", math["test"], wrapping))
    print(f"math: {len(dropped)} of {len(math['train'])}")
    assert 0 < len(dropped) <= 0.015 * len(math["train"])


@pytest.mark.parametrize("wrapping", INSTRUCTIONS)
def test_a_lone_short_question_is_found_in_its_instruction_but_not_in_a_longer_sum(wrapping):
    train = listed("train", ["What is 3 + 7?", "What is 3 + 7 * 2?", "What is 3 + 7 times 2?", "What is 3 + 8?"])
    assert find_contaminated(train, listed("test", ["What is 3 + 7?"], wrapping)) == {"train-0": "test-0"}


def test_a_question_that_reads_like_an_instruction_does_not_leave_only_its_wrapping():
    wrapping = "Ein Schüler aus deiner Klasse am Abend schickt dir heute diese eine schwere Aufgabe zum Lösen:\n{}"
    test = listed("test", ["Give your answer to the old riddle.", *(f"Add {n} to 5." for n in range(5))], wrapping)
    assert find_contaminated(listed("train", ["Name a fish."], wrapping), test) == {}


def test_a_word_is_not_asked_without_its_instruction():
    test = listed("test", ["cat", "dog", "hen", "fox", "owl"], "Spell this backwards: {}")
    train = listed("train", ["Translate into French: cat", "SPELL THIS BACKWARDS: CAT"])
    assert find_contaminated(train, test) == {"train-1": "test-0"}


LONG = "A farmer walks along the river every morning and counts herons in the shallow water. How many does he see?"


@pytest.mark.parametrize(
    ("question", "trained", "tested", "same"),
    [
        ("How old is Ann?", "Ann is 5.", "Ann is 7.", False),
        ("How old is Ann?", "Ann is 5.", "", False),
        ("How old is Ann?", "", "Ann is 7.", False),
        (LONG, "There are 5 herons.", "There are 7 herons.", False),
        ("How old is Ann?", "Ann is 7.", "ANN IS 7", True),
        ("How old is Ann?", "You are a helpful assistant.", "", True),
        (LONG, "Speak like a pirate.", "", True),
    ],
)
def test_other_facts_before_a_question_make_another_problem(question, trained, tested, same):
    train, test = (
        replace(problem(name, question), fingerprint="equal", history=(Message("system", said),) if said else ())
        for name, said in (("train", trained), ("test", tested))
    )
    assert bool(find_contaminated([train], [test])) == same
    assert not HeldOut([test]).quoted(f"So: {question}", train)


def test_a_question_in_an_earlier_turn_is_found():
    chat = replace(problem("chat", "And on Monday?"), history=(Message("user", LONG), Message("assistant", "Nine.")))
    assert find_contaminated([chat], [problem("test", LONG)]) == {"chat": "test"}


def test_a_templated_question_is_known_by_its_numbers():
    template = "{} walks along the river every morning and counts {} herons, then counts {} more. How many are there?"
    test = listed("test", [template.format("Ann", n, n + 5) for n in range(3)])
    test += listed("other", [f"Name the {word} of {n}." for n in range(50) for word in ("double", "square")])
    train = listed("train", [template.format("Ann", 40, 41), template.format("Bo", 1, 6)])
    assert find_contaminated(train, test) == {"train-1": "test-1"}
    assert HeldOut(test).quoted(f"As in this one. {test[2].question}", train[0]) == "test-2"


def test_a_stock_question_is_told_apart_by_its_options():
    test = [problem("test", "Which of these is a mixture?", "salt water", "pure gold", "oxygen", "neon")]
    train = [
        problem("other", "Which of these is a mixture?", "soil", "iron", "helium", "sugar"),
        problem("shuffled", "WHICH OF THESE IS A MIXTURE", "neon", "oxygen", "salt water", "pure gold"),
        problem("inline", "Which of these is a mixture? (a) salt water (b) pure gold (c) oxygen (d) neon"),
    ]
    assert find_contaminated(train, test) == {"shuffled": "test", "inline": "test"}


def test_a_template_that_a_whole_set_shares_is_not_contamination():
    template = "Read the sum below with care and reply with nothing but its value as a number. What is {} + {}?"
    test = [problem(f"test-{n}", template.format(n, 7)) for n in range(20)]
    train = [problem("new", template.format(3, 8)), problem("copy", f"Q: {template.format(3, 7).upper()}")]
    assert find_contaminated(train, test) == {"copy": "test-3"}


def test_text_without_spaces_is_matched():
    question = "小明有{}个苹果，他把其中一部分送给了住在隔壁的朋友，现在还剩下多少个苹果？"
    assert find_contaminated([problem("a", "请回答：" + question.format(9))], [problem("b", question.format(5))])


def test_generated_problems_match_by_fingerprint_or_identical_text_only():
    task = get_task("sequence-1d")
    train, test = (list(generate(task, 50, split=split)) for split in ("train", "test"))
    assert find_contaminated(train, test) == {}
    planted = [
        replace(train[0], fingerprint=test[0].fingerprint),
        replace(train[1], question=test[1].question),
    ]
    assert find_contaminated(planted, test) == {train[0].id: test[0].id, train[1].id: test[1].id}

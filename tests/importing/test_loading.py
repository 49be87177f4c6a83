import json
import random
import re
import subprocess
import sys
from collections import Counter

import pytest
from pydantic import ValidationError

from stepsmith.errors import UserError
from stepsmith.importing.loading import load_file, load_problems
from stepsmith.importing.parts import read_questions
from stepsmith.importing.rows import MAX_QUESTION_CHARS
from stepsmith.importing.settings import SourceSettings
from stepsmith.records import Choice, Problem
from stepsmith.tables import write_records


def sums(start, stop):
    return [{"question": f"What is {n} + 4?", "answer": n + 4} for n in range(start, stop)]


def chat(question, reply):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]


QUESTION, TRACE = "What is 3 + 4?", "3 + 4 = 7.\nThe answer is 7."
PARTS = [{"type": "text", "text": QUESTION}]


@pytest.mark.parametrize(
    "row",
    [
        {"question": QUESTION, "answer": 7, "solution": TRACE},
        {"Problem": f" {QUESTION}\r\n", "Final Answer": "7 ", "Reasoning": TRACE.replace("\n", "\r\n")},
        {"prompt": QUESTION, "gold": 7.0, "responses": [TRACE]},
        {"instruction": QUESTION, "input": "", "output": TRACE},
        {"question": QUESTION, "answer": TRACE},
        {"messages": [{"role": "system", "content": "Be brief."}, *chat(PARTS, TRACE)], "answer": "7"},
        {"messages": json.dumps(chat(QUESTION, TRACE))},
        {"conversations": [{"from": "human", "value": QUESTION}, {"from": "gpt", "value": TRACE}]},
        {"prompt": chat(QUESTION, TRACE)[:1], "completion": chat(QUESTION, TRACE)[1:], "target": "7"},
    ],
    ids=lambda row: "-".join(row),
)
def test_usual_layouts_give_the_same_problem(load, row):
    (problem,) = load([row])
    assert (problem.question, problem.answer, problem.kind) == (QUESTION, "7", "number")
    assert problem.references == (TRACE,)


def test_other_columns_can_be_named_and_the_rest_is_kept_in_meta(load):
    row = {"Frage": QUESTION, "Antwort": "7", "answer": "old", "kind": "algebra"}
    (problem,) = load([row], columns={"question": "frage", "answer": "antwort"})
    assert (problem.answer, json.loads(problem.meta)) == ("7", {"answer": "old", "kind": "algebra"})


def test_a_passage_is_part_of_the_question(load):
    rows = [{"context": f"Ann is {age}.", "question": "How old is Ann?", "answer": age} for age in (5, 6)]
    assert {p.question for p in load(rows)} == {f"Ann is {age}.\n\nHow old is Ann?" for age in (5, 6)}


@pytest.mark.parametrize(
    ("row", "answer", "kind"),
    [
        ({"solution": r"Halve it: $\boxed{\frac{x}{2}}$."}, r"\frac{x}{2}", "math"),
        ({"response": "Add them up. The answer is 18 dollars."}, "18", "number"),
        ({"ground_truth": "3 + 4 = 7\nA: 7", "kind": "number"}, "7", "number"),
        ({"output": "Paris"}, "Paris", "text"),
        ({"answer": "７"}, "7", "number"),
        ({"answer": "B", "question": "Which? A) x B) y"}, "B", "choice"),
    ],
)
def test_the_gold_and_its_kind_are_found_where_they_are_not_given(load, row, answer, kind):
    (problem,) = load([{"question": "Q", **row}])
    assert (problem.answer, problem.kind) == (answer, kind)


def test_answers_stay_text(tmp_path):
    (tmp_path / "a.csv").write_text("question,answer\nAgent?,007\nHalf?,1/2\nSodium?,NA\n")
    assert {p.answer for p in load_file(tmp_path / "a.csv")} == {"007", "1/2", "NA"}


def test_rows_of_one_question_are_one_problem_with_all_their_traces(load):
    rows = [
        {"question": QUESTION, "answer": gold, "trace": trace, "teacher": trace, "topic": "sums"}
        for gold, trace in [("7.0", "b"), ("7", "a"), ("7", "a")]
    ]
    (problem,) = load(rows)
    assert (problem.references, json.loads(problem.meta)) == (("a", "b"), {"topic": "sums"})
    assert load(rows[::-1]) == [problem]


def test_shuffling_and_adding_rows_changes_no_earlier_problem(load):
    before, grown = load(sums(0, 500)), sums(0, 600)
    random.Random(0).shuffle(grown)
    assert [problem for problem in load(grown) if int(problem.answer) < 504] == before
    shares = Counter(problem.split for problem in before)
    assert 30 < shares["test"] < 70 and 30 < shares["validation"] < 70


def test_changing_one_share_leaves_the_other_split_alone(load):
    def held_out(split, **shares):
        return [problem.id for problem in load(sums(0, 200), **shares) if problem.split == split]

    assert held_out("test", validation_share=0.3) == held_out("test") != held_out("test", test_share=0.3)
    assert held_out("validation", test_share=0.3) == held_out("validation")


def test_disguised_questions_share_a_split(load, public_data):
    lines = (public_data / "gsm8k/test.jsonl").read_text().splitlines()
    rows = []
    for number, question in enumerate(json.loads(line)["question"] for line in lines):
        renamed = re.sub(r"(?<=[a-z] )[A-Z][a-z]+", "Quentin", question)
        recounted = re.sub(r"\d+", lambda digits: str(int(digits[0]) + 3), renamed)
        rows += [{"question": q, "answer": number} for q in (question, re.sub("[.,?]", "", recounted).upper())]
    splits = {}
    for problem in load(rows):
        splits.setdefault(problem.answer, set()).add(problem.split)
    assert sum(len(found) > 1 for found in splits.values()) <= 0.005 * len(lines)
    assert 0.07 < sum(found == {"test"} for found in splits.values()) / len(lines) < 0.13


STORY = "{} has {} pens and buys 2 more. How many pens does she have in total?"


def test_one_template_is_one_family_unless_the_user_says_otherwise(load, caplog):
    rows = [{"question": STORY.format("Ann", n), "answer": n + 2} for n in range(60)]
    assert len({problem.split for problem in load(rows)}) == 1
    assert "60 of 60 problems" in caplog.text
    assert len({problem.split for problem in load(rows, group="question")}) == 3


def test_a_group_shares_a_split(load):
    problems = load([{**row, "Book": row["answer"] % 30} for row in sums(0, 300)], group="book")
    assert len({(problem.meta, problem.split) for problem in problems}) == 30
    assert len({problem.split for problem in problems}) > 1


def test_given_splits_are_kept_and_pass_to_near_duplicates(load, caplog):
    rows = [
        {"question": STORY.format("Ann", 1), "answer": 3, "split": "Test"},
        {"question": STORY.format("Bo", 2), "answer": 4, "split": ""},
        {"question": "One?", "answer": 1, "split": "train"},
        {"question": "One?", "answer": 1, "split": "dev"},
    ]
    splits = {p.answer: p.split for p in load(rows, test_share=0, validation_share=0)}
    assert splits == {"3": "test", "4": "test", "1": "validation"}
    assert "row 3: the question is in several splits" in caplog.text


def test_a_folder_is_read_by_its_file_names_and_says_what_it_leaves(write, tmp_path, caplog):
    names = ["train-1.jsonl", "train-10.jsonl", "test/a.jsonl", "train-1_old.jsonl", "notes.jsonl"]
    files = [write(sums(n, n + 1), name) for n, name in enumerate(names)]
    source = SourceSettings(path=tmp_path)
    assert {p.answer: p.split for p in load_problems("mine", source)} == {
        "4": "train",
        "5": "train",
        "6": "test",
    }
    assert sorted(source.files()) == sorted(files[:3])
    assert "notes.jsonl, train-1_old.jsonl" in caplog.text


def test_a_file_for_each_split_gives_validation_only_when_asked(write):
    source = SourceSettings(path={"train": write(sums(0, 90), "a.jsonl"), "test": write(sums(90, 99), "b.jsonl")})
    assert Counter(p.split for p in load_problems("mine", source)) == {"train": 90, "test": 9}
    carved = Counter(p.split for p in load_problems("mine", source, validation=True))
    assert carved["test"] == 9 and 0 < carved["validation"] < 20


def options(*golds, texts=("red", "green", "blue")):
    return [{"question": f"Q{n}", "choices": texts, "answer": gold} for n, gold in enumerate(golds)]


@pytest.mark.parametrize(
    "golds", [("a", "(C)"), ("Red", "blue"), (0, 2), (1, 3), ("0.0", "2.0"), ("A) red", "blue")], ids=str
)
def test_a_gold_may_name_its_option_in_any_usual_way(load, golds):
    assert {p.question: (p.kind, p.answer) for p in load(options(*golds))} == {
        "Q0": ("choice", "A"),
        "Q1": ("choice", "C"),
    }


def test_an_ambiguous_gold_is_not_guessed(load):
    rows = options(1, texts=["2", "4", "1"])
    with pytest.raises(UserError, match="gold_is"):
        load(rows)
    assert [load(rows, gold_is=how)[0].answer for how in ("index1", "index0", "text")] == ["A", "B", "C"]


def test_a_label_outranks_an_option_with_the_same_text(load):
    assert load(options("C", texts=["C", "N", "O"]))[0].answer == "C"


def with_answer(answer, **more):
    return [*sums(0, 1), {"question": "Q", "answer": answer, **more}]


FAULTS = {
    "no column of questions among text, answer": ([{"text": "Q", "answer": 1}], {}),
    "no column 'Frage'": (sums(0, 1), {"columns": {"question": "Frage"}}),
    "no gold answers.*--column answer=NAME": ([{"question": "Q"}], {}),
    "row 2: no gold answer": (with_answer(None), {}),
    "row 2: no gold answer.*#DIV/0!": (with_answer("#DIV/0!"), {}),
    "row 2: .*'3,5' has a decimal comma": (with_answer("3,5"), {}),
    "row 2: .*'1 250' has .*grouped digits": (with_answer("1\xa0250"), {}),
    "row 2: the gold answer 'many' cannot be graded as number": (with_answer("many"), {"kind": "number"}),
    "row 2: .*'5-' may be a negative number": (with_answer("5-"), {}),
    "row 3: its 2 golds may be parts": ([{"question": f"{g}", "answer": g} for g in (["1"], ["2"], ["3", "4"])], {}),
    "row 2: the gold answer is too long": (with_answer("9" * 20_000), {}),
    "row 2: the question is empty": (with_answer(1, question=" "), {}),
    "row 2: the question is over the limit": (with_answer(1, question="x" * (MAX_QUESTION_CHARS + 1)), {}),
    "row 2: the split 'holdout'": (with_answer(1, split="holdout"), {}),
    "row 2: the kind 'nubmer'": ([{**sums(0, 1)[0], "kind": "number"}, with_answer(1, kind="nubmer")[1]], {}),
    "row 1 has the gold answer '4', but row 2, .* has '5'": (with_answer(5, question="What is 0 + 4?"), {}),
    "row 2: the gold answer 'D' .* names none of the options A, B, C": (options("A", "D"), {}),
    "row 1: a message has the role 'tool'": ([{"messages": [{"role": "tool", "content": "1"}]}], {}),
    "row 1: a message has a part that is not text": ([{"messages": chat([{"image": "x"}], "1")}], {}),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_with_its_row(load, message):
    rows, settings = FAULTS[message]
    with pytest.raises(UserError, match=f"(?s)mine.jsonl.*{message}"):
        load(rows, **settings)


def test_a_stray_word_among_numbers_is_pointed_out(load, caplog):
    assert Counter(problem.kind for problem in load([*sums(1, 9), *with_answer("n/a")])) == {"number": 9, "text": 1}
    assert "row 10: the gold answer 'n/a'" in caplog.text


def test_a_grader_takes_over_the_golds_and_must_define_grade(load, tmp_path):
    grader = tmp_path / "grader.py"
    grader.write_text("def grade(answer, gold):\n    return answer in gold.split(' or ')\n")
    assert len(load(with_answer("1 or 2"), kind="number", grader=grader)) == 2
    grader.write_text("def check(): ...\n")
    with pytest.raises(UserError, match="does not define `grade`"):
        load(sums(0, 1), grader=grader)


STORED = [
    Problem("b", "strip", "test", 4, " ab\ncd ", "x y\ny x", "grid", "f2", solution="Steps"),
    Problem("a", "quiz", "train", 1, "Q", "2", "choice", "f1", (Choice("1", "x"), Choice("2", "y")), '{"k": 1}'),
]


@pytest.mark.parametrize("name", ["problems.parquet", "problems.jsonl"])
def test_a_problems_file_loads_as_itself(tmp_path, name):
    write_records(tmp_path / name, Problem, STORED)
    assert load_file(tmp_path / name) == STORED
    assert {p.split for p in load_problems("x", SourceSettings(path={"test": tmp_path / name}))} == {"test"}
    assert read_questions(tmp_path / name)[1].choices == STORED[1].choices


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"train"', '"dev"', "row 2, column 'split'"),
        ('"a"', '"b"', "row 2 has the id 'b'"),
        ('"{}"', '"x"', "meta"),
    ],
)
def test_an_edited_problems_file_is_checked(tmp_path, old, new, message):
    path = tmp_path / "problems.jsonl"
    write_records(path, Problem, STORED)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        load_file(path)


def test_questions_are_read_without_golds(write):
    assert [p.question for p in read_questions(write([{"Prompt": QUESTION, "split": "hard"}]))] == [QUESTION]


def test_settings_refuse_what_cannot_work(tmp_path):
    with pytest.raises(ValidationError, match="not both"):
        SourceSettings(path="a.csv", hub="me/data")
    with pytest.raises(UserError, match=r"gone\.csv: no such file"):
        SourceSettings(path={"test": tmp_path / "gone.csv"}).files()
    with pytest.raises(UserError, match="task 'mine' needs a `path` or a `hub`"):
        load_problems("mine", SourceSettings())


def test_settings_load_without_heavy_libraries():
    code = "import sys, stepsmith.importing.settings; sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

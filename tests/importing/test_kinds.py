import json

import pytest

from stepsmith.importing.loading import import_problems
from stepsmith.importing.responses import read_responses
from stepsmith.importing.settings import SourceSettings

NUMBERS = [str(n) for n in range(20, 50)]
WORDS = [f"{first}{second}" for first in ("re", "un", "pre") for second in ("set", "tie", "fix", "pay", "do", "cut")]
FORMULAS = [*NUMBERS, *(rf"\frac{{1}}{{{n}}}" for n in range(2, 9)), "(3,4)", "[2,5]", "even", "C"]
COLUMNS = {
    "number": NUMBERS,
    "text": [*WORDS, "1984"],
    "math": FORMULAS,
    "json": [json.dumps({"answer": n}) for n in range(4)],
    "grid": ["a b\nb a", "b b\na a", "a b"],
}


@pytest.fixture
def kinds(write):
    """The kinds that `import` gives, which must be those that `grade` and `clean` give."""

    def kinds(golds, question="Q"):
        path = write([{"question": f"{n}. {question}", "gold": g, "response": "So."} for n, g in enumerate(golds)])
        found = [problem.kind for problem in import_problems(None, SourceSettings(path=path))]
        assert [written.problem.kind for written in read_responses(path, SourceSettings()).responses] == found
        return found

    return kinds


@pytest.mark.parametrize("odd", [None, "n/a", r"\sqrt{2}", "7", "B"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_one_odd_gold_changes_no_other_rows_kind(kinds, kind, odd):
    golds = COLUMNS[kind]
    assert kinds([*golds, odd] if odd else golds)[: len(golds)] == [kind] * len(golds)


def test_numbers_and_words_in_one_file_keep_their_kinds(kinds):
    assert kinds([*NUMBERS[:6], *WORDS]) == ["number"] * 6 + ["text"] * len(WORDS)
    assert set(kinds([*FORMULAS, *WORDS])[: len(NUMBERS)]) == {"number"}


@pytest.mark.parametrize("golds", [["02134", "00501", "10001", "90210"], ["011", "101", "110", "001", "10"]])
def test_a_column_of_codes_is_text(kinds, golds):
    assert set(kinds(golds)) == {"text"}


def test_a_letter_is_a_choice_where_there_are_options(kinds, load, write):
    assert kinds(["7", "(C)", "12"], "Which? (A) x (B) y (C) z") == ["number", "choice", "number"]
    assert kinds(["Paris", "C", "Rome"]) == ["text"] * 3
    assert {p.kind for p in load([{"question": f"Note {n}?", "answer": n} for n in "ACG"])} == {"text"}
    found = read_responses(write([{"response": "So.", "gold": gold} for gold in "ACD"]), SourceSettings())
    assert {written.problem.kind for written in found.responses} == {"choice"}


def test_math_500_is_all_math_and_all_test(public_data):
    problems = import_problems("math-500", SourceSettings(path=public_data / "math/test.jsonl"))
    assert len(problems) == 500 and {(p.kind, p.split) for p in problems} == {("math", "test")}

import json
import pickle
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from stepsmith.answers.grading import grade, grade_problem
from stepsmith.answers.passages import whole_answer
from stepsmith.answers.stopping import answer_end, may_stop
from stepsmith.answers.verifiers import Verifier
from stepsmith.errors import UserError
from stepsmith.importing.plugins import load_grader, load_module
from stepsmith.records import Problem

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
QUERY = "SELECT name\nFROM pets\nWHERE age > 2"
PROGRAM = "def f(x):\n    answer = x + 1\n\n    return answer"
POEM = "Rain falls on the roof.\nThe cat sleeps.\n\nMorning comes late."


def problem(gold="", kind="text", **row):
    return Problem("p", "own", "test", 1, "Which?", gold, kind, "f", meta=json.dumps(row))


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        (f"#### Final Answer :\n{QUERY}", QUERY),
        (f"Final Answer: {QUERY}\n\nThis keeps the older pets.", QUERY),
        (f"**Final Answer:**\n```sql\n{QUERY}\n```\nHope this helps!", QUERY),
        (f"Answer: Here is the query:\n```sql\n{QUERY}\n```", QUERY),
        (f"```sql\nSELECT 1\n```\nNo, better:\n```sql\n{QUERY}\n```\nSo the answer is two pets.", QUERY),
        (f"<think>Answer: SELECT 1</think><answer>\n{QUERY}\n</answer>", QUERY),
        (f"<answer>\n```sql\n{QUERY}\n```\n</answer>", QUERY),
        (f"Answer: {QUERY}\n\nQuestion: Which are young?\nAnswer: SELECT 2", QUERY),
        (json.dumps({"reasoning": "Filter them.", "answer": QUERY}), QUERY),
        (QUERY, QUERY),
        (f"Add one.\n```python\n{PROGRAM}\n```", PROGRAM),
        (f"Final Answer:\n{PROGRAM}", PROGRAM),
        (PROGRAM, PROGRAM),
        (f"Answer:\n{POEM}", POEM),
        (POEM, POEM),
        ("So $\\boxed{(3 + 4) \\times 5}$.", "(3 + 4) \\times 5"),
        ("**Answer: (3 + 4) * 5**\nThis uses each number once.", "(3 + 4) * 5"),
        ("Answer: `2 ** 3`", "2 ** 3"),
        ("Answer: 2 ** 3", "2 ** 3"),
        ("Final Answer: 1 + 2\nWait, that is wrong.\nFinal Answer: 2 * 3", "2 * 3"),
        ("Answer:\n```sql\nSELECT name\nFROM", None),
        ("<think>Answer: 3", None),
        ("", None),
    ],
)
def test_an_answer_arrives_whole(response, answer):
    assert whole_answer(response) == answer


def test_a_verifier_gets_what_it_names():
    seen = {}
    response = f"<think>Hmm.</think>Answer:\n{QUERY}"
    verdict = grade_problem(
        response, problem("7", "number", size=3), Verifier(lambda **given: seen.update(given) or 0.5)
    )
    assert (verdict, verdict.score, pickle.loads(pickle.dumps(verdict)).score) == ((QUERY, False), 0.5, 0.5)
    assert seen == {
        "question": "Which?",
        "response": response,
        "reply": f"Answer:\n{QUERY}",
        "answer": QUERY,
        "gold": "7",
        "row": {"size": 3},
    }


@pytest.mark.parametrize("score", [2, -0.1, float("nan"), None, "1"])
def test_a_score_outside_its_range_is_refused(score):
    with pytest.raises(UserError, match="a score is from 0 to 1"):
        grade_problem("Answer: 1", problem(), Verifier(lambda: score))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def check(): ...", "does not define `grade` or `verify`"),
        ("grade = 3", "must be a function of an answer and the gold"),
        ("def grade(question, response, answer, row): ...", "called `verify` may take"),
        ("def verify(answer, target): ...", "own.py: `verify` asks for `target`"),
        ("def verify(answer): ...\ndef ballot(answer, gold): ...", "`ballot` asks for `gold`"),
    ],
)
def test_a_file_that_cannot_grade_is_refused_on_loading(tmp_path, code, message):
    (tmp_path / "own.py").write_text(code)
    with pytest.raises(UserError, match=message):
        load_grader(tmp_path / "own.py")


def test_a_simple_grader_may_have_a_helper_called_verify_and_gets_code_whole(tmp_path):
    (tmp_path / "own.py").write_text("from operator import eq as verify\ngrade = lambda a, b: verify(a, b)")
    grader = load_grader(tmp_path / "own.py")
    for response in (f"Final Answer: {QUERY}", f"Use:\n```sql\n{QUERY}\n```", QUERY):
        assert grade(response, QUERY, "text", grader=grader) == (QUERY, True)
    assert grade("Answer: 5 May\nThat is a Friday.", "5 May", "text", grader=grader).correct


def test_early_stopping_leaves_an_answer_of_several_lines_whole():
    simple = str.__eq__
    assert may_stop(problem("7"), None)
    assert may_stop(problem("7"), simple)
    assert not may_stop(problem(QUERY), simple)
    assert not may_stop(problem("7"), Verifier(lambda: 1))
    assert answer_end("Final Answer: SELECT name\nFROM", "text") is None
    assert answer_end("Final Answer:\n```\nls -l\nwc", "text") is None


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        ("(3 + 4) * 5", 1),
        ("5 × (4 + 3) = 35.", 1),
        ("$\\boxed{5 \\times (4+3)}$", 1),
        ("3 + 4 + 5", 0.1),
        ("7 * 5", 0),
        ("35", 0),
        ("3 ** 4 ** 5", 0),
        ("3 (4) (5)", 0),
        ("len([3, 4, 5])", 0),
    ],
)
def test_the_countdown_example(answer, score):
    verifier = load_grader(EXAMPLES / "countdown_verifier.py")
    assert grade_problem(f"Answer: {answer}", problem(nums=[3, 4, 5], target=35), verifier).score == score


def test_the_commands_use_a_verifier_on_a_file_as_countdown_is_published(cli, tmp_path):
    row = {"question": "Make 35 from 3, 4 and 5.", "nums": [3, 4, 5], "target": 35}
    working = "Three and four add up to seven, and five sevens come to the number that was asked for."
    responses = [f"{working}\n<answer>{answer}</answer>" for answer in ("(3+4)*5", "3+4+5")]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row | {"response": text}) + "\n" for text in responses))
    for command, column, wanted in (("grade", "score", [1, 0.1]), ("clean", "kept", [True, False])):
        out = tmp_path / f"{command}.jsonl"
        cli(command, tmp_path / "in.jsonl", "--out", out, "--grader", EXAMPLES / "countdown_verifier.py")
        assert [json.loads(line)[column] for line in out.read_text().splitlines()] == wanted


def test_a_column_that_a_verifier_misses_is_explained():
    with pytest.raises(UserError, match=r"`row` has \['nums'\].*KeyError: 'target'"):
        grade_problem("Answer: 1", problem(nums=[1]), Verifier(lambda row: row["target"]))


@pytest.fixture
def pets(tmp_path):
    with closing(sqlite3.connect(tmp_path / "pets.db")) as connection:
        connection.executescript("CREATE TABLE pets(name, age); INSERT INTO pets VALUES ('Rex',3),('Tom',1),('Bo',9)")
    return problem(QUERY, database=str(tmp_path / "pets.db"))


def test_the_sql_example_compares_rows_and_votes_by_them(pets):
    verifier = load_grader(EXAMPLES / "sql_verifier.py")
    other = "select name from pets\nwhere age >= 3 order by name;"
    assert grade_problem(f"```sql\n{other}\n```", pets, verifier).correct
    assert not grade_problem("Answer: SELECT name FROM pets", pets, verifier).correct
    assert verifier.ballot_of(pets, other) == verifier.ballot_of(pets, QUERY) != verifier.ballot_of(pets, "SELECT 1")
    assert verifier.ballot_of(pets, "SELEC") is None


@pytest.mark.parametrize(
    "query",
    [
        "DROP TABLE pets",
        "DELETE FROM pets RETURNING name",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "SELECT 1; DROP TABLE pets",
        "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT count(*) FROM n",
        "SELECT zeroblob(100000000)",
    ],
)
def test_the_sql_example_only_reads_and_ends_in_time(pets, query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(load_module(EXAMPLES / "sql_verifier.py"), "SECONDS", 0.3)
    before = (tmp_path / "pets.db").read_bytes()
    assert load_grader(EXAMPLES / "sql_verifier.py").ballot_of(pets, query) is None
    assert [(path.name, path.read_bytes()) for path in tmp_path.glob("*.db")] == [("pets.db", before)]

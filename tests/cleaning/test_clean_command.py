import json

import pytest

QUESTION = "Ann buys 6 boxes of 7 pens. How many pens?"
LEAKED = "A farmer walks along the river every morning and counts 12 herons standing in the shallow water."
ROWS = [
    {"n": 1, "question": QUESTION, "response": "She has 6 * 7 = 42 pens.\n#### 42", "gold": "42"},
    {"n": 2, "question": QUESTION, "response": "She has 6 * 7 = 43 pens.\n#### 42", "gold": "42"},
    {"n": 3, "question": f"Solve: {LEAKED.upper()}", "response": "No idea.", "gold": "12"},
    {"n": 4, "question": "Capital of France?", "response": "It lies on the Seine.\nAnswer: Paris", "gold": "Paris"},
    {"n": 5, "question": QUESTION, "response": None, "gold": "42"},
]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_rows_keep_their_order_and_columns_and_gain_a_reason(cli, tmp_path):
    against, out = write(tmp_path / "test.jsonl", [{"question": LEAKED}]), tmp_path / "out.jsonl"
    result = cli("clean", write(tmp_path / "in.jsonl", ROWS), "--out", out, "--against", against)
    assert "kept 2 of 5 rows" in result.output
    rows = read(out)
    assert [{name: row[name] for name in ROWS[0]} for row in rows] == ROWS
    assert [row["reason"] for row in rows] == [None, "false_step", "contaminated", None, "no_answer"]
    assert [row["kept"] for row in rows] == [True, False, False, True, False]
    assert rows[2]["detail"] == "repeats test.jsonl, row 1"


def test_a_cleaned_file_can_be_cleaned_again_with_other_filters(cli, tmp_path):
    first, second = tmp_path / "first.parquet", tmp_path / "second.jsonl"
    cli("clean", write(tmp_path / "in.jsonl", ROWS[:2]), "--out", first, "--sections")
    cli("clean", first, "--out", second, "--skip", "false_step")
    assert [(row["kept"], row["reason"]) for row in read(second)] == [(True, None)] * 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"question": QUESTION, "gold": "42"}, "no column of responses"),
        ({"response": "42", "gold": "42"}, "no column of questions"),
        (ROWS[0] | {"gold": ""}, "row 1: no gold answer"),
        (ROWS[0] | {"gold": "many", "kind": "number"}, "row 1"),
        (ROWS[0] | {"temperature": "hot"}, "row 1: the temperature"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(cli, tmp_path, row, message):
    result = cli("clean", write(tmp_path / "in.jsonl", [row]), "--out", tmp_path / "out.jsonl")
    assert result.exit_code == 1
    assert message in result.output
    assert not (tmp_path / "out.jsonl").exists()


def test_a_header_alone_is_refused(cli, tmp_path):
    (tmp_path / "in.csv").write_text("question,response,gold\n")
    assert "has no rows" in cli("clean", tmp_path / "in.csv", "--out", tmp_path / "out.jsonl").output


def test_a_users_own_reason_is_kept(cli, tmp_path):
    cli("clean", write(tmp_path / "in.jsonl", [ROWS[1] | {"reason": "mine"}]), "--out", tmp_path / "out.jsonl")
    assert [(row["reason_before"], row["reason"]) for row in read(tmp_path / "out.jsonl")] == [("mine", "false_step")]


def test_traces_without_golds_are_marked_as_unverified(cli, tmp_path):
    path = write(tmp_path / "in.jsonl", [{"question": QUESTION, "response": ROWS[0]["response"]}])
    cli("clean", path, "--out", tmp_path / "out.jsonl")
    assert read(tmp_path / "out.jsonl")[0]["verified"] is False


def test_an_evaluation_set_has_options_of_its_own(cli, tmp_path):
    (tmp_path / "test.csv").write_bytes(f"Nr;Frage für heute\n1;{LEAKED}\n".encode("cp1252"))
    command = (
        "clean",
        write(tmp_path / "in.jsonl", ROWS),
        "--out",
        tmp_path / "out.jsonl",
        "--against",
        tmp_path / "test.csv",
    )
    own = ("--against-encoding", "cp1252", "--against-column", "question=Frage für heute")
    assert "1  contaminated" in cli(*command, *own).stdout

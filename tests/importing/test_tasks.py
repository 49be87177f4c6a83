"""Files as tasks: their counts, bad rows, chats without a gold, and the graders that they remember."""

import pytest

from stepsmith.cleaning.clean import clean_traces
from stepsmith.cleaning.settings import CleaningSettings
from stepsmith.errors import UserError
from stepsmith.importing.loading import load_file
from stepsmith.params import Params
from stepsmith.pipeline.resolve import resolve
from stepsmith.reasoning import split
from stepsmith.records import Trace
from stepsmith.tables import to_table, write_table
from stepsmith.tasks.collect import collect
from stepsmith.tasks.settings import TaskSettings
from stepsmith.workspace import Workspace

SUMS = [{"question": f"What is {n} + 4?", "answer": n + 4} for n in range(200)]
CHATS = [
    {"messages": [{"role": "user", "content": f"Greet guest {n}."}, {"role": "assistant", "content": reply}]}
    for n, reply in enumerate(["Good day to you, and welcome."] * 38 + ["Hi!", "The answer is a smile."])
]


def sizes(name="mine", **settings):
    return [len(problems) for problems in collect(name, TaskSettings(**settings), 0).splits.values()]


def test_a_task_without_counts_uses_all_that_it_has(write):
    found = sizes(path=write(SUMS))
    assert sum(found) == 200 and all(found)
    assert sizes(path=write(SUMS), train=5) == [5, 0, 0]
    assert sizes(path=write(SUMS, "only/test.jsonl").parent) == [0, 0, 200]
    tasks = Params.model_validate({"tasks": {"gsm8k": None, "aime24": {}}, "train": {"enabled": False}}).tasks
    assert [(task.wants("train"), task.wants("test")) for task in tasks.values()] == [(True, True), (False, True)]


def test_a_lone_test_split_is_divided_only_when_training_is_asked_for(write):
    folder = write(SUMS, "only/test.jsonl").parent
    assert sizes(path=folder, test="all") == sizes("aime24", path=write(SUMS), test="all") == [0, 0, 200]
    assert sizes(path=folder, train="all", validation="all", test="all") == sizes(path=write(SUMS))
    with pytest.raises(UserError, match="`train` asks for all problems, and that split has 0"):
        sizes(path={"test": folder / "test.jsonl"}, train="all")


def test_a_few_bad_rows_are_set_aside_with_their_reasons(cli, write, tmp_path):
    path = write([*SUMS, {"question": "Q"}, {"question": " ", "answer": 1}])
    found = collect("mine", TaskSettings(path=path), 0)
    assert [row[1:] for row in found.set_aside] == [(201, "no gold answer"), (202, "the question is empty")]
    assert "200 problems" in cli("import", path, "--out", tmp_path / "a.jsonl").stdout
    assert "row 202: the question is empty" in (tmp_path / "a.jsonl.set_aside.txt").read_text()
    with pytest.raises(UserError, match=r"(?s)row 201: no gold.*3 of 203 rows .* at most 1%"):
        sizes(path=write([*SUMS, *[{"question": "Q"}] * 3]))


def test_chats_without_golds_are_trained_on_and_never_scored(write):
    problems = load_file(write(CHATS))
    assert {(p.split, p.answer, len(p.references)) for p in problems} == {("train", "", 1)}
    found = collect("mine", TaskSettings(path={"train": write(CHATS[:30], "a.jsonl"), "test": write(CHATS[30:])}), 0)
    assert (len(found.splits["train"]), found.splits["test"], len(found.held_out)) == (30, [], 10)
    with pytest.raises(UserError, match="can only be trained on"):
        sizes(path=write(CHATS), test="all")


def test_a_verifier_scores_problems_that_have_no_gold(write, tmp_path):
    (tmp_path / "v.py").write_text("def verify(answer):\n    return 1\n")
    assert all(sizes(path=write([{"question": row["question"]} for row in SUMS]), grader=tmp_path / "v.py"))


def test_kept_traces_read_as_the_same_traces(write, tmp_path):
    worked = {"reasoning": "Three and four, so count on from three.", "response": "That makes seven.\n#### 7"}
    rows = [{"question": "What is 3 + 4?", "answer": 7, "system": "Be brief.", **worked}]
    problems = load_file(write(rows)) + load_file(write(CHATS[:1], "chats.jsonl"))
    parts = [split(problem.references[0]) for problem in problems]
    traces = [
        Trace(p.id, "t", "reference", 0, None, s.reply, s.reasoning) for p, s in zip(problems, parts, strict=True)
    ]
    kept, _ = clean_traces(
        to_table(Trace, traces),
        problems,
        [],
        CleaningSettings(skip=("no_answer", "wrong_answer", "too_short", "chatter")),
        row_tokens=lambda problems, _: [0] * len(problems),
        max_tokens=1,
        graders={},
    )
    write_table(tmp_path / "kept.parquet", kept)

    def seen(problems):
        return {(p.fingerprint, p.question, p.history, p.answer, p.kind, p.references) for p in problems}

    assert seen(load_file(tmp_path / "kept.parquet")) == seen(problems)


@pytest.fixture
def imported(cli, write, tmp_path, monkeypatch):
    """Imports the sums with a grader."""

    def imported(name):
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "mine"))
        (tmp_path / "g.py").write_text("def grade(answer, gold):\n    return True\n")
        cli("import", write(SUMS), "--out", tmp_path / name, "--grader", tmp_path / "g.py")
        return tmp_path / name

    return imported


@pytest.mark.parametrize("name", ["problems.jsonl", "problems.parquet"])
def test_an_imported_file_brings_its_grader_to_the_pipeline(imported, tmp_path, tiny_folder, name):
    given = {"tasks": {"mine": {"path": imported(name)}}, "student": {"model": str(tiny_folder)}}
    stages = resolve(Params.model_validate(given | {"train": {"enabled": False}}), Workspace(tmp_path))
    graders = {stage.stage: stage.graders for stage in stages if getattr(stage, "graders", None)}
    grading = ("teach", "clean", "validate", "evaluate_references", "evaluate_student")
    assert graders == {stage: {"mine": tmp_path / "g.py"} for stage in grading}


def test_an_imported_file_brings_its_grader_to_evaluate(cli, imported, tmp_path, tiny_folder):
    path = imported("problems.jsonl")
    (tmp_path / "g.py").write_text("raise ValueError('the grader was loaded')\n")
    assert "the grader was loaded" in cli("evaluate", tiny_folder, path, "--out", tmp_path / "scores").stderr


def test_someone_elses_file_runs_no_code(imported, write, tmp_path, monkeypatch):
    path = imported("problems.jsonl")
    assert str(tmp_path) not in path.read_text()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another"))
    (tmp_path / "g.py").write_text("raise ValueError('the grader was loaded')\n")
    with pytest.raises(UserError, match=r"imported with the grader 'g\.py'.*--grader"):
        sizes(path=path)
    assert sum(sizes(path=write([row | {"grader": str(tmp_path / "g.py")} for row in SUMS]))) == 200


def test_a_python_file_under_path_is_pointed_to_code():
    with pytest.raises(ValueError, match="goes under `code`"):
        TaskSettings(path="mine.py", train=4)

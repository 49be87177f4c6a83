"""The gym tasks as users meet them."""

import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import stepsmith
from stepsmith.cli import main
from stepsmith.errors import UserError
from stepsmith.evaluation.evaluate import load_evaluation_set
from stepsmith.experiments.derive import merged
from stepsmith.records import Problem, Trace, closing_line
from stepsmith.tables import read_records, read_table
from stepsmith.tasks import gym
from stepsmith.teaching.settings import ModelTeacher, WrittenTeacher
from stepsmith.teaching.teach import written
from stepsmith.workspace import Workspace
from tests.pipeline.conftest import edit_params, folder, run_stages, tiny_params  # noqa: F401

pytest.importorskip("reasoning_gym")


def run(*arguments):
    return CliRunner().invoke(main, arguments)


def another_palindrome(word):
    return word[1] + word[0] + word[2] + word[0] + word[1]


def test_all_lists_a_line_for_each_task_that_can_be_used_and_says_why_others_cannot():
    lines = run("tasks", "--all").stdout.splitlines()
    assert [line.split()[0] for line in lines if line.startswith("gym/")] == [f"gym/{name}" for name in gym.TASKS]
    assert f"  - word_ladder: {gym.LEFT_OUT['word_ladder']}" in lines
    assert "gym/" not in run("tasks").stdout


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gym/gdc", "the nearest is 'gym/gcd'"),
        ("gym/gsm_symbolic", "left out. Its templates"),
        ("gym/gcd", "`gym` extra"),
    ],
)
def test_a_task_that_cannot_be_had_gets_one_message(name, message, folder, monkeypatch):  # noqa: F811
    monkeypatch.setitem(sys.modules, "reasoning_gym", None)
    assert message in run("generate", name, "--count", "1", "--out", "a.jsonl").stderr
    with pytest.raises(UserError, match=message):
        stepsmith.dataset(name, 1)
    edit_params(folder, tasks={name: {"test": 1}})
    with pytest.raises(UserError, match=message):
        run_stages("resolve")


def test_a_generated_file_carries_its_rule_and_needs_no_library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("palindrome_generation", "survo"):
        assert (
            run("generate", f"gym/{name}", "--count", "2", "--split", "test", "--out", f"{name}.jsonl").exit_code == 0
        )
    monkeypatch.setitem(sys.modules, "reasoning_gym", None)
    assert len(load_evaluation_set("survo.jsonl").problems) == 2

    rows = [json.loads(line) for line in Path("palindrome_generation.jsonl").read_text().splitlines()]
    replies = [another_palindrome(rows[0]["answer"]), rows[1]["answer"] + "s"]
    assert replies[0] != rows[0]["answer"]
    answered = (row | {"response": closing_line(reply)} for row, reply in zip(rows, replies, strict=True))
    Path("answered.jsonl").write_text("\n".join(map(json.dumps, answered)))
    assert run("grade", "answered.jsonl", "--out", "graded.parquet").exit_code == 0
    assert read_table(Path("graded.parquet"))["correct"].to_pylist() == [True, False]


def test_the_reward_for_a_dataset_follows_its_rule():
    columns = stepsmith.dataset("gym/palindrome_generation", 2)[:]
    replies = [another_palindrome(columns["answer"][0]), columns["answer"][1][:3]]
    assert replies[0] != columns["answer"][0]
    assert stepsmith.reward(columns.pop("prompt"), list(map(closing_line, replies)), **columns) == [1, 0]


def test_the_solver_teaches_bare_answers_that_pass_the_gates_and_says_so(folder, capsys):  # noqa: F811
    counts = {"train": 6, "test": 2, "examples": 1}
    edit_params(folder, tasks={"gym/gcd": counts, "spin": counts | {"generator": "gym/rotate_matrix"}})
    run_stages("resolve", "generate", "teach", "clean", "validate")
    assert "There is no solver for gym/gcd, spin" in capsys.readouterr().out
    kept = read_table(Workspace().kept).to_pylist()
    assert [row["task"] for row in kept if row["style"] == "answer"] == ["gym/gcd"] * 6 + ["spin"] * 6

    problems, solver = read_records(Workspace().problems("train"), Problem), WrittenTeacher(backend="solver")
    beside_a_model = written("solver", solver, problems, [ModelTeacher(model="any", tasks=["gym/gcd"])])
    assert beside_a_model == [t for t in read_records(Workspace().traces, Trace) if "gcd" not in t.problem_id]


def test_an_override_may_name_one():
    assert merged({"tasks": {}}, {"tasks.gym/gcd.test": 5})["tasks"] == {"gym/gcd": {"test": 5}}

import subprocess

import pytest

from stepsmith.errors import UserError
from stepsmith.experiments.derive import derive, merged, parse_overrides
from stepsmith.params import load_params
from stepsmith.workspace import Workspace
from tests.pipeline.conftest import dvc, edit_params, stages_run

ROWS = "question,answer\n" + "".join(f"What is {n} doubled?,{2 * n}\n" for n in range(60))


def git_status(root):
    return subprocess.run(["git", "status", "--porcelain", "-uall"], cwd=root, capture_output=True, check=True).stdout


def test_a_run_shares_inputs_and_stages_leaves_its_parent_alone_and_moves_with_it(workspace, tmp_path):
    (workspace / "data").mkdir()
    (workspace / "data/mine.csv").write_text(ROWS)
    edit_params(workspace, tasks={"mine": {"path": "data/mine.csv", "test": 2}})
    dvc(workspace, "repro", "generate")
    before = [git_status(workspace), *((workspace / name).read_bytes() for name in ("params.yaml", "dvc.lock"))]

    derive(Workspace(workspace), "faster", {"train.learning_rate": 0.5})
    moved = workspace.rename(tmp_path / "moved here")
    run = Workspace(moved / "runs/faster")
    assert stages_run(dvc(run.root, "repro", "generate")) == ["resolve"]
    assert run.problems("test").read_bytes() == Workspace(moved).problems("test").read_bytes()
    assert not run.problems("test").samefile(Workspace(moved).problems("test"))
    assert run.responses.samefile(Workspace(moved).responses)
    assert load_params(run.params).train.learning_rate == 0.5
    assert [git_status(moved), *((moved / name).read_bytes() for name in ("params.yaml", "dvc.lock"))] == before


def test_a_run_keeps_its_params_and_the_teachers_order_and_finds_files_made_since(workspace):
    edit_params(workspace, teachers={"another": {"backend": "solver"}})
    run = derive(Workspace(workspace), "one", {"seed": 1})
    (workspace / "late.csv").write_text(ROWS)
    derive(Workspace(workspace), "one", {"seed": 2})
    assert (load_params(run.params).seed, list(load_params(run.params).teachers)) == (1, ["solver", "another"])
    assert (run.root / "late.csv").read_text() == ROWS


def test_a_path_out_of_the_workspace_names_the_same_file(workspace):
    (workspace.parent / "outside.csv").write_text(ROWS)
    overrides = {"tasks.mine": {"path": "../outside.csv", "test": 2}, "student.system": "../ is a folder"}
    params = load_params(derive(Workspace(workspace), "one", overrides).params)
    assert params.tasks["mine"].path == workspace.parent / "outside.csv"
    assert params.student.system == "../ is a folder"


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [("one", {"train.lerning_rate": 1}, "nearest valid key is 'learning_rate'"), ("../one", {}, "name may hold")],
)
def test_a_mistake_leaves_no_run_behind(workspace, name, overrides, message):
    with pytest.raises(UserError, match=message):
        derive(Workspace(workspace), name, overrides)
    assert not (workspace / "runs").exists()


def test_a_run_that_is_tried_again_has_todays_caps_and_its_own_overrides(workspace):
    def lab(tokens):
        return {"lab": {"url": "http://127.0.0.1:1/v1", "run_cap": {"tokens": tokens}, "extra_body": {"x": tokens}}}

    overrides = {"seed": 1, "endpoints.lab.concurrency": 3}
    edit_params(workspace, endpoints=lab(10))
    derive(Workspace(workspace), "one", overrides)
    edit_params(workspace, endpoints=lab(20), train={"epochs": 5})
    params = load_params(derive(Workspace(workspace), "one", overrides).params)
    endpoint = params.endpoints["lab"]
    assert (endpoint.run_cap.tokens, endpoint.concurrency, endpoint.extra_body) == (20, 3, {"x": 10})
    assert (params.seed, params.train.epochs) == (1, 1)


def test_values_are_read_as_params_yaml_reads_them():
    given = ["train.learning_rate = 2e-5", "train.lora=null", "tasks.a.test={1: 4}", "student.system=x=y"]
    assert list(parse_overrides(given).values()) == [2e-5, None, {1: 4}, "x=y"]
    assert parse_overrides(["a=1,2", "b=[x, y],[]"], "[{}]") == {"a": [1, 2], "b": [["x", "y"], []]}


@pytest.mark.parametrize(("given", "message"), [(["a"], "KEY=VALUE"), (["a=1", "a=2"], "twice"), (["a=[1"], "^a: ")])
def test_a_faulty_assignment_is_named(given, message):
    with pytest.raises(UserError, match=message):
        parse_overrides(given)


def test_keys_reach_levels_new_sections_and_names_with_dots():
    params = {"tasks": {"a": {"test": {1: 4, 2: 4}}}, "teachers": {"m-1": {}, "m-1.7b": {"samples": 1}}}
    assert merged(params, {"tasks.a.test.2": 9, "teachers.m-1.7b.samples": 3, "train.lora.rank": 4}) == {
        "tasks": {"a": {"test": {1: 4, 2: 9}}},
        "teachers": {"m-1": {}, "m-1.7b": {"samples": 3}},
        "train": {"lora": {"rank": 4}},
    }


def test_a_section_that_yaml_shares_changes_in_one_place():
    counts = {"train": 1}
    assert merged({"a": counts, "b": counts}, {"a.train": 2}) == {"a": {"train": 2}, "b": {"train": 1}}


def test_a_value_is_not_silently_turned_into_a_section():
    with pytest.raises(UserError, match=r"tasks\.a\.train is 320, which has no key '2'"):
        merged({"tasks": {"a": {"train": 320}}}, {"tasks.a.train.2": 9})


def test_a_misspelt_teacher_is_not_hired():
    params = {"teachers": {"hosted": {"model": "m"}}}
    with pytest.raises(UserError, match=r"teachers\.hostd: there is no such teacher; the nearest is 'hosted'"):
        merged(params, {"teachers.hostd.samples": 4})
    assert list(merged(params, {"teachers.new.samples": 4, "teachers.new.model": "n"})["teachers"]) == ["hosted", "new"]

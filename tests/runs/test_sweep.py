import json

import pytest

from bench._fake_endpoint import FakeEndpoint
from stepsmith.errors import UserError
from stepsmith.runs.sweep import arms
from stepsmith.series import SweepSettings
from tests.pipeline.conftest import edit_params


def test_every_case_meets_every_point_of_the_grid():
    settings = SweepSettings(cases={"plain": {}, "short": {"a.b": 1}}, grid={"c": ("x", None)})
    assert arms(settings) == {
        "plain, c=x": {"c": "x"},
        "plain, c=null": {"c": None},
        "short, c=x": {"a.b": 1, "c": "x"},
        "short, c=null": {"a.b": 1, "c": None},
    }


def test_a_vast_grid_is_refused():
    with pytest.raises(UserError, match="10,000,000,000 runs"):
        arms(SweepSettings(grid={key: tuple(range(100)) for key in "abcde"}))


def test_a_mistake_in_the_last_run_stops_the_sweep_before_the_first(workspace, cli, monkeypatch):
    monkeypatch.chdir(workspace)
    assert "train.epochs: Input should be greater than 0" in cli("sweep", "-S", "train.epochs=1,0").output
    assert not (workspace / "runs").exists()


@pytest.mark.slow
def test_runs_share_their_stages_outlive_a_failure_and_end_in_one_comparison(workspace, cli, monkeypatch, capfd):
    monkeypatch.chdir(workspace)
    with FakeEndpoint(lambda body: f"#### Final Answer : {7 if body['model'] == 'right' else 8}") as server:
        rows = "".join(f"What is 7 plus {n} times 0?,7,test\n" for n in range(8))
        (workspace / "sevens.csv").write_text(f"question,answer,split\n{rows}")
        (workspace / "params.yaml").unlink()
        cases = {"broken": {"tasks.sevens.test": 9}, "wrong": {}, "right": {"student.model": "right"}}
        edit_params(
            workspace,
            tasks={"sevens": {"path": "sevens.csv", "test": "all"}},
            student={"model": "wrong", "endpoint": "fake"},
            endpoints={"fake": {"url": server.url}},
            train={"enabled": False},
            sweep={"cases": cases},
        )
        result = cli("sweep")
    assert result.exit_code == 1
    assert "1 of 3 runs failed: broken" in result.stdout
    assert capfd.readouterr().err.count("Running stage 'teach'") == 1
    (path,) = workspace.glob("runs/*/findings.json")
    (rows,) = json.loads(path.read_text())["tables"].values()
    assert [(row["run"], row["accuracy %"][:3], row["difference from the first"][:6]) for row in rows] == [
        ("wrong", "0.0", ""),
        ("right", "100", "+100.0"),
    ]

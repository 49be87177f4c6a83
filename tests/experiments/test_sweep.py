import json
import re
from contextlib import chdir
from dataclasses import replace

import pytest

from bench._fake_endpoint import FakeEndpoint
from stepsmith.errors import UserError
from stepsmith.experiments.sweep import Result, arms, conclusion, standings, sweep
from stepsmith.params.series import SweepSettings
from stepsmith.workspace import Workspace
from tests.pipeline.conftest import edit_params, run_stages


def test_every_case_meets_every_point_of_the_grid():
    settings = SweepSettings(cases={"plain": {}, "short": {"a.b": 1}}, grid={"c": ("x", None)})
    assert arms(settings) == {
        "plain, c=x": {"c": "x"},
        "plain, c=null": {"c": None},
        "short, c=x": {"a.b": 1, "c": "x"},
        "short, c=null": {"a.b": 1, "c": None},
    }


def test_runs_are_named_only_by_what_differs():
    assert list(arms(SweepSettings(grid={"same": (1,), "a.b": (2, 3)}))) == ["a.b=2", "a.b=3"]


def result(setting, seed, solved, problems=range(40)):
    marks = {(str(problem), 1): problem < solved for problem in problems}
    label = setting if seed is None else f"{setting}, train.seed={seed}"
    return Result(setting, label, "folder", seed, "validation", 9, dict.fromkeys(marks, False), marks)


def test_a_lucky_seed_does_not_make_a_setting_better():
    solved = {"plain": (10, 11, 10), "lucky": (30, 9, 12), "steady": (30, 31, 29)}
    results = [result(setting, seed, n) for setting, counts in solved.items() for seed, n in enumerate(counts)]
    runs, settings = standings(results).values()
    assert len(runs) == 9
    assert [(row["setting"], row["seeds"], row["accuracy %"][:4], row["finding"]) for row in settings] == [
        ("plain", "3", "25.8", ""),
        ("lucky", "3", "42.5", "unclear"),
        ("steady", "3", "75.0", "better"),
    ]
    *_, (_, survivor) = standings(results[:4]).values()
    assert survivor["finding"] == "only one seed"
    assert conclusion(results[6:], []) == "Over 3 seeds, the student is better than its base."


def test_settings_that_trained_on_other_tasks_are_compared_on_the_problems_that_they_share():
    results = [result("a", None, 10), result("b", None, 20, range(20)), result("c", None, 0, range(50, 60))]
    ((_, fewer, apart),) = standings(results).values()
    assert re.fullmatch(r"\+50.0 \(.*\) on 20 shared problems", fewer["difference from the first"])
    assert apart["difference from the first"] == "other problems"


def test_a_run_is_scored_on_its_trained_levels_or_failing_those_on_its_tasks_others(outcome):
    assert list(Result.of(outcome, "a", "a", "a").marks.values()) == [True, True, False]
    harder = [replace(problem, level=2) for problem in outcome.problems]
    assert len(Result.of(replace(outcome, problems=harder), "a", "a", "a").marks) == 5


def test_seeds_change_the_inputs_of_training_and_of_no_other_stage(workspace):
    edit_params(workspace, seed=7)
    resolved = []

    def only_resolve(run, stage):
        with chdir(run.root):
            run_stages("resolve")
        resolved.append({file.stem: file.read_text() for file in run.root.glob("resolved/*.json")})
        raise UserError("That is all.")

    sweep(Workspace(workspace), only_resolve, seeds=2)
    with pytest.raises(UserError):
        only_resolve(Workspace(workspace), "report")
    first, second, unset = resolved
    assert first == unset
    assert {stage for stage in first if first[stage] != second[stage]} == {"train", "report"}
    assert [json.loads(run["train"])["seed"] for run in (first, second)] == [7, 8]


def test_seeds_that_could_change_nothing_are_refused(workspace, cli, monkeypatch):
    monkeypatch.chdir(workspace)
    assert "not both" in cli("sweep", "--seeds", 2, "-S", "train.seed=1,2").output
    assert "train.enabled is false" in cli("sweep", "--seeds", 2, "-S", "train.enabled=false").output
    assert "limit is 256" in cli("sweep", "--seeds", 257).output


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

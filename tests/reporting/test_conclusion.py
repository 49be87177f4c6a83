"""What the report, the terminal and the card conclude from a run."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from bench._fake_endpoint import FakeEndpoint
from stepsmith.errors import UserError
from stepsmith.evaluation.settings import WITH_EXAMPLES
from stepsmith.experiments.promotion import decide
from stepsmith.pipeline.inputs import ReferenceInputs
from stepsmith.pipeline.report import read_outcome
from stepsmith.records import Problem
from stepsmith.reporting import method
from stepsmith.reporting.cases import passages, shelves
from stepsmith.reporting.conclusion import cautions, conclusion
from stepsmith.reporting.figures import score_groups
from stepsmith.reporting.outcome import compute_metrics
from stepsmith.reporting.summary import before_and_after, closing_text
from stepsmith.tables import read_json, read_records, write_json, write_records, write_table
from stepsmith.training.lineage import TRAINING_FILE
from tests.finished import derive, scored, with_columns
from tests.pipeline.conftest import edit_params, run_stages


def of_120(outcome, **right):
    """So many of 120 trained problems are right, for each model."""

    def model(evaluation, count):
        first = evaluation.scores[0]
        scores = [first | {"content": f"{n:03}", "correct": n < count} for n in range(120)]
        return replace(evaluation, scores=scores)

    return replace(
        outcome,
        problems=outcome.problems[:1] * 120,
        references=[model(outcome.references[0], right["base"])],
        with_examples=model(outcome.with_examples, right.get("prompted", 0)),
        student=model(outcome.student, right["student"]),
    )


@pytest.mark.parametrize(("wins", "better"), [(4, False), (5, False), (6, True)])
def test_the_report_the_terminal_compare_and_promotion_agree_on_what_is_better(run, outcome, cli, wins, better):
    found = of_120(outcome, base=10, student=10 + wins)
    metrics, (base,) = compute_metrics(found), found.references
    base.write(Path("a"))
    found.student.write(Path("b"))
    assert {
        metrics["gain"]["low"] > 0,
        metrics["gain"]["p_value"] < 0.05,
        "is better than" in closing_text(found, metrics, run, ""),
        score_groups(found)[0]["scores"][-1]["finding"] == "better",
        " better " in cli("compare", "a", "b").stdout,
        decide(base.scores, found.student.scores).promoted,
    } == {better}


@pytest.mark.parametrize(("prompted", "words"), [(20, "beat"), (58, "did not clearly beat"), (90, "did worse than")])
def test_it_says_whether_training_beat_worked_examples(run, outcome, prompted, words):
    found = of_120(outcome, base=0, prompted=prompted, student=60)
    metrics = compute_metrics(found)
    said = f"Training {words} prompting the base with 3 worked examples (one sample a problem): 50.0% against "
    assert said + f"{prompted / 120:.1%} on 120 test problems" in closing_text(found, metrics, run, "")
    assert (metrics["gain"]["mean"], "leaderboard" in metrics) == (0.5, False)


def test_the_base_is_shown_the_examples_that_there_are_and_only_when_a_student_is_trained(run):
    prompted = read_outcome(run).with_examples
    assert (prompted.settings["shots"], prompted.settings["temperature"], len(prompted.responses)) == (3, 0, 5)

    edit_params(run.root, tasks={"bare": {"generator": "probe-bind", "test": 1, "examples": 0}})
    edit_params(run.root, probes=None, evaluate={"references": {}, "with_examples": {"shots": 9}})
    run_stages("resolve", "generate")
    write_records(run.problems("examples"), Problem, read_records(run.problems("examples"), Problem)[:1])
    run_stages("evaluate_references")
    summary = read_json(run.references / WITH_EXAMPLES / "summary.json")
    assert summary["settings"]["shots"] == 1
    assert {task: found["not_run"] for task, found in summary["tasks"].items()} == {"probe-arith": 0, "bare": 1}

    given = run.params.read_bytes()
    instead = {"base": False, "baseline": "other", "references": {"other": {"model": "m", "endpoint": "paid"}}}
    for off in ({"evaluate": {"with_examples": None}}, {"train": {"enabled": False}}, {"evaluate": instead}):
        run.params.write_bytes(given)
        edit_params(run.root, **off)
        run_stages("resolve")
        assert ReferenceInputs.read(run).with_examples is None


def test_the_headline_counts_only_problems_that_both_models_ran(outcome):
    found = replace(outcome, references=[scored(outcome.references[0], None, False, True, False, False)])
    metrics = compute_metrics(found)
    assert "50.0% against 50.0% on 2 test problems" in conclusion(found, metrics)
    assert any(note.startswith("The conclusion leaves out 1 of the 3 problems") for note in cautions(found, metrics))


def test_what_an_earlier_student_learnt_is_not_transfer_and_the_card_names_it(run, cli):
    earlier = {"adapter": "earlier/student", "hash": "ab" * 16, "tasks": {"probe-arith": [2]}}
    assert list(compute_metrics(read_outcome(run))["untrained_levels"]) == ["probe-arith level 2"]
    write_json(run.student / TRAINING_FILE, {"lineage": [earlier]})
    outcome = read_outcome(run)
    metrics = compute_metrics(outcome)
    assert (metrics["untrained_levels"], metrics["student"]["problems"]) == ({}, 5)

    other = replace(outcome, kept=with_columns(outcome.kept, task=["other"] * outcome.kept.num_rows))
    assert before_and_after(other, compute_metrics(other))[0]["scope"] == "trained earlier"
    unknown = replace(outcome, lineage=[earlier | {"tasks": None}])
    assert "may not be transfer" in " ".join(cautions(unknown, compute_metrics(unknown)))

    assert cli("export", "out").exit_code == 0
    card = Path("out/model/README.md").read_text()
    assert "The student was continued from earlier/student" in card
    assert re.search(r"\| earlier/student +\| abababababab +\| probe-arith level 2", card)
    assert read_json(Path("out/model", TRAINING_FILE))["lineage"] == [earlier]


def test_a_case_counts_equal_answers_together_and_shows_thinking_apart(run):
    spellings = iter(["7", "7.0", "3", "$7", "7.00"] * 100)
    with FakeEndpoint(lambda body: f"<think>Hm.</think>\n#### Final Answer : {next(spellings)}") as server:
        remote = {"model": "served", "endpoint": "paid", "votes": 5, "all_votes": True, "max_tokens": 99}
        edit_params(run.root, tasks={"probe-arith": {"train": 24, "test": 1}}, probes=None)
        edit_params(run.root, endpoints={"paid": {"url": server.url}}, train={"enabled": False})
        edit_params(run.root, evaluate={"base": False, "baseline": "remote", "references": {"remote": remote}})
        run_stages("resolve", "generate", "evaluate_references", "train")
    (text,) = shelves(read_outcome(run))[0].cases[0].texts
    assert "4 of the 5 samples drawn gave this answer" in text.note
    assert (text.thinking, text.text.startswith("#### Final Answer")) == ("Hm.", True)


def test_only_a_grids_rows_are_kept_from_wrapping():
    text = "It is a grid, so go on.\nFrame 1: . # .\n10 -20 3\nAnswer: it is so\n" + ". " * 100_000 + "word"
    assert [(is_grid, lines.count("\n")) for is_grid, lines in passages(text)] == [(False, 1), (True, 2), (False, 1)]


def test_the_report_states_its_date_commit_settings_limits_and_sampling(run):
    def git(*arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    outcome = read_outcome(run)
    n = outcome.kept.num_rows
    kept = with_columns(outcome.kept, reasoning=["Hm."] * 2 + [None] * (n - 2), verified=[False] + [True] * (n - 1))
    write_table(run.kept, kept)
    git("init")
    git("add", "params.yaml")
    git("commit", "-m", "Begin")
    run_stages("report")
    page, metrics = ((run.reports / name).read_text() for name in ("index.html", "metrics.json"))
    assert re.search(rf"\d{{4}}-\d\d-\d\d · commit {git('rev-parse', 'HEAD')[:12]} · Stepsmith", page)
    for said in (
        "<td>train.learning_rate</td><td>0.001</td>",
        "With reasoning before the reply: 2. Unverified, for want of a gold answer or a verifier: 1.",
        "<td>a trace of hired</td><td>512</td>",
        "<td>a training row, with its prompt</td><td>2,048</td>",
        "<td>a sample of student</td><td>4</td>",
        "Sampling stops once the vote is decided, so the rates of no answer and of being cut off cover the first 1,",
    ):
        assert said in page
    git("commit", "--allow-empty", "-m", "Go on")
    run_stages("report")
    assert (run.reports / "metrics.json").read_text() == metrics
    run.params.write_text("{}")
    assert "with uncommitted changes" in method.stamp(run.root)


def test_a_failed_gate_replaces_the_report_that_said_all_had_passed(run):
    page, kept = run.reports / "index.html", read_outcome(run).kept
    page.write_text("Every enforced gate passed.")
    write_table(run.kept, with_columns(kept, finish_reason=["length"] * kept.num_rows))
    with pytest.raises(UserError, match="gates failed"):
        run_stages("validate")
    assert re.search(r"This run stopped: 1 of \d+ gates failed.*quality/cut_off", page.read_text(), re.DOTALL)
    assert "passed." not in page.read_text()
    write_table(run.kept, kept)
    run_stages("validate")
    assert not page.exists()


def test_a_run_with_overrides_names_its_own_report_and_student(run, monkeypatch, capsys):
    root = derive("other", {"seed": 0}).root.resolve()
    monkeypatch.chdir(root)
    run_stages("report")
    said = capsys.readouterr().out
    assert f"Report:  {root}/reports/index.html" in said
    assert f"Try it:  cd '{root}' && " in said

"""A run whose student is right up to three operations, and slips in its second operation beyond that."""

import shutil
from contextlib import chdir
from dataclasses import replace

import pytest

from stepsmith.evaluation.comparison import ALL_TASKS, leaderboard
from stepsmith.evaluation.results import Evaluation, blank_score
from stepsmith.pipeline.fitting import Fit
from stepsmith.pipeline.inputs import StudentInputs
from stepsmith.pipeline.report import read_outcome
from stepsmith.records import Problem, Response
from stepsmith.reporting.conclusion import cautions, conclusion
from stepsmith.reporting.outcome import compute_metrics
from stepsmith.reporting.sizes import Part, sizes_of
from stepsmith.reporting.summary import closing_text
from stepsmith.tables import read_records, write_json
from stepsmith.workspace import TEMPLATE, Workspace
from tests.finished import HOSTILE
from tests.pipeline.conftest import edit_params, run_stages
from tests.reporting.test_page import Page


def evaluated(name, problems, write):
    texts = [write(problem) for problem in problems]
    marks = [text == problem.solution for problem, text in zip(problems, texts, strict=True)]
    scores = [blank_score(p) | {"correct": right, "answer": "1"} for p, right in zip(problems, marks, strict=True)]
    responses = [
        Response(p.id, name, 0, text, "stop", 9, "1", right)
        for p, text, right in zip(problems, texts, marks, strict=True)
    ]
    settings = StudentInputs.read(Workspace()).models["student"].model_dump(mode="json") | {"revision": "abc"}
    return Evaluation(name, settings, scores, responses, [], [])


def slipping(problem):
    lines = problem.solution.split("\n")
    if (problem.size or 0) > 3:
        lines[4] += "0"
    return "\n".join(lines)


@pytest.fixture(scope="module")
def root(tmp_path_factory, tiny_folder):
    root = tmp_path_factory.mktemp("sizes")
    shutil.copy(TEMPLATE / "dvc.yaml", root)
    with chdir(root):
        edit_params(
            root,
            tasks={"probe-arith": {"train": 12, "test": 4, "sizes": {"train": {3: 12}, "test": {1: 2, 3: 3, 20: 5}}}},
            teachers={"solver": {"backend": "solver"}},
            student={"model": str(tiny_folder)},
        )
        run_stages("resolve", "generate", "teach", "clean")
        workspace = Workspace()
        write_json(workspace.gate_report, {"gates": []})
        steps = [{"step": 1, "loss": 1.0, "tokens_per_second": 9.0, "memory_gb": 1.0}]
        write_json(workspace.history, {"key": "training", "steps": steps})
        problems = read_records(workspace.problems("test"), Problem)
        evaluated("base", problems, lambda _: "I think that it is 1.").write(workspace.references / "base")
        evaluated("student", problems, slipping).write(workspace.student_evaluation)
    return root


@pytest.fixture
def found(root, monkeypatch):
    monkeypatch.chdir(root)
    return read_outcome(Workspace())


def test_sizes_are_scored_apart_and_marked_beyond_training(found):
    metrics = compute_metrics(found)
    assert (metrics["student"]["problems"], metrics["student"]["accuracy"]) == (4, 1)
    assert leaderboard(found.evaluations)[ALL_TASKS]["student"]["problems"] == 4
    sizes = metrics["sizes"]["probe-arith"]
    assert {size: (e["student"]["accuracy"], e["beyond_training"]) for size, e in sizes.items()} == {
        "1": (1, False),
        "3": (1, False),
        "20": (0, True),
    }
    note = "Trained on probe-arith with 2 to 3 operations, the student scores 0.0% at 20."
    assert note in cautions(found, metrics)
    base, student = (replace(model, scores=model.scores[4:]) for model in found.evaluations)
    only_sizes = replace(found, problems=found.problems[4:], references=[base], student=student)
    assert conclusion(only_sizes, compute_metrics(only_sizes)) == note


def test_evaluation_has_room_for_the_largest_size_and_training_does_not(found):
    fit, student = Fit.read(Workspace()), StudentInputs.read(Workspace()).models["student"]
    assert fit.scored("student", student, ["student"]).max_tokens > fit.max_tokens == 512


@pytest.mark.parametrize(
    ("learnt", "lineage", "scopes"),
    [
        ([("a", 1, None)], [], ["untrained size", "trained size", "beyond training"]),
        ([("a", 1, None), ("alias", 1, 9)], [], ["untrained size", "trained size", "trained size"]),
        ([("a", 1, None), ("a", 2, None)], [], ["perhaps trained", "trained size", "perhaps trained"]),
        ([("a", 1, 4)], [{"tasks": {"a": [1]}}], ["perhaps trained", "trained size", "perhaps trained"]),
        ([("b", 1, 4)], [{"tasks": {"b": [1]}}], ["untrained task"] * 3),
    ],
)
def test_a_size_is_beyond_training_only_where_that_is_known(learnt, lineage, scopes):
    facts = {"counts": "cells", "level": 1, "usual": [4, 5]}
    sizes = sizes_of("a", facts, [Part(*part) for part in learnt], {"alias": {"generator": "a"}}, lineage)
    assert [sizes.scope(size) for size in (2, 4, 9)] == scopes


def test_the_first_wrong_lines_are_counted_and_shown_and_the_base_is_not_blamed(found):
    metrics = compute_metrics(found)
    assert metrics["mistakes"]["student"]["probe-arith size 20"]["kinds"]["work out"] == {"wrong": 5, "reached": 10}
    assert [counts["other_form"] for counts in metrics["mistakes"]["base"].values()] == [4, 2, 3, 5]
    assert "work out 5/10" in closing_text(found, metrics, Workspace(), "")
    page = Page(Workspace(), found)
    assert page.sections[:3] == ["scores", "sizes", "mistakes"]
    line = found.problems[-1].solution.split("\n")[4]
    assert page.text.count(f"{line}0\n{line}\n") == 2


def test_a_hostile_wrong_line_stays_text(found):
    problem, response = found.problems[-1], found.student.responses[-1]
    hostile = replace(
        found,
        problems=[*found.problems[:-1], replace(problem, question=HOSTILE)],
        student=replace(
            found.student, responses=[replace(response, text=problem.solution.replace("Solution:", HOSTILE))]
        ),
    )
    page = Page(Workspace(), hostile)
    assert f"{HOSTILE} The value is {problem.answer}.\nSolution: The" in page.text
    assert "img" not in [tag for tag, _ in page.tags]

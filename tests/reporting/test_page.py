import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from stepsmith.pipeline.report import read_costs, read_outcome
from stepsmith.pipeline.timing import timed
from stepsmith.reporting.cases import shelves
from stepsmith.reporting.conclusion import cautions, conclusion
from stepsmith.reporting.figures import teacher_yield
from stepsmith.reporting.outcome import compute_metrics
from stepsmith.reporting.page import write_page
from stepsmith.reporting.summary import funnel, gate_rows
from tests.finished import HOSTILE, derive, scored, with_columns
from tests.pipeline.conftest import run_stages


class Page(HTMLParser):
    def __init__(self, workspace, outcome=None):
        super().__init__()
        outcome = outcome or read_outcome(workspace)
        self.path, self.tags, self.text = workspace.reports / "index.html", [], ""
        write_page(outcome, compute_metrics(outcome), read_costs(workspace, outcome), "today", self.path)
        self.feed(self.path.read_text())
        self.sections = [attributes["id"] for tag, attributes in self.tags if tag == "section"]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_the_page_has_every_section_and_loads_nothing(run, outcome):
    page = Page(run, outcome)
    assert (
        " ".join(page.sections) == "scores levels mistakes probes training loss funnel yield gates limits costs browser"
    )
    assert "The student cannot be told from the base: 66.7% against 33.3% on 3 test problems" in page.text
    assert [attributes["title"] for _, attributes in page.tags if "title" in attributes] == [
        "base",
        "remote",
        "base-with-examples",
        "student",
    ] * 2
    links = {attributes[name] for _, attributes in page.tags for name in ("href", "src") if name in attributes}
    assert {link for link in links if not link.startswith("#")} == {"data:,", "gates/index.html"}
    assert {shelf.kind: shelf.total for shelf in shelves(outcome)} == {
        "gained": 2,
        "lost": 1,
        "still wrong": 2,
        "rejected": 4,
    }


def test_hostile_text_stays_text_wherever_it_stands(run, outcome):
    plain = [tag for tag, _ in Page(run, outcome).tags]
    texts = [HOSTILE] * outcome.rejected.num_rows
    hostile = replace(
        outcome,
        problems=[replace(problem, question=HOSTILE, answer=HOSTILE) for problem in outcome.problems],
        student=replace(outcome.student, responses=[replace(r, text=HOSTILE) for r in outcome.student.responses]),
        rejected=with_columns(outcome.rejected, problem_id=texts, question=texts, detail=texts, teacher=texts),
        gates=[gate | {"observed": HOSTILE} for gate in outcome.gates],
    )
    page = Page(run, hostile)
    assert [tag for tag, _ in page.tags] == plain
    assert (plain.count("script"), plain.count("img")) == (1, 0)
    assert not [name for _, attributes in page.tags for name in attributes if name.startswith("on")]
    assert HOSTILE in page.text


def test_of_200000_rejected_traces_it_keeps_the_rare_ones_and_says_where_the_rest_are(run, outcome):
    many = outcome.rejected.take([0] * 200_000)
    reasons = ["wrong_answer"] * 200_000
    reasons[77_777] = "looping"
    page = Page(run, replace(outcome, rejected=with_columns(many, reason=reasons)))
    assert re.search(r"500 of the 200,000 rejected\s+traces.*data/cleaned/rejected\.parquet", page.text, re.DOTALL)
    assert "looping" in [attributes.get("data-reason") for _, attributes in page.tags]
    assert "199,999" in page.text
    assert page.path.stat().st_size < 1_500_000


def test_long_traces_are_left_out_rather_than_cut(outcome):
    long = ["word " * 200_000] * outcome.rejected.num_rows
    *_, shelf = shelves(replace(outcome, rejected=with_columns(outcome.rejected, text=long)))
    assert [case.texts[0].text for case in shelf.cases] == long[:2]
    assert shelf.total == 4


def test_a_benchmark_names_its_leader_and_shows_where_models_differ(run, outcome):
    base, remote = outcome.references
    benchmark = replace(
        outcome, references=[base, scored(remote, True, True, True, False, False)], student=None, steps=[]
    )
    benchmark = replace(benchmark, with_examples=None)
    page = Page(run, benchmark)
    assert "Nothing was trained: remote leads with 60.0% on 5 test problems, +40.0 points" in page.text
    assert "It cannot be told from the base, which comes next." in page.text
    assert "loss" not in page.sections
    assert [(shelf.kind, shelf.total) for shelf in shelves(benchmark)][:3] == [
        ("disputed", 2),
        ("wrong", 2),
        ("right", 1),
    ]


@pytest.mark.parametrize("trained", [True, False])
def test_probes_alone_have_a_conclusion_and_a_page(run, outcome, trained):
    base, student = (replace(model, scores=[], responses=[]) for model in (outcome.references[0], outcome.student))
    empty = {"problems": [], "kept": outcome.kept[:0], "rejected": outcome.rejected[:0]}
    probes = replace(outcome, references=[base], student=student if trained else None, steps=[], **empty)
    probes = replace(probes, with_examples=None)
    assert "more bits than a blind guess on 0 of the" in conclusion(probes, compute_metrics(probes))
    assert Page(run, probes).sections == ["probes", *["training"] * trained, "gates", "limits", "costs"]


def test_cautions_name_what_the_conclusion_hides(outcome):
    notes = cautions(outcome, compute_metrics(outcome))
    assert "The student does not clearly beat a shortcut on probe-arith." in notes
    assert "No clear gain carries over to the untrained probe-arith level 2." in notes


def test_yield_tells_faults_from_repeats_in_each_band(outcome):
    reasons = ["duplicate", "wrong_answer", "looping", "looping"]
    rejected = with_columns(outcome.rejected, temperature=[0.0, 0.1, 0.7, 0.8], reason=reasons)
    rows = teacher_yield(replace(outcome, rejected=rejected)).rows
    assert [(r["temperature"], r["valid %"][:4], r["kept %"][:3], r["commonest fault"]) for r in rows] == [
        ("0.00 to 0.20", "50.0", "0.0", "wrong_answer"),
        ("0.60 to 0.80", "0.0 ", "0.0", "looping"),
    ]
    assert [*funnel(outcome.kept, rejected)[0].values()] == ["hired", "looping", "2", "50.0"]


def test_a_failed_gate_comes_first_and_one_that_only_reports_is_not_called_passed(outcome):
    *passed, last = [gate | {"passed": True} for gate in outcome.gates]
    first, second, *_ = gate_rows([*passed, last | {"passed": False, "enforced": True}])
    assert (second["gate"], second["result"]) == ("answers", "reported only")
    assert (first["gate"], first["result"]) == (last["name"], "failed")


def test_a_cached_stage_keeps_its_time_and_one_from_elsewhere_says_so(run, outcome):
    original = read_costs(run, outcome).stages
    with timed("teach", run):
        pass
    arm = derive("arm", {})
    (arm.student / "prompt_format.json").write_text("{}")
    assert read_costs(arm, outcome).stages == original | {"evaluate_student": None}
    assert read_costs(arm, outcome).total is None
    assert Page(arm).text.count("not timed here") == 1


def test_interrupted_attempts_count_and_times_leave_the_metrics_alone(run, outcome):
    run_stages("report")
    metrics = (run.reports / "metrics.json").read_bytes()
    shutil.rmtree(".cache/times")
    with pytest.raises(KeyboardInterrupt), timed("teach", run):
        raise KeyboardInterrupt
    assert read_costs(run, outcome).stages["teach"] is None
    with timed("teach", run):
        pass
    run_stages("report")
    assert "in 2 attempts" in (run.reports / "index.html").read_text()
    assert (run.reports / "metrics.json").read_bytes() == metrics

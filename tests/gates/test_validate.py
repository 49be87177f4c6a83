import json
import re
from dataclasses import replace
from html import unescape

import pyarrow as pa
import pytest

from stepsmith.cleaning.clean import KEPT, clean_traces
from stepsmith.cleaning.settings import CleaningSettings
from stepsmith.gates.settings import GateSettings
from stepsmith.gates.validate import validate
from stepsmith.records import Problem, Trace
from stepsmith.tables import to_table
from stepsmith.tasks.catalog import get_task
from stepsmith.tasks.generation import generate

TRAIN, (HELD, *_) = (list(generate(get_task("probe-arith"), 80, split=split)) for split in ("train", "test"))
HERONS = (
    "A farmer walks along the river every morning and counts 12 herons standing in the shallow water, then "
    "counts 5 more on the way home. How many herons does the farmer see?"
)
TEST = [HELD, Problem("herons", "farm", "test", 1, HERONS, "17", "number", "herons")]
SHARED = {"row_tokens": lambda _, texts: [len(text) // 2 for text in texts], "max_tokens": 500, "graders": {}}


def cleaned(traces):
    return clean_traces(to_table(Trace, traces), TRAIN, TEST, CleaningSettings(), **SHARED)


VALID = [Trace(p.id, "lm", "steps", 0, 0.1 + n / 100, p.solution) for n, p in enumerate(TRAIN)]
KEPT_ROWS, NO_REJECTS = cleaned(VALID)
FIRST = TRAIN[0].solution


def failing(count):
    return cleaned([Trace(TRAIN[0].id, "weak", "steps", n, 0.5, "No idea.") for n in range(count)])[1]


def edited(rows=1, **changes):
    table = [row | changes if n < rows else row for n, row in enumerate(KEPT_ROWS.to_pylist())]
    return {"kept": pa.Table.from_pylist(table, KEPT)}


def with_step(step):
    return edited(text=FIRST.replace("Solution:", f"{step}\nSolution:"))


def token_rows(fingerprint, ids):
    return pa.table({"input_ids": [ids], "text": [str(ids)], "meta": [json.dumps({"fingerprint": fingerprint})]})


def run(docs, **changes):
    arguments = {
        "kept": KEPT_ROWS,
        "rejected": NO_REJECTS,
        "problems": {"train": TRAIN, "test": TEST},
        "examples": TRAIN[:2],
        "settings": GateSettings(),
        "cleaning": CleaningSettings(),
        "temperatures": {"lm": (0.1, 0.9)},
        "probe_rows": {"train": token_rows("a", [1, 2]), "test": token_rows("b", [3, 4])},
    }
    return validate(**arguments | changes, **SHARED, docs=docs)


def failed(gate_report):
    return {gate.name for gate in gate_report.gates if not gate.passed}


DEFECTS = {
    "columns": {"kept": KEPT_ROWS.drop_columns("text")},
    "problems": edited(problem_id="unknown"),
    "ids": edited(problem_id=HELD.id),
    "fingerprints": edited(fingerprint=HELD.fingerprint),
    "text": edited(question=HELD.question),
    "near_match": edited(question=f"Solve this. {HERONS.replace('12', '40').upper()}"),
    "quotations": with_step(HERONS),
    "worked_examples": {"examples": [replace(HELD, id="example")]},
    "token_rows": {"probe_rows": {"train": token_rows("a", [3, 4]), "test": token_rows("b", [3, 4])}},
    "refused": edited(finish_reason="refused"),
    "cut_off": edited(finish_reason="length"),
    "looping": with_step("Let me add them again. " * 8),
    "no_answer": edited(text="I cannot tell what this comes to."),
    "wrong_answer": edited(text=FIRST + "1"),
    "false_step": with_step("2 + 2 = 5"),
    "stray_characters": with_step("所以"),
    "chatter": edited(text=FIRST + "\nI hope this helps!"),
    "missing_section": edited(text=FIRST.replace("Steps:", "")),
    "too_short": edited(text=FIRST.splitlines()[-1]),
    "duplicate": {"kept": pa.concat_tables([KEPT_ROWS, KEPT_ROWS.slice(0, 1)])},
    "too_long": with_step(" ".join(f"term{n}" for n in range(200))),
    "temperature_range": edited(temperature=1.5),
    "temperature_spread": edited(rows=80, temperature=0.5),
    "yield": {"rejected": failing(120)},
    "coverage": {"problems": {"train": [*TRAIN, *(replace(p, id=f"x{p.id}", task="x") for p in TRAIN)]}},
    "not_empty": {"kept": KEPT_ROWS.slice(0, 0), "rejected": failing(4)},
}


def test_valid_data_passes_the_same_way_twice_and_every_gate_has_a_defect_below(tmp_path):
    gate_report = run(tmp_path)
    assert gate_report.passed
    assert json.dumps(gate_report.to_json()) == json.dumps(run(tmp_path).to_json())
    assert {gate.name for gate in gate_report.gates if gate.enforced} == set(DEFECTS)


@pytest.mark.parametrize("gate", DEFECTS)
def test_a_planted_defect_fails_its_gate(tmp_path, gate):
    gate_report = run(tmp_path, **DEFECTS[gate])
    assert not gate_report.passed
    assert gate in failed(gate_report)
    assert re.search(rf"/{gate}: .*\n  \S", gate_report.explain())


def test_a_null_is_not_skipped(tmp_path):
    assert "text: null in 1 rows, first in row 1" in run(tmp_path, **edited(text=None)).explain()


def test_a_table_that_went_through_pandas_is_still_searched_for_leaks(tmp_path):
    kept = pa.Table.from_pandas(DEFECTS["text"]["kept"].to_pandas())
    assert "text" in failed(run(tmp_path, kept=kept))


def test_a_shared_answer_is_reported_and_allowed(tmp_path):
    gate_report = run(tmp_path, problems={"train": TRAIN, "test": [replace(HELD, answer=TRAIN[0].answer)]})
    assert gate_report.passed
    assert next(gate for gate in gate_report.gates if gate.name == "answers").rows


def test_gates_say_what_they_measured_and_a_page_that_passes_speaks_of_no_fault(tmp_path):
    gate_report = run(
        tmp_path, problems={"train": TRAIN, "test": [replace(HELD, answer=TRAIN[0].answer)]}, probe_rows={}
    )
    found, n = {gate.name: gate.observed for gate in gate_report.gates}, KEPT_ROWS.num_rows
    assert found["cut_off"] == f"{n} of {n} traces are complete"
    assert found["yield"] == "lm: 80 of 80 traces are valid"
    assert found["temperature_spread"] == "those of lm span 0.99"
    assert found["token_rows"] == "there are no token rows to check"
    assert re.fullmatch(rf"[1-9]\d* of {n} traces have a problem that shares its answer with .*", found["answers"])
    index = (tmp_path / "index.html").read_text()
    assert index.index("gates passed") < index.index("Only measured") < index.index(found["answers"])
    suites = unescape("".join(page.read_text() for page in tmp_path.glob("*-of-*.html")))
    assert [name for name, words in found.items() if words not in suites] == []
    assert not re.findall(r".{30}(?:% null|at fault|[uU]nexpected).{30}", index + suites, re.DOTALL)


def test_a_filter_that_is_off_only_reports(tmp_path):
    gate_report = run(tmp_path, **DEFECTS["false_step"], cleaning=CleaningSettings(skip=["false_step"]))
    assert gate_report.passed
    assert "2 + 2 is 4" in next(gate for gate in gate_report.gates if gate.name == "false_step").rows[0]


def test_a_threshold_allows_its_share_of_faults(tmp_path):
    assert run(tmp_path, **DEFECTS["wrong_answer"], settings=GateSettings(min_correct=0.98)).passed


def test_a_few_unlucky_traces_fail_only_a_threshold_that_they_rule_out(tmp_path):
    assert run(tmp_path, rejected=failing(4)).passed
    assert failed(run(tmp_path, rejected=failing(4), settings=GateSettings(min_yield=0.9))) == {"yield"}


def test_a_run_without_teachers_passes(tmp_path):
    assert run(tmp_path, kept=KEPT_ROWS.slice(0, 0), examples=[], temperatures={}, probe_rows={}).passed


def test_data_docs_load_nothing_and_show_a_teachers_markup_as_text(tmp_path):
    run(tmp_path, **edited(text=FIRST + "\nsome <marquee>more</marquee> words"))
    pages = {page.name: page.read_text() for page in tmp_path.iterdir()}
    assert "&lt;marquee&gt;" in pages["index.html"]
    assert "&lt;marquee&gt;" in pages["quality-of-traces.html"]
    assert set(re.findall(r'href="(.*?)"', pages["index.html"])) == pages.keys() - {"index.html"}
    assert not any(re.search(r"<marquee|<script|<link| src=", page) for page in pages.values())


def test_when_nothing_is_kept_the_report_shows_the_commonest_fault(tmp_path):
    explained = run(tmp_path, **DEFECTS["not_empty"]).explain()
    assert "all 4 traces were rejected, 4 as no_answer, such as 'No idea.'" in explained

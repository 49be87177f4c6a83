"""Sets made from templates, from the file to the gates."""

import json
from collections import defaultdict
from contextlib import closing

import pytest

from stepsmith.cleaning.clean import clean_traces
from stepsmith.cleaning.settings import CleaningSettings
from stepsmith.gates.leakage import leakage_gates
from stepsmith.gates.schema import Rows
from stepsmith.models.inference.cache import ResponseCache
from stepsmith.pipeline.generate import gather
from stepsmith.pipeline.inputs import GenerateInputs
from stepsmith.records import Trace
from stepsmith.tables import to_table


def gathered(tmp_path, path, **task):
    tasks = {"mine": {"path": path, "train": "all", "validation": "all", "test": "all", **task}}
    inputs = GenerateInputs(seed=0, tasks=tasks, probes={}, tokenizer=None, replay=(), replay_problems=None)
    with closing(ResponseCache(tmp_path / "responses.sqlite")) as cache:
        return gather(inputs, cache)


def assert_later_stages_agree(found):
    train, held_out = found.splits["train"], found.splits["validation"] + found.splits["test"]
    traces = [Trace(p.id, "lm", "reference", 0, None, f"{p.question}\n#### {p.answer}") for p in train]
    options = {"row_tokens": lambda _, texts: list(map(len, texts)), "max_tokens": 1000, "graders": {}}
    kept, _ = clean_traces(
        to_table(Trace, traces), train, held_out, CleaningSettings(), templated=found.templated, **options
    )
    assert kept.num_rows == len(train)
    gates = leakage_gates(Rows.of(kept, train), held_out, found.examples, {}, found.templated, found.practised)
    assert not [gate.name for gate in gates if gate.enforced and any(gate.values)]


@pytest.mark.parametrize("scored", [{}, {"validation": 0, "test": 9}])
def test_rows_of_fifty_templates_train(tmp_path, public_data, scored):
    found = gathered(tmp_path, public_data / "layouts/fifty_templates.jsonl", group="question", **scored)
    assert (len(found.splits["train"]), found.contaminated) == (1595, {})
    assert found.templated
    assert not [problem for problem in found.splits["test"] if "stepsmith" in problem.meta]
    assert_later_stages_agree(found)


def test_a_copy_among_templated_rows_is_still_dropped(tmp_path, public_data):
    source = public_data / "layouts/fifty_templates.jsonl"
    test = gathered(tmp_path, source, group="question").splits["test"]
    copies = [{"question": f"Q: {p.question.upper()}", "answer": int(p.answer), "split": "train"} for p in test[:5]]
    path = tmp_path / "copies.jsonl"
    path.write_text(source.read_text() + "".join(json.dumps(row) + "\n" for row in copies))
    dropped = gathered(tmp_path, path, group="question").contaminated
    assert sorted(problem.question for problem in dropped) == sorted(row["question"] for row in copies)


def test_variants_in_chinese_share_a_split(tmp_path, public_data):
    found = gathered(tmp_path, public_data / "layouts/chinese_variants.jsonl")
    splits = defaultdict(set)
    for split, problems in found.splits.items():
        for problem in problems:
            splits[problem.question[:8]].add(split)
    assert [len(places) for places in splits.values()] == [1] * 100
    assert not found.contaminated
    assert_later_stages_agree(found)


def test_chinese_questions_without_variants_keep_the_splits_of_the_first_release(tmp_path, public_data):
    path = tmp_path / "distinct.jsonl"
    lines = (public_data / "layouts/chinese_variants.jsonl").read_text(encoding="utf-8").splitlines()
    path.write_text("\n".join(lines[::10]), encoding="utf-8")
    places = {problem.question: split for split, some in gathered(tmp_path, path).splits.items() for problem in some}
    held_out = [n for n, line in enumerate(lines[::10]) if places[json.loads(line)["question"]] != "train"]
    assert held_out == [11, 12, 17, 18, 21, 30, 34, 38, 44, 45, 46, 49, 61, 62, 64, 65, 68, 74, 83, 87, 94, 95, 97]

"""A reasoning teacher and a student with a real template, through the stages that need no Ray."""

import json
import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from bench._fake_endpoint import FakeEndpoint, Reply
from bench._replay import FORMS, replaying
from stepsmith.errors import UserError
from stepsmith.importing.loading import load_file
from stepsmith.pipeline.fitting import Fit
from stepsmith.pipeline.inputs import ReferenceInputs, StudentInputs
from stepsmith.workspace import Workspace
from tests.conftest import STUDENT
from tests.models.test_templates import TEMPLATES
from tests.pipeline.conftest import edit_params, run_stages

WORDS = ["ants", "bees", "cats", "dogs", "eels", "foxes"]


def thought(n):
    return " ".join(f"Consider case {case} of {WORDS[n]}, which changes nothing by {case * n}." for case in range(70))


@pytest.fixture
def traces(tmp_path, monkeypatch, tiny_folder):
    """The current folder, with long responses in a file and params that ask for no limit."""
    monkeypatch.chdir(tmp_path)
    rows = [
        {"question": f"How many {word}?", "gold": n, "response": f"{thought(n)}\n</think>\n\nThere are \\boxed{{{n}}}."}
        for n, word in enumerate(WORDS)
    ]
    (path := Path("traces.jsonl")).write_text("".join(json.dumps(row) + "\n" for row in rows))
    tasks = {"mine": {"path": {"train": str(path)}, "train": "all"}, "probe-arith": {"test": 1}}
    edit_params(tmp_path, tasks=tasks, student={"model": str(tiny_folder)}, teachers={"t": {"backend": "reference"}})
    return path


def hire(server, **teacher):
    teachers = {"t": {"model": "served", "endpoint": "lab", **teacher}}
    edit_params(Path(), endpoints={"lab": {"url": server.url, "completion_price": 1000}}, teachers=teachers)


def shown(cli, *options):
    return [json.loads(line) for line in cli("show", "--json", *options).stdout.splitlines()]


@pytest.mark.parametrize("form", [*FORMS, "file"])
def test_with_only_a_model_and_an_endpoint_all_reasoning_is_trained_on_and_limits_follow(traces, cli, form):
    with FakeEndpoint(replaying(traces, form if form in FORMS else "reasoning")) as server:
        if form in FORMS:
            hire(server)
        run_stages("resolve", "generate", "teach", "clean")
        paid = len(server.log)
        run_stages("teach")
    assert len(server.log) == paid <= (4 + 6) * (form in FORMS)
    assert {row["response"] for row in shown(cli)} == {
        f"<think>\n{thought(n)}\n</think>\n\nThere are \\boxed{{{n}}}.<|im_end|>" for n in range(6)
    }
    fit, longest = Fit.read(Workspace()), max(row["response_tokens"] for row in shown(cli))
    for inputs in (ReferenceInputs.read(Workspace()), StudentInputs.read(Workspace())):
        ((name, model),) = inputs.models.items()
        assert 512 < longest <= fit.scored(name, model, inputs.follows).max_tokens < longest + 512


def test_plan_and_show_tell_what_a_known_reasoning_model_gets_before_anything_is_spent(traces, cli):
    with FakeEndpoint(replaying(traces, "reasoning_content")) as server:
        hire(server, model="deepseek-ai/DeepSeek-R1", extra_body={"reasoning_effort": "high"})
        lines = [" ".join(line.split()) for line in cli("plan").stdout.splitlines()]
        expected = shown(cli, "--teacher")
        assert "How many" in cli("show", "--teacher").stdout
        assert "dvc repro clean" in cli("show").output
        assert not server.log
        run_stages("resolve", "generate", "teach")
    assert "t own 0 0.5 to 0.9 16,384 no yes" in lines
    assert any(line.startswith("teacher t") and line.endswith("98,304 98.30") for line in lines)
    assert "a training row, with its prompt 2,048" in lines
    bodies = [{key: value for key, value in row.items() if key not in ("teacher", "problem_id")} for row in expected]
    assert sorted(bodies, key=str) == sorted((logged.body for logged in server.log), key=str)


def test_a_verbose_teacher_that_does_not_reason_keeps_its_manner(traces, cli):
    with FakeEndpoint(lambda body: Reply("On and on", finish_reason="length")) as server:
        hire(server)
        assert re.search(r"or t, if it reasons.* 98\.30\n", cli("plan").stdout)
        run_stages("resolve", "generate", "teach", "teach")
        assert "if it reasons" not in cli("plan").stdout
    assert sorted(logged.body["max_tokens"] for logged in server.log) == [512] * 6 + [16_384]


def test_traces_that_were_bought_in_the_plain_manner_are_not_bought_again(traces):
    with FakeEndpoint(replaying(traces, "reasoning")) as server:
        for reasoning in (False, True):
            hire(server, reasoning=reasoning, max_tokens=4000)
            run_stages("resolve", "generate", "teach")
    assert len(server.log) == 6


def test_a_student_whose_template_does_not_think_by_default_is_switched_to(traces, cli):
    edit_params(Path(), student={"template": TEMPLATES["qwen3_5_nothink"]})
    run_stages("resolve", "generate", "teach", "clean", "validate")
    (row,) = shown(cli, "--count", 1)
    assert row["prompt"].endswith("assistant\n<think>\n")
    assert row["response"].startswith("Consider case 0")
    assert f"{row['prompt']}⟦{row['response']}⟧" in cli("show").stdout
    inputs = ReferenceInputs.read(Workspace())
    assert Fit.read(Workspace()).scored("base", inputs.models["base"], ()).template_options == {"enable_thinking": True}


def test_reasoning_that_would_go_untrained_fails_a_gate_unless_the_user_asked_for_that(traces, cli):
    edit_params(Path(), student={"template": TEMPLATES["qwen3"], "template_options": {"enable_thinking": False}})
    with pytest.raises(UserError, match=r"(?s)reasoning_trained.*closes the think block"):
        run_stages("resolve", "generate", "teach", "clean", "validate")
    edit_params(Path(), student={"template_options": {}}, train={"reasoning": False})
    run_stages("resolve", "clean", "validate")
    assert not any("Consider" in row["response"] for row in shown(cli))


def test_reasoning_that_is_billed_and_withheld_fails_the_gate(traces):
    def withholding(body):
        data = json.loads(replaying(traces, "reasoning")(body).raw)
        data["choices"][0]["message"] = {
            "content": "Having counted them all, " + data["choices"][0]["message"]["content"]
        }
        data["usage"]["completion_tokens_details"] = {"reasoning_tokens": 900}
        return Reply(raw=json.dumps(data))

    with FakeEndpoint(withholding) as server, pytest.raises(UserError, match="billed 900 tokens of reasoning"):
        hire(server, model="o3")
        run_stages("resolve", "generate", "teach", "clean", "validate")


def test_a_refused_row_is_rejected_with_its_reason_and_left_to_the_next_teacher(traces):
    replay = replaying(traces, "reasoning")
    with FakeEndpoint(lambda body: Reply("Too long", 400) if "bees" in str(body) else replay(body)) as server:
        hire(server, model="qwq")
        edit_params(Path(), teachers={"file": {"backend": "reference", "only_unsolved": True}})
        run_stages("resolve", "generate", "teach", "clean")
    (rejected,) = pq.read_table(Workspace().rejected).to_pylist()
    assert (rejected["reason"], rejected["detail"]) == ("refused", "HTTP 400: Too long")
    assert pq.read_table(Workspace().kept)["teacher"].to_pylist() == ["t"] * 5 + ["file"]


def test_a_right_trace_that_is_too_long_to_train_on_does_not_count_as_enough(traces):
    with FakeEndpoint(replaying(traces, "reasoning")) as server:
        hire(server, model="qwq", samples=2, enough=1)
        edit_params(Path(), train={"max_tokens": 300})
        run_stages("resolve", "generate", "teach")
    assert len(server.log) == 12


def test_kept_traces_import_again_as_the_same_traces(traces):
    run_stages("resolve", "generate", "teach", "clean")
    again = load_file(Workspace().kept)
    assert {(p.question, p.answer, p.references) for p in again} == {
        (p.question, p.answer, p.references) for p in load_file(traces)
    }


@pytest.mark.slow
def test_the_distil_recipe_keeps_nine_tenths_of_real_right_traces(public_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    responses = public_data / "responses/long_reasoning.jsonl"
    Path("params.yaml").write_bytes((Path(__file__).parents[2] / "recipes/distil.yaml").read_bytes())
    with FakeEndpoint(replaying(responses, "reasoning_content")) as server:
        task = {"path": str(responses), "train": "all", "test": 2}
        edit_params(tmp_path, tasks={"gsm8k": task}, endpoints={"teacher": {"url": server.url}})
        run_stages("resolve", "generate", "teach", "clean", "validate")
    kept, reasons = pq.read_table(Workspace().kept), pq.read_table(Workspace().rejected)["reason"].to_pylist()
    assert STUDENT in Path("params.yaml").read_text()
    assert kept["reasoning"].null_count <= 1
    assert len([r for r in reasons if r not in ("wrong_answer", "too_long")]) < kept.num_rows / 9 > 40

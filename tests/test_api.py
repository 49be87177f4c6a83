import inspect
import json
import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import stepsmith
from bench._fake_endpoint import FakeEndpoint, Reply
from stepsmith import UserError
from stepsmith.evaluation.results import read_evaluation
from stepsmith.evaluation.settings import EvaluatedModel
from stepsmith.evaluation.voting import requests_for
from stepsmith.pipeline.code import installed, stage_roots
from stepsmith.pipeline.inputs import GenerateInputs
from stepsmith.tasks.collect import collect
from stepsmith.tasks.settings import TaskSettings

EXAMPLES = Path(__file__).parent.parent / "docs/examples"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")


@pytest.fixture
def sums():
    Path("sums.csv").write_text("question,answer\n" + "".join(f"What is {n} + 1?,{n + 1}\n" for n in range(100)))
    return "sums.csv"


def adding(body):
    return f"Final answer: {int(body['messages'][-1]['content'].split()[-3]) + 1}"


def test_importing_loads_nothing_and_the_first_three_load_no_torch(sums):
    program = f"""
import sys, stepsmith
assert "reward" in dir(stepsmith)
assert {{name for name in sys.modules if "stepsmith" in name}} == {{"stepsmith", "stepsmith.environment"}}
for rows in stepsmith.dataset("probe-bind", 2), stepsmith.dataset("{sums}", 2):
    assert stepsmith.reward(completions=rows["answer"], **rows[:]) == [1, 1]
assert stepsmith.grade("x = 1/2", "\\\\frac12").correct
print(*{{"torch", "transformers", "ray", "mlflow"}} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.PIPE).stdout.split() == []


def test_the_functions_are_ordinary_ones():
    assert pickle.loads(pickle.dumps(stepsmith.reward)) is stepsmith.reward
    assert stepsmith.reward.__name__ == "reward"
    assert "count" in inspect.signature(stepsmith.dataset).parameters
    stub = {}
    exec(Path(stepsmith.__file__).with_suffix(".pyi").read_text(), stub)
    assert {name: getattr(stepsmith, name) for name in stepsmith.__all__} == {n: stub[n] for n in stub["__all__"]}
    assert not hasattr(stepsmith, "train")


def test_no_stage_reruns_when_the_api_changes():
    assert "api.py" not in {file.name for file in installed().files(stage_roots(GenerateInputs))}


@pytest.mark.parametrize("task", ["sequence-1d", "clock", "sums"])
def test_problems_and_prompts_are_the_pipelines(task, sums):
    source = {"clock": {"code": EXAMPLES / "clock_task.py"}, "sums": {"path": sums}}.get(task, {})
    problems = collect(task, TaskSettings(**source, test=5), 3).splits["test"]
    rows = stepsmith.dataset(next(iter(source.values()), task), 5, split="test", seed=3)
    requests = [next(requests_for(problem, EvaluatedModel(model="any"), [], range(1), 0)) for problem in problems]
    assert rows["prompt"] == [[message._asdict() for message in request.messages] for request in requests]
    assert rows["answer"] == [problem.answer for problem in problems]


def test_a_level_and_a_prompt_of_ones_own():
    (row,) = stepsmith.dataset("probe-arith", 1, level=2, instruction="{question} Go!", system="Be brief.")
    assert row["level"] == 2
    assert [message["content"] for message in row["prompt"]] == ["Be brief.", f"{row['question']} Go!"]


def test_a_files_splits_share_nothing_and_lose_nothing(sums):
    splits = [stepsmith.dataset(sums, split=split)["question"] for split in ("train", "validation", "test")]
    assert sorted(question for split in splits for question in split) == sorted(f"What is {n} + 1?" for n in range(100))


def test_validation_rows_are_never_given_for_training_nor_are_copies_of_test_rows():
    Path("own").mkdir()
    held = "A baker fills 14 trays with 12 rolls each and then sells 31 rolls to a hotel. How many rolls are left?"
    train = [*(f"What is {n} + 1?" for n in range(60)), f"Solve this. {held}"]
    for split, questions in {"train": train, "test": [held]}.items():
        Path(f"own/{split}.jsonl").write_text(
            "".join(json.dumps({"question": q, "answer": 1}) + "\n" for q in questions)
        )
    given, validation = (set(stepsmith.dataset("own", split=split)["question"]) for split in ("train", "validation"))
    assert validation and given == set(train[:-1]) - validation


def test_a_benchmarks_options_reach_the_reward(public_data):
    rows = stepsmith.dataset(public_data / "arc/validation.jsonl", split="validation")
    right = [next(c["text"] for c in row["choices"] if c["label"] == row["answer"]) for row in rows]
    stated = [f"Final answer: {label}. {text}" for label, text in zip(rows["answer"], right, strict=True)]
    assert stepsmith.reward(completions=stated, **rows[:]) == [1] * 299
    assert stepsmith.reward(completions=["Final answer: A, B, C or D"] * 299, **rows[:]) == [0] * 299


def test_a_files_verifier_goes_with_its_rows():
    row = {"question": "Make 35 from 3, 4 and 5.", "nums": [3, 4, 5], "target": 35, "split": "train"}
    Path("countdown.jsonl").write_text(json.dumps(row))
    rows = stepsmith.dataset("countdown.jsonl", grader=EXAMPLES / "countdown_verifier.py", validation_share=0).repeat(2)
    assert stepsmith.reward(completions=["\\boxed{(3+4)*5}", "\\boxed{3+4+5}"], **rows[:]) == [1, 0.1]


def test_completions_in_every_form():
    completions = [
        "The answer is 4.",
        [{"role": "assistant", "content": "4", "reasoning_content": "Maybe 3 or 5."}],
        [{"role": "assistant", "content": [{"type": "text", "text": "Final answer: 4"}]}],
        [
            {"role": "assistant", "content": "3"},
            {"role": "tool", "content": "no"},
            {"role": "assistant", "content": "4"},
        ],
        [{"role": "assistant", "content": "", "reasoning_content": "Final answer: 4"}],
        [{"role": "assistant", "content": "3"}, {"role": "tool", "content": "4"}],
        [],
    ]
    extras = {"trainer_state": object(), "log_metric": print, "completion_ids": [[1]] * 7, "stops": [1, 2]}
    assert stepsmith.reward(["Q"] * 7, completions, answer=[4] * 7, **extras) == [1, 1, 1, 1, 0, 0, 0]
    assert stepsmith.reward(["Q<think>\n"] * 2, ["It is 4.", "Hm.</think>It is 4."], answer=[4, 4]) == [0, 1]
    assert stepsmith.reward([], [], answer=[]) == []


@pytest.mark.parametrize(
    ("columns", "right"),
    [
        ({"answer": 18.0}, "18"),
        ({"answer": "She sells 9 eggs, and makes 9 * 2 = $<<9*2=18>>18.\n#### 18"}, "18"),
        ({"answer": "1,200"}, "1200"),
        ({"answer": "2,3"}, "2, 3"),
        ({"solution": "$\\frac{1}{2}$"}, "0.5"),
        ({"solution": "Halving gives $\\boxed{\\frac{1}{2}}$."}, "0.5"),
        ({"answer": "glass", "choices": ["iron", "glass"]}, "B"),
        ({"answer": "2", "choices": {"label": ["1", "2"], "text": ["iron", "glass"]}}, "glass"),
        ({"answer": {"a": [1]}}, '{"a": [1.0]}'),
        ({"answer": "Cairo", "kind": ["travel"], "grader": "Ann"}, "cairo"),
    ],
)
def test_golds_as_other_datasets_have_them(columns, right):
    columns = {name: [value] * 2 for name, value in columns.items()}
    assert stepsmith.reward(completions=[f"Final answer: {right}", "Final answer: 77"], **columns) == [1, 0]


def test_grade_is_as_generous_as_an_evaluation_and_takes_a_grader():
    assert stepsmith.grade("Maybe the answer is 7", 7) == ("7", True)
    assert not stepsmith.grade("Final answer: 07", "7", kind="text").correct
    assert stepsmith.grade([{"role": "assistant", "content": "8"}], 7, grader=lambda answer, gold: 0.5).score == 0.5


def test_samples_keep_their_order_and_their_reasoning(sums):
    def reply(body):
        return Reply(adding(body), fields={"reasoning_content": "Add."}, delay=body["seed"] % 5 / 200)

    rows = stepsmith.dataset(sums, 12)
    with FakeEndpoint(reply) as server:
        responses = stepsmith.sample("served", rows, endpoint=server.url)
        assert stepsmith.sample(f"{server.url}#served", "What is 2 + 1?") == [
            "<think>\nAdd.\n</think>\n\nFinal answer: 3"
        ]
        stepsmith.sample("served", rows[0]["prompt"], endpoint=server.url)
    assert stepsmith.reward(completions=responses, **rows[:]) == [1] * 12
    assert server.log[-2].body["messages"][0]["content"].startswith("Solve the problem")
    assert server.log[-1].body["messages"] == rows[0]["prompt"]


@pytest.mark.slow
def test_a_local_model_repeats_itself_by_seed_and_not_by_prompt(tiny_folder):
    draw = partial(stepsmith.sample, tiny_folder, ["Why?"] * 2, max_tokens=6, temperature=1.0)
    assert draw() == draw() != draw(seed=1)
    assert len(set(draw())) == 2
    with pytest.raises(UserError, match=r"prompt 1 has 3,\d+ tokens"):
        stepsmith.sample(tiny_folder, ["Why?", "a " * 3000], max_tokens=2)


@pytest.mark.slow
def test_a_small_model_is_loaded_again_only_when_its_files_change(tiny_folder, monkeypatch):
    from stepsmith.models.inference.local import model

    loads, load = [], model.load_model
    monkeypatch.setattr(model, "load_model", lambda *how: loads.append(how) or load(*how))
    folder = tiny_folder.copy(Path("model"))
    for edit, expected in ("a", 1), ("a", 1), ("bb", 2):
        (folder / "notes.txt").write_text(edit)
        stepsmith.sample(folder, "Why?", max_tokens=1)
        assert len(loads) == expected


def test_evaluate_gives_what_the_command_does(sums, cli):
    with FakeEndpoint(lambda body: adding(body).replace("7", "0")) as server:
        cli("evaluate", "served", sums, "--endpoint", server.url, "--split", "test", "--out", "command")
        of_file = stepsmith.evaluate("served", sums, endpoint=server.url, split="test", out="function")
        of_rows = stepsmith.evaluate("served", stepsmith.dataset(sums, split="test"), endpoint=server.url)
        sent = len(server.log)
        stepsmith.evaluate("served", stepsmith.dataset(sums, split="test"), endpoint=server.url, reuse=True)
    assert read_evaluation(Path("command")) == read_evaluation(Path("function")) == of_file
    assert of_rows.overall == of_file.overall and 0 < of_file.overall["accuracy"] < 1
    assert len(server.log) == sent


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("dataset('probe-bnd', 1)", "did you mean 'probe-bind'"),
        ("dataset('probe-bind')", "needs a `count`"),
        ("dataset('probe-bind', 1.5)", "whole number"),
        ("dataset('probe-bind', 1, level=9)", "no level 9"),
        ("dataset('probe-bind', 1, levels=2)", "takes no `levels`"),
        ("dataset('sums.csv', split='dev')", "unknown split"),
        ("dataset('sums.csv', 500)", "too few for 500"),
        ("dataset('sums.csv', split='test', test_share=0)", "has no test problems"),
        ("dataset('sums.csv', colums={})", "nearest valid key is 'columns'"),
        ("dataset('sums.csv', grader=max)", "partial"),
        ("dataset(['What?'])", "not list"),
        ("reward(['4'], answer=[4])", "needs `completions`"),
        ("reward(completions='4', answer=[4])", "must be a list"),
        ("reward(completions=['4'], answer='4')", "a value for each of the 1"),
        ("reward(completions=['4'], answer=[4, 5])", "a value for each of the 1"),
        ("reward(completions=['4'], result=[4])", r"needs a column `answer`, and has \['result'\]"),
        ("reward(completions=['4', '4'], answer=[4, None])", "completion 1: its gold answer is empty"),
        ("reward(completions=[4], answer=[4])", "a string or a list of messages"),
        ("grade('B', 1, choices=['2', '1'])", "from 0 or from 1"),
        ("grade('4', 'some', kind='number')", "cannot be graded as number"),
        ("grade('4', 4, kind='integer')", "unknown kind"),
        ("sample('a/b', [[{'content': 'Hi'}]])", "a `role`"),
        ("sample('a/b', 'Hi', votes=4)", "repeat it"),
        ("sample('a/b', 'Hi', temprature=1)", "nearest valid key is 'temperature'"),
        ("evaluate('a/b', 'probe-bind')", "stepsmith.dataset"),
        ("evaluate('a/b', [{'question': 'Why?'}])", "what `stepsmith.dataset` gave"),
        ("evaluate('a/b', stepsmith.dataset('sums.csv', system='Hi'))", "same `instruction` and `system`"),
        ("evaluate('a/b', 'sums.csv', score_by='luck')", "score_by"),
    ],
)
def test_a_mistake_raises_one_clear_error(call, message, sums):
    with pytest.raises(UserError, match=message):
        eval(f"stepsmith.{call}")


@pytest.mark.slow
def test_trl_takes_a_step_towards_the_rewarded_answer(tiny_folder, tokenizer):
    import torch
    from transformers import AutoModelForCausalLM
    from trl import GRPOConfig, GRPOTrainer

    rows = stepsmith.dataset("probe-bind", 1)
    right, wrong = (tokenizer.encode(f" {city}")[0] for city in (rows[0]["answer"], "Mars"))
    assert tokenizer.decode([right]).strip() == rows[0]["answer"]
    seen = []

    def watched(completions, **_):
        seen.extend(completion[0]["content"].strip() for completion in completions)
        return [0.0] * len(completions)

    def lead(model):
        ids = tokenizer.apply_chat_template(rows[0]["prompt"], add_generation_prompt=True, return_tensors="pt")
        with torch.no_grad():
            logits = model.eval()(**ids).logits[0, -1]
        return float(logits[right] - logits[wrong])

    # Random weights would never write the answer, so they are given two words to choose from.
    model = AutoModelForCausalLM.from_pretrained(tiny_folder)
    before = lead(model)
    bias = {"sequence_bias": [[[right], 100 - before], [[wrong], 100.0]]}
    settings = {"max_steps": 1, "max_completion_length": 1, "learning_rate": 1e-3, "logging_steps": 1}
    config = GRPOConfig("out", **settings, generation_kwargs=bias, use_cpu=True, bf16=False, save_strategy="no")
    trainer = GRPOTrainer(model, [stepsmith.reward, watched], config, rows, processing_class=tokenizer)
    trainer.train()

    assert set(seen) == {rows[0]["answer"], "Mars"}
    assert trainer.state.log_history[0]["rewards/reward/mean"] == seen.count(rows[0]["answer"]) / 8
    assert lead(model) > before

import json
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pyarrow.parquet as pq
import pytest

from bench._fake_endpoint import FakeEndpoint, Reply
from stepsmith.answers.verifiers import Verifier
from stepsmith.evaluation import evaluate as evaluation
from stepsmith.evaluation.results import read_evaluation, summarise
from stepsmith.experiments.standalone import open_model
from stepsmith.hashing import seed_of
from stepsmith.records import Choice, Problem
from stepsmith.tables import write_records


@pytest.fixture
def problems(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [Problem(f"p{n}", "sums", "test", 1, f"What is {n} + 1?", str(n + 1), "number", f"f{n}") for n in range(12)]
    write_records(tmp_path / "problems.parquet", Problem, rows)
    return rows


def right_answer(body):
    return int(body["messages"][-1]["content"].split()[-3]) + 1


def evaluate(cli, server, out, *options):
    result = cli("evaluate", "served", "problems.parquet", "--endpoint", server.url, "--out", out, *options)
    assert result.exit_code == 0, result.output
    return json.loads(Path(out, "summary.json").read_text())["overall"]


def test_sampling_stops_once_a_vote_is_decided_and_a_rerun_asks_nothing(cli, problems):
    with FakeEndpoint(lambda body: f"#### Final Answer : ${right_answer(body)}.0") as server:
        scores = evaluate(cli, server, "a")
        assert (scores["accuracy"], scores["no_answer"], len(server.log)) == (1, 0, 4 * 12)
        assert scores["accuracy_low"] < 0.8
        assert "pass_at_k" not in scores
        assert evaluate(cli, server, "a", "--reuse") == scores
        assert len(server.log) == 4 * 12


def test_a_generated_file_gets_its_first_wrong_lines(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("generate", "probe-bind", "--size", 12, "--count", 1, "--out", "bind.jsonl")
    problem = json.loads(Path("bind.jsonl").read_text())
    with FakeEndpoint(lambda body: problem["solution"].replace(problem["answer"], "Atlantis")) as server:
        result = cli("evaluate", "served", "bind.jsonl", "--endpoint", server.url, "--out", "out", "--votes", 1)
    assert result.output.count("probe-bind size 12") == 2
    assert "find place 1/1" in result.output
    (mistake,) = pq.read_table("out/mistakes.parquet").to_pylist()
    assert mistake["written"].endswith("lives in Atlantis.")


def test_skipping_samples_changes_no_vote_and_does_not_bias_pass_at_1(cli, problems):
    def noisy(body):
        roll = seed_of(body["seed"]) % 5
        return "I do not know." if roll == 0 else f"#### Final Answer : {right_answer(body) + (roll > 2)}"

    with FakeEndpoint(noisy) as server:
        lazy, full = evaluate(cli, server, "lazy"), evaluate(cli, server, "full", "--all-votes")
    answers = [pq.read_table(f"{out}/scores.parquet")["answer"].to_pylist() for out in ("lazy", "full")]
    assert answers[0] == answers[1]
    responses = pq.read_table("lazy/responses.parquet").to_pylist()
    assert 4 * 12 < len(responses) < 8 * 12
    assert lazy["pass_at_1"] == pytest.approx(sum(r["correct"] for r in responses if r["sample"] < 4) / 48)
    assert lazy["no_answer"] > 0
    assert full["pass_at_k"] >= full["accuracy"]


def verified(replies, verifier, **settings):
    """The evaluation of one problem without a gold, whose samples are `replies` in turn."""
    problem = Problem("p", "own", "test", 1, "Name an even number.", "", "text", "f")
    by_seed = {seed_of(0, "f", "evaluate", sample) % 2**31: reply for sample, reply in enumerate(replies)}
    with FakeEndpoint(lambda body: by_seed[body["seed"]]) as server:
        model, services = open_model(f"{server.url}#served", {"votes": len(replies), **settings}, Path("out"))
        evaluation_set = evaluation.EvaluationSet([problem], {"own": ["generation"]}, graders={"own": verifier})
        evaluation.evaluate("served", model, evaluation_set, services, Path("out"))
    return read_evaluation(Path("out"))


def test_a_verifiers_scores_are_kept_and_its_answers_are_not_cut(problems):
    replies = ["Final Answer: 1\n2\n4\n6", "Final Answer: 2\n4", "Final Answer: 3\n4"]
    share_even = Verifier(lambda answer: fmean(int(line) % 2 == 0 for line in answer.split()))
    result = verified(replies, share_even, all_votes=True)
    assert [(r.score, r.correct) for r in result.responses] == [(0.75, False), (1, True), (0.5, False)]
    overall = summarise(result.scores)
    assert (overall["score"], overall["accuracy"], overall["pass_at_k"]) == (0.75, 0, 1)


def test_a_vote_never_looks_at_the_verdicts(problems):
    shows_working = Verifier(lambda response: "because" in response)
    (score,) = verified(["Answer: 2", "It halves because 1 + 1 = 2.\nAnswer: 2"], shows_working, all_votes=True).scores
    assert (score["answer"], score["correct"]) == ("2", False)


def test_different_right_answers_vote_together_by_their_ballot(problems):
    even = Verifier(lambda answer: int(answer) % 2 == 0, ballot=lambda answer: int(answer) % 2)
    (score,) = verified([f"Answer: {n}" for n in (3, 3, 2, 4, 6)], even).scores
    assert (score["answer"], score["correct"]) == ("2", True)


def test_an_evaluation_that_was_stored_without_scores_opens(problems):
    verified(["Answer: 2"], Verifier(lambda: 1))
    for name in ("out/scores.parquet", "out/responses.parquet"):
        pq.write_table(pq.read_table(name).drop_columns("score"), name)
    stored = read_evaluation(Path("out"))
    assert (summarise(stored.scores)["accuracy"], stored.responses[0].correct) == (1, True)


def test_a_refused_sample_does_not_vote_and_a_refused_problem_is_not_run(cli, problems):
    def reply(body):
        refused = right_answer(body) == 1 or (right_answer(body) == 2 and seed_of(body["seed"]) % 2)
        return (
            Reply("#### Final Answer : 1", 400, fields={"code": "content_filter"})
            if refused
            else f"#### {right_answer(body)}"
        )

    with FakeEndpoint(reply) as server:
        scores = evaluate(cli, server, "a")
    assert (scores["not_run"], scores["accuracy"], scores["pass_at_1"], scores["no_answer"]) == (1, 1, 1, 0)
    refusals = [r for r in pq.read_table("a/responses.parquet").to_pylist() if r["finish_reason"] == "refused"]
    assert {(r["problem_id"], r["extracted"]) for r in refusals} == {("p0", None), ("p1", None)}
    assert sum(r["problem_id"] == "p0" for r in refusals) == 4


def test_compare_pairs_models_and_refuses_different_problems(cli, problems):
    with FakeEndpoint(lambda body: f"#### {right_answer(body) if body['temperature'] else 1}") as server:
        evaluate(cli, server, "weak", "--temperature", 0)
        evaluate(cli, server, "strong")
        evaluate(cli, server, "few", "--limit", 5)
    board = json.loads(cli("compare", "weak", "strong", "--json").stdout)["sums"]
    assert list(board) == ["strong", "weak"]
    assert (board["strong"]["gain"]["gained"], board["strong"]["gain"]["lost"]) == (11, 0)
    assert "+91.7" in cli("compare", "weak", "strong").stdout
    refusal = cli("compare", "weak", "few")
    assert refusal.exit_code == 1
    assert "different problems" in refusal.output


def test_a_prompt_past_the_context_is_listed_as_not_run(cli, problems, tiny_folder, tmp_path):
    options = (Choice("A", "yes"), Choice("B", "no"))
    short = replace(problems[0], kind="choice", choices=options, answer="A")
    long = replace(short, id="long", question="word " * 3000, fingerprint="long")
    write_records(tmp_path / "problems.parquet", Problem, [short, long])
    both = ["--score-by", "generation", "--score-by", "likelihood"]
    assert cli("evaluate", tiny_folder, "problems.parquet", "--out", "a", "--max-tokens", 4, *both).exit_code == 0
    first, second = pq.read_table("a/scores.parquet").to_pylist()
    assert (first["cut_off"], len(first["likelihoods"])) == (1, 2)
    assert (second["correct"], second["acc"]) == (None, None)
    assert json.loads((tmp_path / "a/summary.json").read_text())["overall"]["not_run"] == 1


OWN_MODEL = """
import torch
from transformers import AutoTokenizer, GenerationMixin, PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import CausalLMOutput

class Reciter(PreTrainedModel, GenerationMixin):
    def __init__(self, script):
        super().__init__(PreTrainedConfig(vocab_size=49152, num_hidden_layers=1))
        self.script, self.unused = script, torch.nn.Parameter(torch.zeros(1))

    def prepare_inputs_for_generation(self, input_ids, attention_mask=None, **unused):
        return {"input_ids": input_ids}

    def forward(self, input_ids, **unused):
        logits = torch.zeros(*input_ids.shape, 49152)
        said = max(n for n in range(len(self.script)) if not n or input_ids[0, -n:].tolist() == self.script[:n])
        logits[..., self.script[said]] = 50
        return CausalLMOutput(logits=logits)

def load(folder, dtype):
    script = "<think>\\n#### 5\\n</think>\\n#### Final Answer : 1\\nMore chatter here"
    return Reciter(AutoTokenizer.from_pretrained(folder).encode(script)).to(dtype)
"""


def test_ask_streams_from_an_architecture_of_the_users_own(cli, tiny_folder, tmp_path):
    (tmp_path / "own.py").write_text(OWN_MODEL)
    result = cli("ask", "Which digit?", "--model", tiny_folder, "--code", tmp_path / "own.py", "--max-tokens", 7)
    assert result.stdout.startswith("<think>\n#### 5")


@pytest.mark.parametrize(("option", "ending"), [("--stop", "Final Answer : 1"), ("--no-stop", "")])
def test_a_local_sample_stops_after_its_answer_but_not_inside_a_think_block(cli, problems, tiny_folder, option, ending):
    Path("own.py").write_text(OWN_MODEL)
    options = ["--code", "own.py", "--limit", 1, "--votes", 1, "--max-tokens", 30, option]
    assert cli("evaluate", tiny_folder, "problems.parquet", "--out", "a", *options).exit_code == 0
    (response,) = pq.read_table("a/responses.parquet").to_pylist()
    assert response["text"].endswith(ending)
    assert (response["tokens"] < 30, "chatter" not in response["text"]) == (option == "--stop",) * 2


def test_ask_shows_an_endpoints_control_characters_as_text(cli):
    with FakeEndpoint(lambda body: "Red \x1b]0;title\x07 text") as server:
        result = cli("ask", "Anything?", "--model", f"{server.url}#served")
    assert result.stdout == "Red \ufffd]0;title\ufffd text\n"

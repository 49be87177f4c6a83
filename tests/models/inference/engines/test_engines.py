import json
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import torch

from stepsmith.errors import UserError
from stepsmith.models.inference.engines.model import EngineModel
from stepsmith.models.inference.local.model import LocalModel
from stepsmith.models.inference.sampling import Backlog, Request
from stepsmith.models.inference.serving import Services
from stepsmith.models.loading import load_model
from stepsmith.models.settings import ModelSettings
from stepsmith.models.tokenizer import load_renderer
from stepsmith.records import Message
from stepsmith.settings import checked
from stepsmith.training.settings import LoraSettings
from stepsmith.training.student import add_adapter
from tests.models.inference.engines import stand_in

STUDENT = "HuggingFaceTB/SmolLM2-135M-Instruct"


def asking(*questions, max_tokens=6):
    return [Request(str(at), (Message("user", q),), 0, at, 0, max_tokens) for at, q in enumerate(questions)]


def completions(sampler, requests):
    found = dict(sampler.sample(Backlog(requests).pull))
    return [found[request] for request in requests]


def save_adapter(base, folder, seed):
    settings = ModelSettings(model=str(base))
    torch.manual_seed(seed)
    adapted = add_adapter(load_model(settings, torch.float32), LoraSettings(rank=2), None)
    for name, weight in adapted.named_parameters():
        if "lora_B" in name:
            weight.data.normal_(0, 0.05)
    adapted.peft_config["default"].base_model_name_or_path = str(base)
    adapted.save_pretrained(folder)
    load_renderer(settings).tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def starts(tmp_path, monkeypatch):
    """How the stand-in for vLLM has been started so far."""
    program, notes = tmp_path / "vllm", tmp_path / "notes"
    program.write_text(f"#!{sys.executable}\n{Path(stand_in.__file__).read_text()}")
    program.chmod(0o755)
    notes.touch()
    monkeypatch.setenv("STEPSMITH_VLLM", str(program))
    monkeypatch.setenv("NOTES", str(notes))
    return lambda: [json.loads(line) for line in notes.read_text().splitlines()]


@pytest.fixture
def services(tmp_path):
    services = Services(tmp_path / "responses.sqlite", tmp_path / "ledger.sqlite", {}, "run")
    yield services
    services.unload()


def served(folder, *arguments):
    return ModelSettings(model=str(folder), engine="vllm", engine_args=arguments, batch_size=4)


def test_an_engine_is_sent_our_ids_and_its_samples_end_as_ours_do(tiny_folder, starts, services, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "ours")
    requests = asking(*"abcdefghi", max_tokens=500) + asking("short")
    *whole, cut = completions(services.sampler(served(tiny_folder)), requests)
    # The stand-in repeats the prompt, whose system message ends with the end token.
    assert {(done.text[-12:], done.finish_reason) for done in whole} == {("Hugging Face", "stop")}
    assert (cut.tokens, cut.finish_reason) == (6, "length")
    (start,) = starts()
    assert "PYTHONPATH" not in start["environment"]
    assert start["environment"]["VLLM_NO_USAGE_STATS"] == "1"


def test_one_server_runs_at_a_time_and_none_beside_likelihoods_or_afterwards(tiny_folder, starts, services):
    def running():
        return [psutil.pid_exists(start["pid"]) for start in starts()]

    first, second = served(tiny_folder), served(tiny_folder, "--max-num-seqs=2")
    completions(services.sampler(first), asking("a"))
    completions(services.sampler(second), asking("a"))
    assert running() == [False, True]
    assert services.local(second).score([([5, 6], [7])])[0].logprobs[0] < 0
    assert running() == [False, False]
    completions(services.sampler(second), asking("b"))
    services.unload()
    assert running() == [False, False, False]


def test_the_cache_knows_which_weights_were_served(tiny_folder, starts, services, tmp_path):
    counts = []
    for seed in (0, 0, 1):
        completions(services.sampler(served(save_adapter(tiny_folder, tmp_path / "student", seed))), asking("a"))
        counts.append(len(starts()))
        services.local(ModelSettings(model=str(tiny_folder)))
    assert counts == [1, 1, 2]
    assert "model.safetensors" in starts()[0]["files"]
    assert EngineModel(served(tiny_folder)).identity != LocalModel(ModelSettings(model=str(tiny_folder))).identity


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("starting", r"vllm ended with status 1 as it started.*\n  No such architecture"),
        ("answering", r"vllm stopped answering.*\n(.*\n)*  CUDA out of memory"),
        ("refusing", "vllm refused a sample.*too long"),
    ],
)
def test_a_failing_engine_is_quoted_and_stopped(tiny_folder, starts, services, fault, message):
    with pytest.raises(UserError, match=message):
        completions(services.sampler(served(tiny_folder, f"--fail={fault}")), asking("a", "b"))
    assert not psutil.pid_exists(starts()[0]["pid"])


def test_a_missing_engine_says_how_to_install_it(tiny_folder, services, monkeypatch):
    monkeypatch.setenv("STEPSMITH_VLLM", "nowhere/vllm")
    with pytest.raises(UserError, match=r"no vllm at nowhere/vllm.*uv tool install vllm"):
        completions(services.sampler(served(tiny_folder)), asking("a"))


@pytest.mark.parametrize("given", [{"engine": "vllm", "endpoint": "mine"}, {"engine_args": ["--eager"]}])
def test_settings_that_contradict_each_other_are_refused(given):
    with pytest.raises(UserError, match="engine"):
        checked(ModelSettings, {"model": "m"} | given, "params.yaml")


def test_a_model_without_an_engine_keeps_its_name_in_the_ledger():
    assert not {"engine", "engine_args"} & set(ModelSettings(model="m").model_dump())


@pytest.mark.slow
@pytest.mark.skipif(
    not ("LLAMA_CPP_DIR" in os.environ and shutil.which(os.environ.get("STEPSMITH_LLAMA_SERVER") or "llama-server")),
    reason="needs llama-server, and its source in LLAMA_CPP_DIR",
)
def test_llama_cpp_serves_an_adapter_as_our_sampler_does(tmp_path, services, monkeypatch):
    base = ModelSettings(model=STUDENT, precision="fp32")
    ours = base.model_copy(update={"model": str(save_adapter(STUDENT, tmp_path / "student", 0))})
    monkeypatch.setattr("stepsmith.models.inference.engines.model._LEAST_ROOM", 256)
    # The last needs more room than the first server has.
    questions = "What is the capital of France?", "Écris « bonjour » en japonais.", "Count on: " + "1 2 " * 60
    requests = asking(*questions, max_tokens=12)
    expected = completions(LocalModel(ours), requests)
    assert [done.text for done in expected[:2]] != [done.text for done in completions(LocalModel(base), requests[:2])]

    engine = services.local(ours.model_copy(update={"engine": "llama.cpp", "batch_size": 2}))
    assert completions(engine, requests) == expected
    sampled = [replace(requests[1], sample=at, seed=at % 2, temperature=1.0) for at in range(3)]
    first, second, again = (completions(engine, [request])[0].text for request in sampled)
    assert first == again != second
    services.unload()
    assert not [child for child in psutil.Process().children(recursive=True) if "llama" in child.name()]

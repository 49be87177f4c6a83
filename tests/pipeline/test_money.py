"""A request is paid for once."""

import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest

from bench._fake_endpoint import FakeEndpoint
from stepsmith.errors import UserError
from stepsmith.models.inference.archives import read_archive, write_archive
from stepsmith.models.inference.cache import ResponseCache, request_key
from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.models.inference.sampling import Backlog, Completion, Message, Request, Stop
from stepsmith.models.inference.serving import Services
from stepsmith.models.settings import ModelSettings
from stepsmith.pipeline.inputs import Runtime
from stepsmith.workspace import Workspace
from tests.pipeline.conftest import edit_params, run_stages

TEACHING = ("resolve", "generate", "teach")
TEACHER = {"model": "served", "endpoint": "lab", "min_yield": 0}
WORDS = ["ant", "bee", "cat", "dog", "eel", "fox"]


def write_rows(typo="", more=""):
    rows = [f"How many legs has the {word}?,{n},Count{typo} them one by one." for n, word in enumerate(WORDS)]
    Path("mine.csv").write_text("\n".join(["question,answer,solution", *rows, more]))


@pytest.fixture
def server(tmp_path, monkeypatch, tiny_folder):
    """The current folder is a repository whose teacher has been paid for six problems."""
    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "init", "--quiet"], check=True)
    write_rows()
    with FakeEndpoint(lambda body: "One, two.\n#### Final Answer : 2\nAnything else?") as server:
        edit_params(
            tmp_path,
            tasks={"mine": {"path": {"train": "mine.csv"}, "train": "all"}, "probe-arith": {"test": 2}},
            student={"model": str(tiny_folder)},
            endpoints={"lab": {"url": server.url, "completion_price": 1000}},
            teachers={"t": TEACHER},
        )
        run_stages(*TEACHING)
        assert len(server.log) == 6
        yield server


def rename_teacher():
    Path("params.yaml").write_text(re.sub(r"(?m)^  t:", "  u:", Path("params.yaml").read_text()))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda: write_rows(typo="s"), "teachers.t: the worked examples, in 6"),
        (lambda: edit_params(Path(), seed=1), "`seed`, or the teacher's name, in 6"),
        (rename_teacher, "teachers.u: `seed`, or the teacher's name"),
        (lambda: edit_params(Path(), teachers={"t": TEACHER | {"max_tokens": 600}}), "max_tokens (from 512 to 600)"),
        (lambda: edit_params(Path(), teachers={"t": TEACHER | {"persona": "a vet"}}), "persona or style, in 6"),
    ],
)
def test_a_run_that_would_buy_again_stops_first_and_says_why_at_what_cost_and_how_to_accept(server, change, named):
    change()
    with pytest.raises(UserError, match=r"(?s)answered 6 of.*tokens, or 0\.054 \(at most 3") as stop:
        run_stages(*TEACHING)
    assert named in str(stop.value)
    assert len(server.log) == 6
    code = re.search(r"`buy_again: (\S+)`", str(stop.value))[1]
    edit_params(Path(), endpoints={"lab": {"url": server.url, "buy_again": code}})
    run_stages(*TEACHING)
    assert len(server.log) == 12
    edit_params(Path(), seed=2)
    with pytest.raises(UserError, match="bought again"):
        run_stages(*TEACHING)


def test_another_teacher_more_samples_or_an_odd_gold_buy_only_what_is_new(server):
    edit_params(Path(), teachers={"t": TEACHER | {"samples": 2}, "vet": TEACHER | {"persona": "a vet"}})
    run_stages(*TEACHING)
    assert len(server.log) == 6 * 3
    write_rows(more="How many legs has the idea?,n/a,It has none to count.")
    run_stages(*TEACHING)
    assert len(server.log) == 7 * 3


def test_how_an_answer_is_read_is_not_in_the_key_and_replies_stored_when_it_was_are_found(tmp_path):
    def asked(question, kind):
        return Request("p", (Message("user", question),), 0, 0, 0.5, 99, stop=kind and Stop(kind))

    with FakeEndpoint(lambda body: "#### Final Answer : 4\nQuestion: and then") as server:
        services = Services(tmp_path / "cache", tmp_path / "spend", {"lab": EndpointSettings(url=server.url)}, "run")
        sampler = services.sampler(ModelSettings(model="served", endpoint="lab"))
        earlier = Completion("#### Final Answer : 5", "stop", 1, 1, 0.5)
        services.cache.put(request_key(sampler.identity, asked("old", "text")), asdict(earlier))
        requests = [asked("new", "number"), asked("new", "text"), asked("new", None), asked("old", "number")]
        texts = [done.text for request in requests for _, done in sampler.sample(Backlog([request]).pull)]
    assert texts == [*["#### Final Answer : 4"] * 2, "#### Final Answer : 4\nQuestion: and then", earlier.text]
    assert len(server.log) == 1


def test_cleaning_up_loses_neither_responses_nor_the_ledger(server):
    subprocess.run(["git", "add", "params.yaml", "mine.csv"], check=True)
    subprocess.run(["git", "clean", "-fdxq"], check=True)
    run_stages(*TEACHING)
    assert len(server.log) == 6
    capped = {"url": server.url, "completion_price": 1000, "total_cap": {"money": 0.55}}
    edit_params(Path(), teachers={"t": TEACHER | {"samples": 2}}, endpoints={"lab": capped})
    with pytest.raises(UserError, match=r"0\.054 is charged"):
        run_stages(*TEACHING)


def test_stores_in_the_cache_folder_move_whole_even_onto_newer_ones(server):
    workspace = Workspace()
    store = workspace.store
    for round_, keep in enumerate((shutil.move, shutil.copy), 1):
        Path(".cache").mkdir(exist_ok=True)
        for name in ("responses.sqlite", "spend.sqlite"):
            with closing(sqlite3.connect(store / name)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            shutil.copy(store / name, ".cache") if keep is shutil.copy else moved(store, name)
        with closing(ResponseCache(Path(".cache/responses.sqlite"))) as cache:
            cache.put(f"added {round_}", "kept")
        with closing(ResponseCache(workspace.responses)) as cache, closing(sqlite3.connect(workspace.ledger)) as ledger:
            assert (cache.get(f"added {round_}"), len(cache.keys())) == ("kept", 6 + 1 + round_)
            assert ledger.execute("SELECT total(money) FROM spend").fetchone() == (0.054e9 * round_,)
        assert not list(Path(".cache").glob("*.sqlite"))


def moved(store, name):
    shutil.copy(store / name, ".cache")
    for file in store.glob(f"{name}*"):
        file.unlink()


def test_only_what_is_asked_of_endpoints_restarts_the_runs_cap(server):
    def run_after(**sections):
        edit_params(Path(), **sections)
        run_stages("resolve")
        return Runtime.read(Workspace()).run

    first = run_after()
    assert run_after(train={"learning_rate": 0.1}, clean={"min_characters": 3}, evaluate={"votes": 1}) == first
    assert run_after(teachers={"t": TEACHER | {"samples": 2}}) != first


def test_without_training_no_teacher_is_paid_unless_traces_are_asked_for(server, capsys):
    edit_params(Path(), train={"enabled": False}, teachers={"t": TEACHER | {"samples": 2}})
    run_stages(*TEACHING)
    assert (len(server.log), "collect_traces" in capsys.readouterr().err) == (6, True)
    edit_params(Path(), train={"collect_traces": True})
    run_stages(*TEACHING)
    assert len(server.log) == 12


class Served:
    """A server whose weights, and what it says of them, can be swapped."""

    def __init__(self, cli, server):
        self.cli, self.server, self.runs = cli, server, 0

    def score(self, *options):
        self.runs += 1
        options = ["--endpoint", self.server.url, "--temperature", 0, "--out", f"out{self.runs}", *options]
        result = self.cli("evaluate", "served", "mine.csv", *options)
        assert result.exit_code == 0, result.output
        return len(self.server.log) - 6


def test_an_evaluation_is_reused_only_if_the_weights_are_known_to_be_the_same_or_the_user_says_so(server, cli):
    served = Served(cli, server)
    assert [served.score(), served.score(), served.score("--reuse")] == [6, 12, 12]
    assert [served.score("--revision", name) for name in ("a", "b", "a")] == [18, 24, 24]
    for weights, requests in (("one", 30), ("one", 30), ("two", 36)):
        server.listed = {"digest": weights}
        assert served.score() == requests


def test_a_paid_reference_is_neither_reused_nor_bought_again_unasked_but_is_resumed(server):
    def lab(**settings):
        edit_params(Path(), endpoints={"lab": {"url": server.url, "completion_price": 1000, **settings}})
        run_stages("resolve", "evaluate_references")

    remote = {"model": "served", "endpoint": "lab", "temperature": 0}
    edit_params(
        Path(), train={"enabled": False}, evaluate={"base": False, "baseline": "r", "references": {"r": remote}}
    )
    with pytest.raises(UserError, match="total_cap"):
        lab(total_cap={"money": 0.054 + 0.515}, concurrency=1)
    assert len(server.log) == 6 + 1
    lab()
    assert len(server.log) == 6 + 2
    with pytest.raises(UserError, match=r"does not say whether the weights.*`reuse: true` under endpoints\.lab"):
        lab()
    lab(reuse=True)
    assert len(server.log) == 6 + 2
    lab(reuse=False)
    assert len(server.log) == 6 + 4
    edit_params(Path(), evaluate={"max_tokens": 600})
    with pytest.raises(UserError, match=r"evaluate\.references\.r: max_tokens \(from 512 to 600\)"):
        lab(reuse=True)
    assert json.loads(Path("evaluations/references/r/summary.json").read_text())["settings"]["max_tokens"] == 512


def test_a_colleagues_responses_for_other_weights_are_not_taken(server, cli, tmp_path):
    served = Served(cli, server)
    assert served.score("--revision", "theirs") == 6
    with closing(ResponseCache(Workspace().responses)) as cache:
        write_archive(tmp_path / "archive", cache, cache.keys())
    shutil.rmtree(Workspace().store)
    with closing(ResponseCache(Workspace().responses)) as cache:
        cache.merge("theirs", read_archive(tmp_path / "archive"))
    assert [served.score("--revision", name) for name in ("mine", "theirs")] == [12, 12]

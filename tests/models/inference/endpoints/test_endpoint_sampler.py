import json
import logging
import socket
import subprocess
import sys
import threading
import time
import traceback
from email.utils import formatdate
from itertools import pairwise

import pytest

from bench._fake_endpoint import FakeEndpoint, Reply
from stepsmith.errors import UserError
from stepsmith.models.inference.endpoints import connection, protocol
from stepsmith.models.inference.endpoints.ledger import Ledger, Spend
from stepsmith.models.inference.endpoints.sampler import EndpointSampler
from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.models.inference.sampling import Backlog, Message, Request, Stop, most_prompt_tokens

KEY = "sk-test-0123456789abcdef"
ANSWER = "It is 4"
USED = 3 + 3


def request(n=0, temperature=0.7, **more):
    return Request(f"p{n}", (Message("user", f"Question number {n}"),), 0, n, temperature, 100, **more)


WORST = most_prompt_tokens(request().messages) + 100


def in_turn(*replies):
    """Gives `replies` one after another, and then ANSWER."""
    remaining = iter(replies)
    return lambda body: next(remaining, ANSWER)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.002)


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "ledger.sqlite", "run")


@pytest.fixture
def sampler(ledger):
    return lambda url, **more: EndpointSampler("tiny", "lab", EndpointSettings(url=url, **more), ledger)


def draw(sampler, requests, into=None):
    completions = [] if into is None else into
    for _, completion in sampler.sample(Backlog(requests).pull):
        completions.append(completion)
    return completions


def test_each_request_gets_its_own_reply_within_the_concurrency(sampler, ledger):
    with FakeEndpoint(lambda body: f"seed is {body['seed']}", latency=0.05) as server:
        endpoint = sampler(server.url, concurrency=4, prompt_price=1e6, completion_price=2e6)
        results = dict(endpoint.sample(Backlog(map(request, range(12))).pull))
    assert {sent.seed: done.text for sent, done in results.items()} == {n: f"seed is {n}" for n in range(12)}
    assert server.most_at_once == 4
    assert not any("n" in logged.body for logged in server.log)
    done = results[request()]
    assert (done.version, done.temperature, done.prompt_tokens, done.tokens) == (
        "tiny-0001 fp_fake",
        0.7,
        3,
        3,
    )
    assert ledger.spent("lab") == Spend(12 * USED, 12 * 9.0)


def test_follow_ups_are_pulled_after_the_backlog_ran_dry(sampler):
    backlog, seen = Backlog([request(0)]), []
    with FakeEndpoint(in_turn()) as server:
        for sent, _ in sampler(server.url).sample(backlog.pull):
            seen.append(sent.seed)
            backlog.add([request(sent.seed + 1)] if sent.seed < 2 else [])
    assert seen == [0, 1, 2]


def test_identity_is_free_of_the_address(sampler):
    assert sampler("http://127.0.0.1:1/v1").identity == sampler("http://localhost:2/v1", retries=1).identity


@pytest.mark.parametrize(
    ("fault", "charged"),
    [
        (Reply("slow down", status=429), 0),
        (Reply("loading", status=503), 0),
        (Reply("oops", status=500), WORST),
        (Reply(raw="<html>Bad gateway</html>", status=502), WORST),
        (Reply(ANSWER, delay=30), WORST),
        (Reply(ANSWER, cut=True), WORST),
        (Reply(raw='{"choices": [{"mess'), WORST),
        (Reply(raw="<html></html>"), WORST),
        (Reply(raw="[]"), WORST),
        (Reply(raw='{"error": {"message": "upstream failed"}}'), WORST),
        (Reply(raw='{"choices": []}'), WORST),
        (Reply(raw='{"choices": [{"message": {"content": 7}}]}'), WORST),
        (Reply("It", finish_reason="abort"), 4),
        (Reply(None), 3),
        (Reply(" \n"), 3),
    ],
)
def test_a_fault_is_retried_and_charged_unless_known_to_be_free(sampler, ledger, fault, charged):
    with FakeEndpoint(in_turn(fault)) as server:
        completions = draw(sampler(server.url, timeout=0.5 if fault.delay else 20), [request()])
    assert [completion.text for completion in completions] == [ANSWER]
    assert len(server.log) == 2
    assert ledger.spent("lab").tokens == charged + USED


def test_retry_after_holds_back_every_request(sampler):
    limited = Reply("slow down", status=429, headers={"Retry-After": "0.6"})
    with FakeEndpoint(in_turn(limited, Reply(ANSWER, delay=0.3))) as server:
        assert len(draw(sampler(server.url, concurrency=2), map(request, range(4)))) == 4
    assert min(logged.time for logged in server.log[2:]) - server.log[0].time >= 0.6


def test_a_rate_limit_uses_up_no_retries_while_other_requests_get_through(sampler, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.1)
    limited = in_turn(*[Reply("slow down", status=429)] * 4)
    with FakeEndpoint(lambda body: ANSWER if body["seed"] else limited(body)) as server:
        backlog = Backlog([request(0), request(1)])
        for sent, _ in sampler(server.url, retries=2).sample(backlog.pull):
            if sent.seed == 0:
                break
            backlog.add([sent])
    assert sum(logged.body["seed"] == 0 for logged in server.log) == 5


def test_retry_after_is_read_in_each_form():
    assert protocol.retry_after({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert 90 < protocol.retry_after({"retry-after": formatdate(time.time() + 100, usegmt=True)}) <= 100
    assert protocol.retry_after({"retry-after": "soon"}) == protocol.retry_after({}) == 0


def test_the_rate_limit_covers_retries_too(sampler):
    with FakeEndpoint(in_turn(*[Reply(status=500)] * 3)) as server:
        start = time.monotonic()
        draw(sampler(server.url, requests_per_minute=600), map(request, range(3)))
    assert len(server.log) == 6
    assert all(logged.time - start >= 0.1 * n for n, logged in enumerate(server.log))


def test_waits_grow_between_attempts(sampler, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.04)
    with FakeEndpoint(in_turn(*[Reply(status=500)] * 3)) as server:
        draw(sampler(server.url), [request()])
    gaps = [later.time - earlier.time for earlier, later in pairwise(server.log)]
    assert [gap >= least for gap, least in zip(gaps, (0.04, 0.08, 0.16), strict=True)] == [True] * 3


def test_a_request_that_fails_for_good_is_raised_after_those_in_flight_are_yielded(sampler):
    kept = []
    with FakeEndpoint(lambda body: Reply(ANSWER, delay=1) if body["seed"] else Reply("oops", 500)) as server:
        endpoint = sampler(server.url, concurrency=3, retries=2)
        with pytest.raises(UserError, match=r"endpoints.lab .* p0 after 3 attempts: HTTP 500: oops"):
            draw(endpoint, map(request, range(50)), kept)
    assert len(kept) == 2
    assert len(server.log) == 5


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply("'max_tokens' or 'max_completion_tokens' is too large", 400), "too large"),
        (Reply("no credit", 429, fields={"code": "insufficient_quota"}), "no credit"),
        (Reply("not for you", 403), "not for you"),
        (Reply("daily limit", 429, headers={"Retry-After": "7200"}), "120 minutes"),
        (Reply("moved", 307, headers={"Location": "/v1/chat/completions"}), "307"),
    ],
)
def test_what_waiting_cannot_cure_fails_at_once(sampler, ledger, reply, message):
    with FakeEndpoint(lambda body: reply) as server, pytest.raises(UserError, match=message):
        draw(sampler(server.url), [request()])
    assert len(server.log) == 1
    assert ledger.spent("lab").tokens == 0


def test_an_address_without_its_version_gets_a_hint(sampler):
    with FakeEndpoint(in_turn()) as server, pytest.raises(UserError, match="addresses end in /v1"):
        draw(sampler(server.url.removesuffix("/v1")), [request()])


def test_a_wrong_model_fails_at_once_and_names_those_served(sampler):
    with FakeEndpoint(in_turn(), model="large") as server, pytest.raises(UserError, match=r"'tiny'.*large"):
        draw(sampler(server.url, concurrency=2), map(request, range(50)))
    assert len(server.log) <= 2


def test_an_address_where_nothing_listens_costs_nothing(sampler, ledger):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="3 attempts: cannot connect"):
            draw(sampler(f"http://127.0.0.1:{unused.getsockname()[1]}/v1"), [request()])
    assert ledger.spent("lab").tokens == 0


@pytest.mark.parametrize("accepted", ["another key", KEY])
def test_the_key_reaches_no_message_log_or_file(sampler, monkeypatch, caplog, tmp_path, accepted):
    monkeypatch.setenv("LAB_KEY", f"{KEY}\n")
    caplog.set_level(logging.DEBUG)
    kept = []
    with (
        FakeEndpoint(in_turn(f"You sent {KEY}", Reply(f"bad header {KEY}", 400)), key=accepted) as server,
        pytest.raises(UserError, match="bad header" if accepted == KEY else r"\$LAB_KEY was refused") as raised,
    ):
        draw(sampler(server.url, key_env="LAB_KEY", concurrency=1), map(request, range(9)), kept)
    assert len(server.log) == (2 if accepted == KEY else 1)
    assert KEY not in f"{kept} {caplog.text} {traceback.format_exception(raised.value)}"
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.iterdir())


@pytest.mark.parametrize("key_env", [None, "LAB_KEY"])
def test_another_accounts_variables_are_not_sent(sampler, monkeypatch, key_env):
    monkeypatch.setenv("LAB_KEY", "lab")
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"api-key: {KEY}\nauthorization: Bearer {KEY}")
    with FakeEndpoint(in_turn()) as server:
        draw(sampler(server.url, key_env=key_env), [request()])
    assert KEY not in " ".join(server.log[0].headers.values())
    assert server.log[0].headers.get("Authorization") == (key_env and "Bearer lab")


def test_a_missing_key_matters_only_when_something_is_asked(sampler, monkeypatch):
    monkeypatch.delenv("LAB_KEY", raising=False)
    with FakeEndpoint(in_turn()) as server:
        assert draw(sampler(server.url, key_env="LAB_KEY"), []) == []
        with pytest.raises(UserError, match=r"LAB_KEY, which is not set"):
            draw(sampler(server.url, key_env="LAB_KEY"), [request()])


def test_refused_parameters_are_learnt_once_and_the_temperature_is_null(sampler):
    def reasoning_model(body):
        if "max_tokens" in body:
            return Reply("'max_tokens' is not supported with this model. Use 'max_completion_tokens'.", 400)
        refused = [name for name in ("temperature", "top_p", "seed") if name in body]
        return Reply(f"Unsupported parameter: '{refused[0]}'", 400) if refused else ANSWER

    with FakeEndpoint(reasoning_model) as server:
        completions = draw(sampler(server.url, concurrency=1, retries=0), map(request, range(3)))
    assert [completion.temperature for completion in completions] == [None] * 3
    assert len(server.log) == 3 + 3
    assert server.log[-1].body["max_completion_tokens"] == 100


def test_a_temperature_out_of_range_does_not_silence_the_others(sampler):
    too_hot = Reply("temperature must be between 0 and 1", 400)
    with FakeEndpoint(lambda body: too_hot if body.get("temperature", 0) > 1 else ANSWER) as server:
        completions = draw(sampler(server.url, concurrency=1), [request(0, 1.2), request(1, 0.0)])
    assert [completion.temperature for completion in completions] == [None, 0.0]


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": "2 + 2"},
        {"reasoning": "2 + 2"},
        {
            "content": [
                {"type": "thinking", "thinking": [{"text": "2 + 2"}]},
                {"type": "text", "text": ANSWER},
            ]
        },
    ],
)
def test_separate_reasoning_stays_separate(sampler, fields):
    with FakeEndpoint(in_turn(Reply(ANSWER, fields=fields))) as server:
        (completion,) = draw(sampler(server.url), [request()])
    assert (completion.text, completion.reasoning) == (ANSWER, "2 + 2")


def test_an_empty_reply_is_kept_only_when_it_is_the_models_own(sampler):
    with FakeEndpoint(lambda body: Reply(None, finish_reason="length")) as server:
        assert draw(sampler(server.url), [request()])[0].finish_reason == "length"
        assert len(server.log) == 1
    billed = {
        "choices": [{"message": {"content": ""}}],
        "usage": {"prompt_tokens": 3, "completion_tokens": 1},
    }
    with FakeEndpoint(lambda body: Reply(raw=json.dumps(billed))) as server:
        assert draw(sampler(server.url), [request()])[0].text == ""
        assert len(server.log) == 3
    with FakeEndpoint(lambda body: "") as server, pytest.raises(UserError, match="empty"):
        draw(sampler(server.url), [request()])


def test_a_reply_without_usage_is_kept_and_charged_its_worst_case(sampler, ledger):
    with FakeEndpoint(in_turn(Reply(raw='{"choices": [{"message": {"content": "4 \\ud83d"}}]}'))) as server:
        assert draw(sampler(server.url), [request()])[0].text == "4 ?"
    assert ledger.spent("lab").tokens == WORST


def test_a_stream_is_cut_after_the_answer_only_when_asked(sampler):
    text = "#### Final Answer : 4\nQuestion: and then"
    with FakeEndpoint(lambda body: Reply(text, finish_reason="length")) as server:
        whole, cut = ("".join(sampler(server.url).stream(request(stop=stop))) for stop in (None, Stop("number")))
    assert (whole, cut) == (text, "#### Final Answer : 4")


@pytest.mark.parametrize("cap", [{"run_cap": {"tokens": WORST + 60}}, {"total_cap": {"money": WORST + 60}}])
def test_a_cap_is_used_up_but_never_passed_and_survives_a_restart(sampler, ledger, cap):
    kept = []
    with FakeEndpoint(in_turn()) as server:
        for _ in range(2):
            endpoint = sampler(server.url, prompt_price=1e6, completion_price=1e6, **cap)
            with pytest.raises(UserError, match=f"endpoints.lab.{next(iter(cap))}"):
                draw(endpoint, [request()] * 50, kept)
    assert len(kept) == len(server.log) == 60 // USED + 1
    assert server.most_at_once == 1
    assert ledger.spent("lab").tokens == len(kept) * USED


def test_leaving_early_abandons_what_is_in_flight(sampler, ledger):
    with FakeEndpoint(lambda body: Reply(ANSWER, delay=600 if body["seed"] else 0.2)) as server:
        threads = set(threading.enumerate())
        completions = sampler(server.url, concurrency=3).sample(Backlog(map(request, range(9))).pull)
        next(completions)
        completions.close()
        assert not [thread for thread in set(threading.enumerate()) - threads if "portal" in thread.name]
    assert ledger.spent("lab").tokens == USED + 2 * WORST


def test_a_stream_shows_reasoning_then_text_and_is_paid_for(sampler, ledger):
    with FakeEndpoint(in_turn(Reply(status=429), Reply(ANSWER, fields={"reasoning": "2 + 2"}))) as server:
        pieces = list(sampler(server.url).stream(request()))
    assert "".join(pieces) == f"<think>\n2 + 2\n</think>\n\n{ANSWER}"
    assert len(pieces) > 3
    assert ledger.spent("lab").tokens == USED


def test_a_stream_that_breaks_is_not_started_again(sampler):
    with (
        FakeEndpoint(in_turn(Reply("word " * 20, cut=True))) as server,
        pytest.raises(UserError, match="broke"),
    ):
        list(sampler(server.url).stream(request()))
    assert len(server.log) == 1


KILLED = """
import sys
from pathlib import Path
from stepsmith.models.inference.endpoints.ledger import Ledger
from stepsmith.models.inference.endpoints.sampler import EndpointSampler
from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.models.inference.sampling import Backlog, Message, Request

requests = (Request("p", (Message("user", "Question number 0"),), 0, n, 0.7, 100) for n in range(99))
settings = EndpointSettings(url=sys.argv[1], concurrency=4)
sampler = EndpointSampler("tiny", "lab", settings, Ledger(Path(sys.argv[2]), "run"))
for request, _ in sampler.sample(Backlog(requests).pull):
    print(request.seed, flush=True)
"""


def test_a_killed_process_has_yielded_all_but_those_in_flight_and_they_stay_charged(ledger, tmp_path):
    with FakeEndpoint(lambda body: Reply(ANSWER, delay=600 * (body["seed"] >= 10))) as server:
        command = [sys.executable, "-c", KILLED, server.url, tmp_path / "ledger.sqlite"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            while len(server.log) < 14 and process.poll() is None:
                time.sleep(0.02)
            process.kill()
            assert sorted(map(int, process.stdout)) == list(range(10))
    assert ledger.spent("lab").tokens == 10 * USED + 4 * WORST

"""What real providers send and refuse."""

import json

import pytest
from pydantic import ValidationError

from bench._fake_endpoint import FakeEndpoint, Reply
from stepsmith.errors import UserError
from stepsmith.models.inference.endpoints import connection
from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.models.inference.sampling import Backlog
from stepsmith.models.inference.serving import Services
from stepsmith.models.settings import ModelSettings
from tests.models.inference.endpoints.test_endpoint_sampler import ANSWER, in_turn, request

TOO_LONG = "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens."


@pytest.fixture
def ask(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.002)

    def ask(server, requests, extra_body=None, **endpoint):
        endpoints = {"lab": EndpointSettings(url=server.url, concurrency=1, **endpoint)}
        services = Services(tmp_path / "responses.sqlite", tmp_path / "spend.sqlite", endpoints, "run")
        sampler = services.sampler(ModelSettings(model="tiny", endpoint="lab", extra_body=extra_body or {}))
        done = {asked.problem_id: completion for asked, completion in sampler.sample(Backlog(requests).pull)}
        return [done[name] for name in sorted(done)]

    return ask


def test_extra_body_is_sent_and_is_part_of_the_key(ask):
    with FakeEndpoint(in_turn()) as server:
        for effort in ("low", "high", "low"):
            ask(server, [request()], {"reasoning_effort": effort})
        ask(server, [request()])
    assert [logged.body.get("reasoning_effort") for logged in server.log] == ["low", "high", None]


def test_extra_body_cannot_replace_what_the_ledger_and_the_cache_count_on():
    with pytest.raises(ValidationError, match="sends `max_tokens` itself"):
        ModelSettings(model="m", endpoint="lab", extra_body={"max_tokens": 10**6})
    with pytest.raises(ValidationError, match="applies to an endpoint"):
        ModelSettings(model="m", extra_body={"reasoning_effort": "low"})


@pytest.mark.parametrize(("top_p", "requests"), [(1.0, 1), (0.9, 2)])
def test_a_server_that_takes_only_one_of_temperature_and_top_p_keeps_the_temperature(ask, top_p, requests):
    both = Reply("`temperature` and `top_p` cannot both be specified for this model.", 400)
    with FakeEndpoint(lambda body: both if {"top_p", "temperature"} <= set(body) else ANSWER) as server:
        (done,) = ask(server, [request(top_p=top_p)])
    assert (done.temperature, len(server.log)) == (0.7, requests)


@pytest.mark.parametrize(
    "refusal",
    [
        Reply(TOO_LONG, 400),
        Reply("Content Exists Risk", 400),
        Reply("The prompt was refused", 400, fields={"code": "content_filter"}),
        Reply("Your input was flagged", 403),
        Reply("Payload too large", 413),
        Reply("We cannot process this", 400),
        Reply(raw=json.dumps({"error": {"code": 400, "message": TOO_LONG}})),
    ],
)
def test_one_refused_row_stops_neither_the_run_nor_a_rerun(ask, refusal):
    with FakeEndpoint(lambda body: ANSWER if body["seed"] else refusal) as server:
        for _ in range(2):
            refused, *others = ask(server, map(request, range(3)))
            assert (refused.finish_reason, (refusal.text or TOO_LONG) in refused.text) == ("refused", True)
            assert [done.text for done in others] == [ANSWER] * 2
    assert len(server.log) == 3 + 1


@pytest.mark.parametrize(
    ("refusal", "sent"),
    [(TOO_LONG, 3), ("Your credit balance is too low", 1), ("Unrecognized argument: reasoning_effort", 1)],
)
def test_a_refusal_that_is_not_one_rows_stops_the_run(ask, refusal, sent):
    with FakeEndpoint(lambda body: Reply(refusal, 400)) as server, pytest.raises(UserError, match=refusal):
        ask(server, map(request, range(3)), {"reasoning_effort": "low"})
    assert len(server.log) == sent


@pytest.mark.parametrize(
    "setback",
    [
        Reply("Half a rep", finish_reason="insufficient_system_resource"),
        Reply("Half a rep", finish_reason="aborted"),
        Reply(raw=json.dumps({"error": {"code": 429, "message": "Rate-limited upstream"}})),
        Reply(raw=json.dumps({"error": "Overloaded"})),
        Reply(raw=json.dumps({"choices": [{"message": {"content": "Half"}, "error": {"code": 502, "message": "x"}}]})),
    ],
)
def test_a_servers_own_trouble_is_retried_and_never_cached(ask, setback):
    with FakeEndpoint(in_turn(setback)) as server:
        assert [ask(server, [request()])[0].text for _ in range(2)] == [ANSWER] * 2
    assert len(server.log) == 2


@pytest.mark.parametrize("status", [200, 402])
def test_the_provider_behind_a_router_is_quoted(ask, status):
    raw = json.dumps({"error": {"message": "The account is empty"}})
    body = json.dumps({"error": {"code": 402, "message": "Provider returned error", "metadata": {"raw": raw}}})
    with FakeEndpoint(lambda _: Reply(raw=body, status=status)) as server:
        with pytest.raises(UserError, match="HTTP 402: Provider returned error: The account is empty"):
            ask(server, [request()])
        assert len(server.log) == 1


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"prompt_tokens": 3, "completion_tokens": None, "total_tokens": 8, "completion_tokens_details": None}, (5, 0)),
        ({"prompt_tokens": None, "completion_tokens": None, "total_tokens": None}, (0, 0)),
        ({"prompt_tokens": 3, "completion_tokens": 9, "completion_tokens_details": {"reasoning_tokens": None}}, (9, 0)),
        ({"prompt_tokens": 3, "completion_tokens": 9, "completion_tokens_details": {"reasoning_tokens": 7}}, (9, 7)),
    ],
)
def test_null_counts_and_billed_reasoning_are_understood(ask, usage, counts):
    body = json.dumps({"choices": [{"message": {"content": ANSWER}}], "usage": usage})
    with FakeEndpoint(lambda _: Reply(raw=body)) as server:
        (done,) = ask(server, [request()])
    assert ((done.tokens, done.reasoning_tokens), len(server.log)) == (counts, 1)

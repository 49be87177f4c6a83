from dataclasses import replace

import pytest

from bench._fake_endpoint import FakeEndpoint
from stepsmith.answers.grading import grade_problem
from stepsmith.errors import UserError
from stepsmith.importing.plugins import load_grader
from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.models.inference.serving import Services
from stepsmith.records import Problem
from stepsmith.teaching.prompts import messages_for
from stepsmith.teaching.settings import ModelTeacher, WrittenTeacher
from stepsmith.teaching.teach import Screen, teach

SCREEN = Screen(
    lambda trace, problem: None if grade_problem(trace.whole, problem).correct else "wrong_answer",
    lambda trace, others: False,
)


def sums(numbers):
    return [
        Problem(f"p{n}", "sums", "train", 1, f"Add one to {n}", str(n + 1), "number", f"f{n}", references=("So.",))
        for n in numbers
    ]


def asked_number(body):
    return int(body["messages"][-1]["content"].split()[-1])


def right_for_even_numbers(body):
    return f"#### Final Answer : {asked_number(body) + 1 if asked_number(body) % 2 == 0 else 0}"


@pytest.fixture
def run(tmp_path):
    def run(server, problems, **teachers):
        endpoints = {"fake": EndpointSettings(url=server.url)}
        services = Services(tmp_path / "responses.sqlite", tmp_path / "spend.sqlite", endpoints, "run")
        return teach(teachers, problems, sums([1000, 1001, 1002]), 0, SCREEN, services)

    return run


def remote(**settings):
    return ModelTeacher(model="served", endpoint="fake", **settings)


def test_more_samples_or_problems_ask_only_for_what_is_new(run):
    with FakeEndpoint(right_for_even_numbers) as server:
        first = run(server, sums(range(10)), t=remote(samples=4))
        assert [(t.problem_id, t.sample) for t in first] == [(f"p{n}", s) for n in range(10) for s in range(4)]
        later = run(server, sums(range(11, -1, -1)), t=remote(samples=6))
    assert len(server.log) == len(later) == 12 * 6
    assert set(first) < set(later)
    temperatures = sorted(trace.temperature for trace in later)
    assert 0.1 <= temperatures[0] < 0.2
    assert 0.8 < temperatures[-1] <= 0.9


def test_sampling_stops_at_enough_right_traces(run):
    with FakeEndpoint(right_for_even_numbers) as server:
        traces = run(server, sums([0, 1]), t=remote(samples=5, enough=2))
    assert [trace.problem_id for trace in traces] == ["p0"] * 2 + ["p1"] * 5
    assert len(server.log) == 7


def test_a_later_teacher_can_take_only_the_unsolved_problems(run):
    with FakeEndpoint(right_for_even_numbers) as server:
        traces = run(server, sums(range(4)), a=remote(), b=WrittenTeacher(backend="reference", only_unsolved=True))
    assert [trace.problem_id for trace in traces if trace.teacher == "b"] == ["p1", "p3"]


def test_a_teacher_that_yields_nothing_is_stopped_early_and_costs_no_more_on_a_rerun(run):
    with FakeEndpoint(lambda body: "No idea.") as server:
        requests = []
        for _ in range(2):
            with pytest.raises(UserError, match=r"teachers\.t: .*min_yield"):
                run(server, sums(range(900)), t=remote())
            requests.append(len(server.log))
    assert requests == [100, 100]


def test_worked_examples_have_the_asked_form_and_never_hold_the_problem_itself():
    examples, teacher = sums([1, 2, 3]), ModelTeacher(persona="a mathematician")
    system, *shown, asked = messages_for(examples[0], teacher, teacher.manner(False), examples)
    assert "You are a mathematician." in system.content
    assert [message.content for message in shown[::2]] == ["Add one to 2", "Add one to 3"]
    assert all(part in shown[1].content for part in ("Breakdown:", "Steps:", "Solution:", "#### Final Answer : 3"))
    assert asked.content == "Add one to 1"


def test_an_example_without_a_solution_is_not_shown_with_empty_steps(tmp_path):
    examples = [replace(problem, references=()) for problem in sums([7, 8])] + sums([9])
    with FakeEndpoint(right_for_even_numbers) as server:
        services = Services(tmp_path / "cache", tmp_path / "spend", {"fake": EndpointSettings(url=server.url)}, "run")
        teach({"t": remote()}, sums([0]), examples, 0, SCREEN, services)
    assert [message["content"] for message in server.log[0].body["messages"][1::2]] == ["Add one to 9", "Add one to 0"]


@pytest.mark.parametrize(
    ("name", "thinks"),
    [
        *((name, True) for name in ("deepseek-reasoner", "deepseek-r1:7b", "Qwen/QwQ-32B", "qwen3:8b", "gpt-oss-20b")),
        *((name, False) for name in ("Qwen3-4B-Instruct-2507", "gpt-4o", "grok-4-non-reasoning", "r1/llama", "Yi-34B")),
    ],
)
def test_well_known_reasoning_models_are_known_by_name(name, thinks):
    assert ModelTeacher(model=name, endpoint="fake").thinks_by_name() == thinks
    off = {"chat_template_kwargs": {"enable_thinking": False}}
    assert not ModelTeacher(model=name, endpoint="fake", extra_body=off).thinks_by_name()


def test_an_answer_for_a_verifier_is_not_ended_at_its_first_line(tmp_path):
    (code := tmp_path / "verifier.py").write_text("def verify(answer): return 1")
    reply = "#### Final Answer : 4\nand 5\nand 6"
    with FakeEndpoint(lambda body: reply) as server:
        services = Services(tmp_path / "cache", tmp_path / "spend", {"fake": EndpointSettings(url=server.url)}, "run")
        screens = (SCREEN, SCREEN._replace(graders={"sums": load_grader(code)}))
        texts = [teach({"t": remote()}, sums([3]), [], 0, screen, services)[0].text for screen in screens]
    assert texts == ["#### Final Answer : 4", reply]

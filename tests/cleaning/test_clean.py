from collections import Counter
from dataclasses import replace
from typing import get_args

import pytest
from pydantic import ValidationError

from stepsmith.cleaning.clean import KEPT, clean_traces, funnel
from stepsmith.cleaning.settings import CleaningSettings, Filter
from stepsmith.errors import UserError
from stepsmith.importing.plugins import load_grader
from stepsmith.records import Problem, Trace
from stepsmith.tables import to_table
from stepsmith.tasks.catalog import NAMES, get_task
from stepsmith.tasks.generation import generate

PROBLEM = Problem("pens", "shop", "train", 1, "Ann buys 6 boxes of 7 pens. How many pens?", "42", "number", "p")
HELD_OUT = Problem(
    "farm",
    "shop",
    "test",
    1,
    "A farmer walks along the river every morning and counts 12 herons standing in the shallow water, then "
    "counts 5 more on the way home. How many herons does the farmer see?",
    "17",
    "number",
    "f",
)
GOOD = (
    "Breakdown: Each of the boxes holds the same number of pens, so we multiply to find them all.\n"
    "Steps:\n1. There are 6 boxes with 7 pens in each one.\n2. Together they hold 6 * 7 = 42 pens.\n"
    "Solution: Ann takes 42 pens home from the shop today.\n#### Final Answer : 42"
)


def with_step(step):
    return GOOD.replace("Solution:", f"{step}\nSolution:")


def trace(text=GOOD, **changes):
    return replace(Trace("pens", "lm", "steps", 0, 0.5, text), **changes)


def clean(traces, problems=(PROBLEM,), graders=None, max_tokens=2000, **settings):
    return clean_traces(
        to_table(Trace, traces),
        problems,
        [HELD_OUT],
        CleaningSettings(**settings),
        row_tokens=lambda _, texts: list(map(len, texts)),
        max_tokens=max_tokens,
        graders=graders or {},
    )


FAULTS = [
    ("cut_off", trace(finish_reason="length")),
    ("cut_off", trace(finish_reason="context")),
    ("looping", trace(reasoning="Wait, let me count the pens again. " * 30)),
    ("false_step", trace(reasoning="Six boxes. Half of them are 42 / 2 = 22.")),
    ("stray_characters", trace(with_step("Είναι αρκετά."))),
    ("chatter", trace(reasoning="Six sevens.<|im_end|>")),
    ("too_short", trace("<thinking>Easy.</thinking>The answer is 42.", style="reference")),
    ("looping", trace(with_step("Let me count the pens again. " * 6))),
    ("looping", trace(with_step("\n".join(f"Step {n}: Now count the pens again." for n in range(3, 9))))),
    ("looping", trace(with_step("and " * 30))),
    ("looping", trace(with_step("!" * 300))),
    ("looping", trace(with_step("6 + 1 = 7\n" * 8))),
    ("no_answer", trace("Breakdown: Boxes of pens.\nSteps:\nCount them.\nSolution: I cannot tell.")),
    ("wrong_answer", trace(GOOD.replace("Answer : 42", "Answer : 41"))),
    ("false_step", trace(with_step("Half of them are 42 / 2 = 22."))),
    ("stray_characters", trace(with_step("所以 she has enough."))),
    ("stray_characters", trace(with_step("Thatâ€™s all."))),
    ("stray_characters", trace(with_step("Six \ufffd seven."))),
    ("stray_characters", trace(with_step("Six\x00seven."))),
    ("chatter", trace(GOOD + "\n\nQuestion: Bo has 3 cats. How many legs have they?")),
    ("chatter", trace(GOOD + "\nPens were first made long ago.")),
    ("chatter", trace(GOOD + " Have a lovely day and good luck with the exam!")),
    ("chatter", trace("I'd be happy to help!\n" + GOOD)),
    ("missing_section", trace(GOOD.replace("Steps:\n", ""))),
    ("too_short", trace("So the final answer is 42.", style="reference")),
    ("too_short", trace("Breakdown:\nSteps:\nSolution: 42\n#### Final Answer : 42")),
    ("too_long", trace(with_step(" ".join(f"pen{n}" for n in range(400))))),
    ("duplicate", trace(GOOD.replace("\n1.", "\n 1."))),
    ("near_duplicate", trace(GOOD.replace("today.", "now!"))),
]


def test_every_filter_has_a_case():
    assert {reason for reason, _ in FAULTS} == set(get_args(Filter))


@pytest.mark.parametrize(("reason", "faulty"), FAULTS)
def test_a_fault_is_rejected_with_its_reason_unless_its_filter_is_off(reason, faulty):
    traces = [trace(), faulty] if "duplicate" in reason else [faulty]
    _, rejected = clean(traces)
    assert rejected["reason"].to_pylist() == [reason]
    assert rejected["detail"][0].as_py()
    assert clean(traces, skip=[reason])[0].num_rows == len(traces)


@pytest.mark.parametrize(
    "text",
    [
        GOOD + "\n",
        GOOD.replace("Breakdown:", "**Breakdown:**").replace("Steps:", "### Steps").replace("\n", "\r\n"),
        "Question: How many pens?\n" + GOOD,
        "<think>The answer is 42.\nProblem: was it 6 boxes? I can feel free to reread it.</think>" + GOOD,
        "<think>Six sevens.\n#### 42\nBut let me think about that again.</think>" + GOOD,
        with_step("The answer is 42.\nExample: one box holds 7 of them."),
        with_step(r"\frac{1}{2} \cdot " * 12 + "1"),
        with_step("2 times " * 12 + "2"),
        with_step("|" + "-" * 200 + "|"),
        with_step("With â†â and Â† Â², the product αβγδ is ℵ₀."),
        with_step('In Russian, "шесть коробок" is six boxes.'),
        with_step("“Six × seven” — that’s 42, or about 13π, for Zoë’s café."),
        with_step(". . . . . . . .\n" * 8),
        with_step("7 + 7 + 7 + 7 + 7 + 7 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 = 42"),
    ],
)
def test_harmless_variety_is_kept(text):
    assert clean([trace(text)])[0].num_rows == 1


def test_the_questions_own_script_is_not_stray():
    russian = replace(PROBLEM, question="Сколько ручек в 6 коробках по 7?")
    assert clean([trace(with_step("Значит, надо умножить."))], [russian])[0].num_rows == 1


def test_a_chat_without_a_gold_is_not_graded_but_is_still_checked():
    chat = replace(PROBLEM, answer="", kind="text")
    traces = [trace(text, style="reference") for text in ("Pens are a fine thing to buy.", "She has 6 * 7 = 41 pens.")]
    kept, rejected = clean(traces, [chat])
    assert (kept.num_rows, rejected["reason"].to_pylist()) == (1, ["false_step"])


@pytest.mark.parametrize("form", ["[THINK]{}", "<|begin_of_thought|>{}", "<thinking>{}", "<think>{}</think>\n"])
def test_thinking_without_a_reply_is_cut_off(form):
    assert clean([trace(form.format(GOOD))])[1]["reason"].to_pylist() == ["cut_off"]


def test_a_refusal_is_rejected_first_and_always():
    _, rejected = clean([trace("Flagged by policy.", finish_reason="refused")], skip=get_args(Filter))
    assert rejected.select(["reason", "detail"]).to_pylist() == [{"reason": "refused", "detail": "Flagged by policy."}]
    with pytest.raises(ValidationError):
        CleaningSettings(skip=["refused"])


def test_reasoning_may_follow_the_answer_on_its_line():
    assert clean([trace(r"\boxed{42}, as each of six boxes holds seven.", style="reference")])[0].num_rows == 1


def test_sections_are_required_only_where_they_were_asked_for():
    assert clean([trace("She has 6 * 7 = 42 pens.\n#### 42", style="reference")])[0].num_rows == 1


def test_contamination_outranks_other_faults_and_cannot_be_switched_off():
    leaked = replace(PROBLEM, question=HELD_OUT.question.replace("12", "30").upper())
    assert clean([trace("")], [leaked])[1]["reason"].to_pylist() == ["contaminated"]
    assert clean([trace(with_step(HELD_OUT.question))])[1]["detail"].to_pylist() == ["repeats farm"]
    with pytest.raises(ValidationError):
        CleaningSettings(skip=["contaminated"])


def test_a_users_grader_decides_for_its_task():
    near = trace(GOOD.replace("Answer : 42", "Answer : 41"))
    assert clean([near], graders={"shop": lambda answer, gold: abs(int(answer) - int(gold)) < 2})[0].num_rows


def test_the_solver_is_the_original_of_a_teacher_that_says_the_same():
    kept, _ = clean([trace(), trace(teacher="solver", style="solver")])
    assert kept["teacher"].to_pylist() == ["solver"]


def test_the_cap_per_problem_favours_variety_of_teacher_and_temperature():
    sources = [("a", 0.1)] * 8 + [("a", 0.9), ("b", 0.1), ("b", 0.1), ("b", 0.5)]
    traces = [trace(with_step(f"Try {n}."), teacher=t, temperature=heat) for n, (t, heat) in enumerate(sources)]
    kept, rejected = clean(traces, max_per_problem=4, skip=["near_duplicate"])
    assert {(row["teacher"], row["temperature"]) for row in kept.to_pylist()} == set(sources)
    assert rejected["reason"].to_pylist() == ["problem_cap"] * 8


def test_the_cap_per_task_covers_problems_first_whatever_the_order():
    problems = [replace(PROBLEM, id=name, fingerprint=name) for name in "abc"]
    traces = [trace(with_step(f"Try {n}."), problem_id=name) for n, name in enumerate("aaaaabbc")]
    kept, backwards = (clean(t, problems, max_per_task=3, skip=["near_duplicate"])[0] for t in (traces, traces[::-1]))
    assert kept["problem_id"].to_pylist() == ["a", "b", "c"]
    assert kept.to_pylist() == backwards.to_pylist()[::-1]


def test_the_funnel_counts_every_trace():
    counts = funnel(*clean([trace(), trace(), trace(finish_reason="length")]))
    assert {row["reason"]: row["count"] for row in counts} == {"kept": 1, "cut_off": 1, "duplicate": 1}


def test_no_traces_give_typed_tables():
    kept, rejected = clean([])
    assert kept.schema == KEPT
    assert rejected.column_names == [*KEPT.names, "reason", "detail"]


def test_a_trace_of_an_unknown_problem_is_refused():
    with pytest.raises(UserError, match="lost"):
        clean([trace(problem_id="lost")])


@pytest.mark.parametrize("count", [4, pytest.param(60, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", NAMES)
def test_every_solver_trace_is_kept(name, count):
    task = get_task(name)
    drawn = {p.fingerprint: p for level in task.levels for p in generate(task, count, level=level)}
    problems = list(drawn.values())
    traces = [Trace(p.id, "solver", "solver", 0, None, p.solution) for p in problems]
    _, rejected = clean(traces, problems, max_tokens=10**6)
    assert not Counter(zip(*(rejected[c].to_pylist() for c in ("reason", "detail")), strict=True))


def start_workers_eagerly(monkeypatch):
    """Three workers, even for one row."""
    monkeypatch.setattr("stepsmith.distributed.cores.cores", lambda: 3)
    monkeypatch.setattr("stepsmith.distributed.cores._ROWS_FOR_A_WORKER", 0.25)


def test_many_traces_are_sorted_alike_on_one_core_and_on_three(monkeypatch):
    traces = [replace(faulty, sample=number) for number, (_, faulty) in enumerate([(None, trace()), *FAULTS] * 20)]
    alone = clean(traces)
    start_workers_eagerly(monkeypatch)
    assert clean(traces) == alone


def test_a_users_grader_stays_in_the_process_that_loaded_it(monkeypatch):
    start_workers_eagerly(monkeypatch)
    seen = []
    clean([trace()], graders={"shop": lambda answer, gold: seen.append(answer) or True})
    assert seen == ["42"]


def test_a_verifiers_answer_of_several_lines_is_not_chatter(tmp_path):
    (code := tmp_path / "verifier.py").write_text("def verify(answer): return 1")
    traces = [replace(trace(), text=f"{trace().text}\nthen turn left\nthen stop")]
    assert clean(traces)[1]["reason"].to_pylist() == ["chatter"]
    assert clean(traces, graders={"shop": load_grader(code)})[1].num_rows == 0

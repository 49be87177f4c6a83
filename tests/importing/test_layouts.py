"""The field's layouts. The files in layouts/ were written after public datasets, and are model-labelled."""

import json
from pathlib import Path

import pytest

from stepsmith.errors import UserError
from stepsmith.importing.loading import import_problems
from stepsmith.importing.settings import SourceSettings
from stepsmith.reasoning import split
from stepsmith.records import Message, Problem
from stepsmith.tables import read_records, read_table

LAYOUTS = Path(__file__).with_name("layouts")
FACTS, ASKED = "A ferry makes 6 crossings a day with 45 riders on each.", "How many riders does it carry in a day?"
FERRY = f"{FACTS} {ASKED}"
THOUGHT, REPLY = (
    "Let me work it through. 6 * 45 = 270. Checking again gives the same value.",
    r"The answer is \boxed{270}.",
)
WHOLE = f"<think>\n{THOUGHT}\n</think>\n\n{REPLY}"
TWO = (WHOLE.replace("270. C", "270 exactly. C"), WHOLE)
GOLDS = ["270", "12", "56"]


def read(name, **settings):
    return import_problems(None, SourceSettings(path=LAYOUTS / name, **settings))


@pytest.mark.parametrize(
    ("name", "question", "traces"),
    [
        ("openr1_generations.jsonl", FERRY, TWO),
        ("numbered_solutions.jsonl", FERRY, TWO),
        ("reasoning_beside_response.jsonl", FERRY, (WHOLE,)),
        ("reasoning_content_column.jsonl", FERRY, (WHOLE,)),
        ("s1k_trajectory_attempt.jsonl", FERRY, (WHOLE,)),
        ("messages_thinking_parts.jsonl", FERRY, (WHOLE,)),
        ("alpaca_empty_instruction.json", FERRY, (WHOLE,)),
        ("facts_in_system_message.jsonl", ASKED, (WHOLE,)),
        ("limo_solution_answer.jsonl", FERRY, (f"{THOUGHT} {REPLY}",)),
        ("body_and_question.json", f"{FACTS}\n\n{ASKED}", ()),
        ("prompt_list_in_csv.csv", FERRY, ()),
        ("verl_reward_model.parquet", FERRY, ()),
    ],
)
def test_a_layout_gives_its_questions_golds_and_traces(name, question, traces):
    problems = read(name)
    assert [(p.answer, p.kind, len(p.references)) for p in problems] == [(g, "number", len(traces)) for g in GOLDS]
    assert (problems[0].question, problems[0].references) == (question, traces)


def test_a_rows_system_message_and_earlier_turns_stay_with_it():
    assert read("facts_in_system_message.jsonl")[0].history == (Message("system", FACTS),)
    first, _ = read("alpaca_history.json")
    assert (first.history, first.answer) == ((Message("user", FERRY), Message("assistant", "270")), "540")


@pytest.mark.parametrize(
    ("name", "golds", "kinds"),
    [
        ("options_rationale_correct.jsonl", ["B", "C", "D"], ["choice"] * 3),
        ("empty_answer_beside_label.jsonl", ["B", "C", "D"], ["choice"] * 3),
        ("options_in_question_bracketed_gold.json", ["B", "A"], ["choice"] * 2),
        ("label_is_a_flag.jsonl", ["4", "5", "6"], ["number"] * 3),
        ("padded_integer_golds.jsonl", ["270", "012", "056"], ["number"] * 3),
        ("one_latex_gold.jsonl", ["light blue", "Paris", "listen", "x^2"], ["text", "text", "text", "math"]),
    ],
)
def test_a_layout_gives_its_golds_and_kinds(name, golds, kinds):
    assert [(problem.answer, problem.kind) for problem in read(name)] == list(zip(golds, kinds, strict=True))


def test_right_and_wrong_options_are_shuffled_by_their_question_alone(load):
    problems = read("correct_and_incorrect_answers.csv")
    assert [{c.label: c.text for c in p.choices}[p.answer] for p in problems] == ["mercury", "argon"]
    assert [(p.kind, len(p.choices)) for p in problems] == [("choice", 4)] * 2
    row = {"question": problems[0].question, "correct_answer": "mercury", "incorrect_answers": ["lead", "tin", "zinc"]}
    assert load([row])[0].choices == problems[0].choices
    assert {p.answer for p in load([row | {"question": f"Q{n}"} for n in range(40)])} == set("ABCD")


@pytest.mark.parametrize(
    ("name", "golds"), [("headerless_choices.csv", ["B", "C", "D"]), ("headerless_question_answer.tsv", GOLDS)]
)
def test_a_file_without_a_header_names_the_option_that_reads_it(cli, tmp_path, name, golds):
    command = ("import", LAYOUTS / name, "--out", tmp_path / "a.parquet")
    assert "--no-header" in cli(*command).stderr
    cli(*command, "--no-header")
    assert [problem.answer for problem in read_records(tmp_path / "a.parquet", Problem)] == golds


def test_numbers_that_may_be_german_need_their_decimal_mark():
    with pytest.raises(UserError, match=r"row 1: .*'1\.250' is ambiguous.*--decimal"):
        read("german_numbers.csv")
    assert [problem.answer for problem in read("german_numbers.csv", decimal=",")] == ["1250", "1.250", "4"]
    assert [problem.answer for problem in read("german_numbers.csv", decimal=".")] == ["1.250", "1250", "4"]


def test_grade_stops_at_a_decimal_comma_and_at_a_spreadsheets_error(cli, tmp_path):
    command = ("grade", LAYOUTS / "grade_decimal_comma.csv", "--out", tmp_path / "a.jsonl")
    assert "row 1: the gold answer '1250,5' has a decimal comma" in cli(*command).stderr
    assert "row 2: no gold answer, only the spreadsheet's #DIV/0!" in cli(*command, "--decimal", ",").stderr
    assert "1 of 1 correct" in cli(*command, "--decimal", ",", "--max-bad-share", "0.5").stdout


def test_each_of_a_list_of_responses_gets_its_verdict(cli, tmp_path):
    path, out = LAYOUTS / "grade_list_of_responses.jsonl", tmp_path / "a.parquet"
    assert "3 of 6 correct" in cli("grade", path, "--out", out).stdout
    assert read_table(out)["correct"].to_pylist() == [[True, False]] * 3
    assert "kept 3 of 6 responses" in cli("clean", path, "--out", out, "--skip", "too_short").stdout
    assert read_table(out)["reason"].to_pylist() == [[None, "wrong_answer"]] * 3


@pytest.mark.parametrize("name", ["limo_solution_answer", "reasoning_beside_response", "s1k_trajectory_attempt"])
def test_clean_finds_the_columns_that_import_does(cli, tmp_path, name):
    assert "kept 3 of 3" in cli("clean", LAYOUTS / f"{name}.jsonl", "--out", tmp_path / "a.jsonl").stdout


def user(text):
    return {"role": "user", "content": text}


ASSISTANT = {"role": "assistant", "reasoning_content": THOUGHT, "content": REPLY}
GOLDEN = {"question": FERRY, "answer": "270"}


@pytest.mark.parametrize(
    "row",
    [
        GOLDEN | {"kind": "number", "choices": [], "messages": [user(f"Solve this.\n{FERRY}"), ASSISTANT]},
        GOLDEN | {"text": REPLY, "reasoning": THOUGHT, "teacher": "r1"},
        GOLDEN | {"response": f"{THOUGHT}\n</think>\n{REPLY}"},
        GOLDEN | {"response": {"choices": [{"message": ASSISTANT}], "usage": {}}},
        GOLDEN | {"generations": json.dumps([WHOLE])},
        GOLDEN | {"responses": [REPLY], "thoughts": [THOUGHT]},
        GOLDEN | {"solution": "Six times 45 makes 270.", "messages": [user(FERRY), ASSISTANT]},
        GOLDEN | {"prediction": "270", "attempt": 2, "messages": [user(FERRY), ASSISTANT]},
        GOLDEN | {"r1": {"solution": WHOLE, "is_correct": True}},
        {"question": FERRY, "final_answer": ["270"], "model_reasoning": THOUGHT, "model_response": REPLY},
        {"problem": FERRY, "ground_truth_solution": "x", "deepseek_reasoning": THOUGHT, "deepseek_solution": REPLY},
        {"question": FERRY, "solution": "270", "thinking_trajectories": [THOUGHT], "attempt": REPLY},
        {"question": FERRY, "reference_answer": "270", "model_reasoning": THOUGHT, "model_answer": REPLY},
        {"Question": FERRY, "Complex_CoT": THOUGHT, "Response": REPLY},
        {"question": FERRY, "reasoning": THOUGHT, "answer": REPLY},
        {"prompt": [user(FERRY)], "reward_model": '{"ground_truth": 270}', "output": WHOLE, "correct": True},
    ],
    ids=lambda row: "-".join(row),
)
def test_other_layouts_give_the_same_trace(load, row):
    (problem,) = load([row])
    assert (problem.question, problem.answer, problem.references) == (FERRY, "270", (WHOLE,))


def test_sentences_after_reasoning_are_a_reply_and_no_gold(load):
    reply = "It carries a good many riders, since it crosses all day long."
    (problem,) = load([{"messages": [user(FERRY)], "reasoning": THOUGHT, "answer": reply}])
    assert (problem.answer, split(problem.references[0])[:2]) == ("", (THOUGHT, reply))


def test_a_letter_may_name_an_option_that_numbers_itself(load):
    assert load([{"question": "Q", "options": ["1. Mix", "2. Bake"], "answer": "B"}])[0].answer == "2"


def test_columns_may_be_dotted_paths_and_several(load):
    row = {"doc": {"parts": [FACTS, ASKED]}, "judge": {"ground_truth": 270}, "a": "So 270.", "b": "It is 270."}
    (problem,) = load(
        [row], columns={"context": "doc.parts.0", "question": "doc.parts.1", "gold": "judge", "trace": ["a", "b"]}
    )
    assert (problem.question, problem.answer, len(problem.references)) == (f"{FACTS}\n\n{ASKED}", "270", 2)


def test_a_chat_is_asked_its_last_question_without_earlier_reasoning(load):
    asked = "Double it, in <think> tags."
    (problem,) = load([{"messages": [user(FERRY), ASSISTANT, user(asked), ASSISTANT | {"content": "#### 540"}]}])
    assert (problem.question, problem.answer) == (asked, "540")
    assert problem.history == (Message("user", FERRY), Message("assistant", REPLY))


def test_a_system_message_changes_an_id_only_where_it_tells_rows_apart(load):
    (plain,) = load([GOLDEN])
    (told,) = load([GOLDEN | {"system": "Be brief."}])
    assert (told.id, told.split, told.history) == (plain.id, plain.split, (Message("system", "Be brief."),))
    rows = [{"system": f"Ann is {age}.", "question": "How old is Ann?", "answer": age} for age in (5, 6)]
    assert len({problem.id for problem in load(rows)}) == 2
    chat = {"messages": [{"role": "system", "content": "Be brief."}, user(FERRY)], "answer": 270}
    assert load([chat], columns={"system": ""}) == [plain]


def test_a_column_that_may_be_part_of_the_question_is_never_dropped_in_silence(load, caplog):
    with pytest.raises(UserError, match="context=Angaben"):
        load([{"Angaben": FACTS, "question": ASKED, "answer": 270}])
    load([{"Angaben": FACTS, "question": "What sails?", "answer": "A ferry", "topic": "rates", "body": "b-17"}])
    assert "will not see the text in 'Angaben'." in caplog.text
    row = {"report": FACTS, "question": "By the report, how many ride?", "answer": 270}
    with pytest.raises(UserError, match="context=report"):
        load([row])
    assert load([row], columns={"context": "report"})[0].question.startswith(FACTS)
    assert load([row], columns={"context": ""})[0].question == row["question"]
    with pytest.raises(UserError, match="They differ in numbers"):
        load([{"question": "Add them.", "numbers": [n, 1], "answer": n + 1} for n in (1, 2)])


def test_a_flag_that_marks_wrong_traces_is_no_gold_and_nor_are_their_answers(load):
    rows = [{"question": f"Q{n}", "solution": f"So the answer is {n + 5}.", "label": n} for n in (0, 1)]
    with pytest.raises(UserError, match="'label' seems to say whether each trace is right"):
        load(rows)
    rows = [{"question": f"Is {n} odd?", "solution": f"Halve it. The answer is {n}.", "label": n} for n in (0, 1)]
    assert {problem.answer for problem in load(rows)} == {"0", "1"}


def test_public_files_are_read_whole(public_data):
    svamp = import_problems("svamp", SourceSettings(path=public_data / "svamp/SVAMP.json"))
    assert len(svamp) == 1000 and {(p.split, p.kind) for p in svamp} == {("test", "number")}
    assert svamp[0].question.startswith("Each pack of dvds") and svamp[0].question.endswith("each pack?")
    problems = import_problems(None, SourceSettings(path=public_data / "responses/long_reasoning.jsonl"))
    traces = [split(trace) for problem in problems for trace in problem.references]
    assert len(traces) == 1164 and sum(bool(trace.reasoning and trace.reply) for trace in traces) > 1000

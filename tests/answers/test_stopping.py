import json

import pytest

from stepsmith.answers.grading import extract
from stepsmith.answers.stopping import answer_end
from stepsmith.records import Choice

OPTIONS = (Choice("A", "oxygen"), Choice("B", "helium"))


@pytest.mark.parametrize(
    ("kind", "answered", "rest"),
    [
        ("number", "3 * 4 = 12\n#### Final Answer : 12", "\n"),
        ("number", "#### 1. Multiply\n3 * 4 = 12\n#### 12", "\n\nQuestion: 2 + 2?\n#### 4\n"),
        ("number", "End with 'Final Answer: <number>'\nFinal Answer:\n12", "\n"),
        ("number", "<think>\n#### 5\n</think>\nSo the answer is 12.", "\nMore"),
        ("number", "3 * 4 = 12. The answer is 12.", "\n"),
        ("number", "3 * 4 = 12\n**Answer: 12**", "\n"),
        ("number", "Final Answer: She has 12 pens.", "\n"),
        ("number", "### Final Answer\n\\[\n\\boxed{12}\n\\]", "\nMore\n"),
        ("number", '{"answer": "12"\n}', "\nMore\n"),
        ("choice", "#### A. oxygen\nNo.\nAnswer: B", "\n"),
        ("text", "#### Steps\nAnn likes red.\n#### Final Answer : red, blue", "\nMore"),
        ("math", "The final answer is $\\frac{1}{2}$.", "\n"),
        ("grid", "#### Final Answer : . a .", "\n\n"),
        ("grid", "#### Final Answer :\n. a .\nb . .", "\nThat is all.\n"),
        ("grid", "#### Final Answer :\n```\n. a .\nb . .\n```", "\n"),
        ("grid", "#### Final Answer :\n. a .", "\n#### Final Answer :\n"),
    ],
)
def test_a_sample_stops_just_past_its_first_answer_and_no_sooner(kind, answered, rest):
    assert answer_end(answered + rest, kind, OPTIONS) == len(answered)
    for cut in range(len(answered) + 1):
        end = answer_end(answered[:cut], kind, OPTIONS)
        # All that an earlier stop may leave out is a closing bracket.
        assert end is None or answered[end:].strip() in ("\\]", "}")


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("number", "<think>\nFinal Answer: 5\n"),
        ("number", "#### Final Answer :\n"),
        ("number", "#### Final Answer : <number>\n"),
        ("number", "#### 1.\n"),
        ("number", "#### 2. Multiply by 3\n"),
        ("number", "#### Step 2\n"),
        ("number", "Each box holds \\boxed{12} pens.\n"),
        ("number", "Step 1: 3 * 4, so the answer is 12.\n"),
        ("number", "1. We multiply. The answer is 12.\n"),
        ("number", "How many are in a box?\nAnswer: 12\n"),
        ("number", "Answer: 3 * 4 = 12\n"),
        ("number", "Answer:\n12 pens are in each box, so\n"),
        ("number", "Answer: 12 pens are in each of the boxes.\n"),
        ("number", "To get the final answer: we start from 3 * 4 = 12\n"),
        ("number", "### Final Answer\nWe add the 12 pens\n"),
        ("number", "Final Answer: 16 or 18\n"),
        ("number", "The answer is 12. Wait, is it?\n"),
        ("choice", "Answer:\nA. oxygen\n"),
        ("choice", "Final Answer: E\n"),
        ("text", "#### Final Answer :\n- red\n"),
        ("text", "Answer: Let me think about it step by step.\n"),
        ("text", "#### steps\n"),
        ("text", "The answer is as follows\n"),
        ("math", "Final Answer:\n\\[\nx^2\n"),
        ("grid", "#### Final Answer :\n. a .\nb . .\n"),
        ("grid", "#### Final Answer : . a .\n"),
        ("grid", "#### Final Answer :\n\n```\n"),
    ],
)
def test_a_sample_goes_on_while_its_answer_may_be_to_come(kind, text):
    assert answer_end(text, kind, OPTIONS) is None


def test_stopping_real_responses_saves_text_and_seldom_changes_an_answer(public_data):
    paths = sorted((public_data / "responses").glob("gsm8k_*.jsonl"))
    texts = [json.loads(line)["response"] + "\n" for path in paths for line in path.read_bytes().splitlines()]
    stopped = [(text, text[:end]) for text in texts if (end := answer_end(text, "number"))]
    assert len(stopped) > 0.8 * len(texts)
    assert sum(extract(text, "number") != extract(cut, "number") for text, cut in stopped) <= 3

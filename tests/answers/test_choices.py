"""New cases of each kind of fault, beside those of grading_cases.jsonl. All are model-labelled."""

import json

import pytest

from stepsmith.answers.grading import extract, gradable
from stepsmith.records import Choice


def options(*texts, labels="ABCDEFGHIJ"):
    return tuple(map(Choice, labels, texts))


GASES = options("oxygen", "carbon dioxide", "nitrogen", "helium")
TOOLS = options("a ruler", "a thermometer", "a balance", "a stopwatch")
VITAMINS = options("vitamin D", "vitamin C", "vitamin A", "vitamin K")
ROCKS = options("igneous", "sedimentary", "metamorphic", "volcanic glass", labels="1234")
ELEMENTS = options("Ca", "C", "Co", "CO")
AMOUNTS = options("2", "4", "4.5", "-4")
NESTED = options("heat", "light", "heat and light", "none of the above")
TEN = options(*["red", "orange", "yellow", "green", "blue", "indigo", "violet", "black", "white", "grey"])
LISTING = "A. oxygen\nB. carbon dioxide\nC. nitrogen\nD. helium\n"

CASES = [
    # Markers and wrappers.
    (GASES, "#### Final Answer : B", "B"),
    (GASES, "answer: b", "B"),
    (GASES, "the answer is (b).", "B"),
    (GASES, "The answer is a.", "A"),
    (GASES, "b", "B"),
    (GASES, "**B**", "B"),
    (GASES, "(B)", "B"),
    (GASES, "Option B", "B"),
    (GASES, "Answer: *B*", "B"),
    (GASES, "Answer: _B_", "B"),
    (GASES, 'The answer is "B".', "B"),
    (GASES, "The answer is 'B'.", "B"),
    (GASES, "Answer: <B>", "B"),
    (GASES, "Answer: Ｂ", "B"),
    (GASES, "The answer is option B.", "B"),
    (GASES, "The correct answer is:\n\n**B. carbon dioxide**\n\nA is what they give off.", "B"),
    (GASES, "\\boxed{\\text{(B) carbon dioxide}}", "B"),
    (GASES, "$\\boxed{\\textbf{(B)}}$", "B"),
    (GASES, "<answer>B</answer>", "B"),
    (GASES, '{"reasoning": "Not A.", "choice": "B"}', "B"),
    (GASES, '{"answer": ["B"]}', "B"),
    (GASES, "Answer: Answer: B", "B"),
    (GASES, "Final Answer: The answer is B", "B"),
    (GASES, "My choice is B.", "B"),
    (GASES, "I would go with B, as A is given off.", "B"),
    (GASES, "Option B is correct. Option A is what they give off.", "B"),
    (GASES, "A is wrong. B is the correct answer. C is inert.", "B"),
    (GASES, "So it must be B.", "B"),
    (GASES, "Plants take it in.\n\nB", "B"),
    (GASES, "B\n\nPlants give off oxygen.", "B"),
    (GASES, "B. Plants give off oxygen instead.", "B"),
    (GASES, "B, because plants give off oxygen.", "B"),
    (GASES, "B because plants give off oxygen.", "B"),
    (GASES, "This matches B.", "B"),
    # Words and units that look like labels.
    (GASES, "The answer is A because we breathe it.", "A"),
    (GASES, "Answer: A\nA plant gives it off.", "A"),
    (GASES, "Answer: A plant takes in carbon dioxide.", "B"),
    (GASES, "The answer is a gas that plants need: B.", "B"),
    (GASES, "Answer: Because plants need it, carbon dioxide.", "B"),
    (GASES, "Answer: Definitely B", "B"),
    (GASES, "Answer: Carbon", None),
    (GASES, "The answer is A given that we breathe it.", "A"),
    (GASES, "Water boils at 100 °C.", None),
    (GASES, "Water boils at 100 degrees C.", None),
    (GASES, "The current is 3 A.", None),
    (GASES, "Oranges are rich in vitamin C.", None),
    (GASES, "D.C. is a city.", None),
    (TOOLS, "A balance.", "C"),
    (TOOLS, "Answer: A stopwatch", "D"),
    (TOOLS, "Answer: A. a ruler", "A"),
    (TOOLS, "Answer: A a ruler", "A"),
    (TOOLS, "Use the thermometer.", "B"),
    (TEN, "I think the answer is J.", "J"),
    (TEN, "Answer: I", "I"),
    (TEN, "Answer: I think it is B.", "B"),
    # Options by their text.
    (GASES, "Final Answer: Carbon Dioxide.", "B"),
    (GASES, "The answer is carbon dioxide (B).", "B"),
    (GASES, "The answer is carbon dioxide, not oxygen.", "B"),
    (GASES, "Plants give off oxygen. What they take in is carbon dioxide.", "B"),
    (GASES, "Carbon dioxide. Plants give off oxygen.", "B"),
    (GASES, "It is not oxygen but nitrogen.", "C"),
    (GASES, "The answer is argon.", None),
    (GASES, "We breathe oxygen. The answer is argon.", None),
    (VITAMINS, "The answer is (A) vitamin D.", "A"),
    (VITAMINS, "Oranges are rich in Vitamin C.", "B"),
    (VITAMINS, "Answer: C", "C"),
    (VITAMINS, "Answer: vitamin B", None),
    (ELEMENTS, "Answer: C", "C"),
    (ELEMENTS, "Answer: B. C", "B"),
    (ELEMENTS, "Answer: CO", "D"),
    (ELEMENTS, "Answer: Co", "C"),
    (AMOUNTS, "2 + 2 = 4, so the answer is 4.", "B"),
    (AMOUNTS, "Answer: 4.5", "C"),
    (AMOUNTS, "\\boxed{-4}", "D"),
    (AMOUNTS, "Answer: 42", None),
    (NESTED, "Answer: heat and light", "C"),
    (NESTED, "Answer: none of the above", "D"),
    # Other labels.
    (ROCKS, "The answer is (3).", "3"),
    (ROCKS, "2) sedimentary", "2"),
    (ROCKS, "#### 2", "2"),
    (ROCKS, "Answer: B", "2"),
    (ROCKS, "Answer: 5", None),
    (ROCKS, "1. Look at the layers.\n2. Layers mean that it is sedimentary.\n3. Done.", "2"),
    (ROCKS, "The answer is 1. It took 2 million years.", "1"),
    (GASES, "Oxygen is close.\nAnswer: E", None),
    (GASES, "Answer: 2", None),
    ((), "The answer is (C).", "C"),
    # Reviews and echoes of the options.
    (GASES, f"{LISTING}\nAnswer: B", "B"),
    (GASES, f"{LISTING}\nB", "B"),
    (GASES, f"{LISTING}\nPlants take in carbon dioxide.", "B"),
    (GASES, f"Answer: B\n\n{LISTING}", "B"),
    (GASES, f"Answer:\n{LISTING}", None),
    (GASES, "(A) oxygen (B) carbon dioxide (C) nitrogen (D) helium", None),
    (GASES, "A) oxygen - no\nB) carbon dioxide - correct\nC) nitrogen - no\nD) helium - no", "B"),
    (GASES, "A. Not taken in.\nB. Used in leaves.\nC. Incorrect.\nD. No.", "B"),
    (GASES, "#### A. oxygen\nGiven off.\n#### B. carbon dioxide\nTaken in.\n\nThe answer is B.", "B"),
    (GASES, "The answer is B.\nAnswer A is wrong, and answer C is too.", "B"),
    (GASES, "Answer: B\nThe other options:\nOption A: given off.\nOption C: inert.", "B"),
    (GASES, "Answer: B, A is wrong.", "B"),
    # Corrections, run-ons and thinking.
    (GASES, "The answer is A. Wait, no, it's C.", "C"),
    (GASES, "\\boxed{A}\nActually the answer is C.", "C"),
    (GASES, "A\n\nWait, that's wrong. It is C.", "C"),
    (GASES, "B\n\nQuestion: Which is a mammal?\nA. trout\nB. frog\nC. otter\nAnswer: C", "B"),
    (GASES, "B. carbon dioxide\nQ: Which is a mammal?\nA: C", "B"),
    (GASES, f"Question: Which gas do plants take in?\n{LISTING}Answer: B", "B"),
    (GASES, "The answer is A.</think>B", "B"),
    # No answer.
    (GASES, "Answer: A or B", None),
    (GASES, "Answer: A/B", None),
    (GASES, "Answer: (A) and (C)", None),
    (GASES, "Answer: A, B, C, D", None),
    (GASES, "Answer: AB", None),
    (GASES, "The answer is oxygen or nitrogen.", None),
    (GASES, "Answer: A. oxygen or C. nitrogen", None),
    (GASES, "The answer is B, or possibly C.", None),
    (GASES, "It could be B or C.", None),
    (GASES, "\\boxed{B} or \\boxed{C}", None),
    (GASES, "Both A and B are correct.", None),
    (GASES, "The answer is not B.", None),
    (GASES, "Neither A nor B is correct.", None),
    (GASES, "B is not correct.", None),
    (GASES, "Oxygen is close. Answer: none of these", None),
    (GASES, "Answer: $LETTER", None),
    (GASES, "Answer: [A/B/C/D]", None),
    (GASES, "Oxygen is given off, so the answer is", None),
    (GASES, "I cannot tell whether it is oxygen.", None),
]


@pytest.mark.parametrize(("choices", "response", "label"), CASES, ids=range(len(CASES)))
def test_the_chosen_option_is_extracted(choices, response, label):
    assert extract(response, "choice", choices) == label


def test_a_gold_label_must_be_among_the_options():
    assert gradable("b", "choice", GASES)
    assert not gradable("E", "choice", GASES)


@pytest.mark.parametrize("form", ["Answer: {label}", "{label}. {text}", "The answer is ({label}) {text}"])
def test_every_arc_option_is_found_by_its_label(public_data, form):
    for line in (public_data / "arc/test.jsonl").read_text().splitlines():
        given = json.loads(line)["choices"]
        choices = options(*given["text"], labels=given["label"])
        for choice in choices:
            response = form.format(label=choice.label, text=choice.text)
            assert extract(response, "choice", choices) == choice.label, response

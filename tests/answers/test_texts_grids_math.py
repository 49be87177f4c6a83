import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepsmith.answers.grading import extract, gradable, grade
from stepsmith.answers.stopping import answer_end

MARKER = "#### Final Answer :"


@pytest.mark.parametrize(
    ("response", "gold", "correct"),
    [
        (f"{MARKER} Red.", "red", True),
        (f'{MARKER} **"RED"**', "red", True),
        (f"{MARKER} The colour is red.", "red", True),
        (f"{MARKER} red (like Ann's)", "red", True),
        (f"{MARKER} red. Ann likes blue.", "red", True),
        (f"{MARKER}\n\nred\n\nAnn likes blue.", "red", True),
        ("The answer is red, because Ann likes it.", "red", True),
        ("#### Steps\nAnn likes blue.\n#### red", "red", True),
        ("\\boxed{\\text{red}}", "red", True),
        ("The colour is red.", "red", True),
        ("Red", "red", True),
        ("Ann likes blue. So Bo's friend likes red.", "red", True),
        ("The friend of Bo is Ann, and Ann likes the colour red. Hope this helps!", "red", True),
        ("Bo's friend favours **red** above all.", "red", True),
        ("Red is the colour that Bo's friend likes.", "red", True),
        ("Ann is Bo's friend.", "Ann", True),
        ("Ann is Bo's friend.", "Bo", False),
        ("The ball is in the kitchen.", "kitchen", True),
        ("Yes, it is.", "yes", True),
        ("No, Ann is not taller.", "no", True),
        ("The colour is not red.", "red", False),
        ("The colour is red or blue.", "red", False),
        (f"{MARKER} red or blue", "blue", False),
        (f"{MARKER} not red", "red", False),
        (f"{MARKER} dark red", "red", False),
        (f"{MARKER} bored", "red", False),
        (f"{MARKER} blue, red", "red", False),
        ("Ann likes red. Bo likes blue.", "red", False),
        (f"{MARKER} <colour>", "colour", False),
        (f"{MARKER} The sky is blue", "the sky is blue", True),
        (f"{MARKER} The sea is blue", "the sky is blue", False),
        (f"{MARKER} [3,-1, 2]", "3, -1, 2", True),
        (f"{MARKER} 3 -1 2", "3, -1, 2", True),
        (f"{MARKER} 3, 1, 2", "3, -1, 2", False),
        (f"{MARKER} 12, 3", "1, 23", False),
        (f"{MARKER} 1 23", "123", False),
        (f"{MARKER} 1.5", "15", False),
        (f"{MARKER} .5", "5", False),
        (f"{MARKER} -5", "5", False),
        (f"{MARKER} 7", "007", False),
        (f"{MARKER} C", "C++", False),
        (f"{MARKER} red, green and blue", "red, green, blue", True),
        (f"{MARKER} red and blue", "red, blue", True),
        (f"{MARKER} ['red', 'blue']", "red, blue", True),
        (f"{MARKER}\n1. red\n2. blue", "red, blue", True),
        (f"{MARKER} blue, red", "red, blue", False),
        ("The next numbers are 5, 8 and 13.", "5, 8, 13", True),
        ("The chain is green and the coat is blue.", "green, blue", True),
        ("The chain is green and the coat is blue.", "blue", False),
        ("The values are:\n- mirror: rat\n- knife: bear", "rat, bear", True),
        (f"{MARKER} mirror: rat, knife: bear", "rat, bear", True),
        ("Her friend is Leo and Leo is in Vienna.", "Vienna", True),
        (f"{MARKER} c a t", "cat", True),
        (f"{MARKER} STRASSE", "Straße", True),
        (f"{MARKER} J. K. Rowling", "J. K. Rowling", True),
        (f"{MARKER} NA", "NA", True),
    ],
)
def test_text_is_read_leniently_but_gets_one_guess(response, gold, correct):
    assert grade(response, gold, "text").correct is correct


GRID = ". a .\nb . ."


@pytest.mark.parametrize(
    ("response", "grid"),
    [
        (f"{MARKER}\n{GRID}", GRID),
        (f"{MARKER} . a .\nb . .", GRID),
        (f"{MARKER}\n.a.\nb..\nDone.", GRID),
        (f"{MARKER}\r\n  . a  .\r\n  b . .  \r\n", GRID),
        (f"**Final Answer:**\n\n```text\n{GRID}\n```\nThe a moved up.", GRID),
        (f"{MARKER}\n`. a .`\n`b . .`", GRID),
        (f"{MARKER}\n**. a .**\n**b . .**", GRID),
        (f"{MARKER}\nThe next frame is:\n{GRID}\n\nx x x", GRID),
        (f"{MARKER}\n| . | a | . |\n|---|---|---|\n| b | . | . |", GRID),
        (f"Frame 3:\nx . .\n. . x\nFrame 4:\n{GRID}\nThat is all.", GRID),
        (f"<answer>\n{GRID}\n</answer>", GRID),
        ('{"answer": ". a .\\nb . ."}', GRID),
        ('{"answer": [[".", "a", "."], ["b", ".", "."]]}', GRID),
        ("\\boxed{\\begin{matrix} . & a & . \\\\ b & . & . \\end{matrix}}", GRID),
        (f"{MARKER}\n. A .\nb . .", ". A .\nb . ."),
        (f"{MARKER}\n{GRID}\n. . . .", f"{GRID}\n. . . ."),
        (f"{MARKER} _ _ a _ _", "_ _ a _ _"),
        (f"{MARKER} __a__", "_ _ a _ _"),
        (f"{MARKER} _ _ a _ _.", "_ _ a _ _"),
        (f"{MARKER} `..a.`", ". . a ."),
        (f"{MARKER} ``a``", "` ` a ` `"),
        (f"Frame 1: a . b\nFrame 2: . Q . b\n{MARKER} Q . b", "Q . b"),
        (f"{MARKER} . . . .", ". . . ."),
        (f"{MARKER}\n```\n` ` `\n` a `\n```", "` ` `\n` a `"),
        (f"{MARKER}\n```\n`a`\n``b", "` ` `\n` a `\n` ` b"),
        (f"{MARKER}\n- . .|. + .\n. . .|. . .", "- . . | . + .\n. . . | . . ."),
        ("The next strip is: . . a .", ". . a ."),
        ("The next strip is . . a .", ". . a ."),
        (f"{MARKER} I cannot tell.", None),
        (f"{MARKER} <grid>", None),
        (f"Frame 3:\n{GRID}\n{MARKER}", None),
        ("The ball moves left.", None),
    ],
)
def test_a_grid_survives_its_wrapping(response, grid):
    assert extract(response, "grid") == grid


CELLS = ".,_'`aAIzZ059!%&()+-/;=?@[]^{}~"


@given(st.data(), st.integers(1, 5), st.integers(2, 6), st.integers(1, 3), st.sampled_from(".,_'`"))
def test_any_grid_is_read_back_and_stopped_after_its_last_row(data, height, width, slices, background):
    cells = st.lists(st.just(background) | st.sampled_from(CELLS), min_size=width, max_size=width)
    gold = "\n".join(" | ".join(" ".join(data.draw(cells)) for _ in range(slices)) for _ in range(height))
    trace = f"Frame 1:\n. . x\n{MARKER}{' ' if height == 1 else chr(10)}{gold}"
    assert grade(trace, gold, "grid") == (gold, True)
    assert all(answer_end(trace[:cut], "grid") is None for cut in range(len(trace) + 1))
    assert answer_end(f"{trace}\n\n", "grid") == len(trace)


@pytest.mark.parametrize(
    ("response", "gold", "correct"),
    [
        ("So $\\boxed{\\dfrac{\\sqrt{2}}{2}}$.", "\\frac{1}{\\sqrt2}", True),
        ("\\boxed{(x+1)^2}", "$x^2+2x+1$", True),
        ("\\boxed{\\{1, 2\\}}", "\\{2,1\\}", True),
        ("\\boxed{(1, 2)}", "(2, 1)", False),
        ("\\boxed{[0, 1)}", "[0, 1]", False),
        ("The roots are \\boxed{1} and \\boxed{2}.", "1, 2", True),
        ("It is \\boxed{1} or \\boxed{2}.", "2", False),
        ("The final answer is $3\\pi$, as $r = 3$.", "3\\pi", True),
        ("Final Answer:\n\\[\nx^2 - 1\n\\]", "(x-1)(x+1)", True),
        (f"{MARKER} 0.5", "\\frac12", True),
        (f"{MARKER} 2*sqrt(3)", "2\\sqrt{3}", True),
        (f"{MARKER} 2√3", "2\\sqrt{3}", True),
        (f"{MARKER} 12 apples", "12", True),
        ("With $r = 2$, the area is $4\\pi$.", "4\\pi", True),
        ("With $r = 2$, the area is $4\\pi$.", "2", False),
        ("<think>\\boxed{\\pi}", "\\pi", False),
        ("\\boxed{\\pi}\nWait, I dropped a factor: \\boxed{2\\pi}", "\\pi", False),
    ],
)
def test_math_is_compared_by_meaning(response, gold, correct):
    assert gradable(gold, "math")
    assert grade(response, gold, "math").correct is correct

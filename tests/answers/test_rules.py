import pytest

from stepsmith.answers.grading import grade_problem
from stepsmith.answers.rules import RULES, naming
from stepsmith.answers.stopping import may_stop
from stepsmith.answers.voting import ballots, support
from stepsmith.errors import UserError
from stepsmith.records import Problem, closing_line


def problem(rule, gold, **facts):
    return Problem("", "", "test", 1, "", gold, "text", "", meta=naming(RULES[rule], **facts))


def plan(*steps):
    return str([{f"Agent[0.5, {at}]": f"move(box_red, {to})" for at, to in step} for step in steps]).replace("'", '"')


RIGHTWARDS, HOME = (0.5, "square[0.5, 1.5]"), (1.5, "target_red")
# A problem, other right answers, and wrong ones.
CASES = [
    (problem("string", "3/4"), [r"\frac{3}{4}", "6/8 = 3 / 4"], ["6/8", "0.75", "3/44"]),
    (problem("words", "Only, ant", cased=True), ["['Only', 'ant']"], ["only, ant", "ant, Only", "Only, ant, ant"]),
    (problem("numbers", "1 2.5"), ["The list is: ['1.0', '2.50']"], ["2.5 1", "1 2.5 3", "not 1 2.5", "12.5"]),
    (problem("numbers", "1.23e+4", within="49.99"), [r"1.23 \times 10^{4}", "12,345"], ["1.24e4", "12350"]),
    (problem("numbers", "-1, 2", ordered=False), ["x = 2 or x = −1"], ["2", "1, 2"]),
    (problem("numbers", "3 days, 04:05"), ["3 days, 4:05"], ["3 days, 04:05:01", "3 days"]),
    (
        problem("grid", "1 2\n3 4", ignoring="<"),
        ["[[1, 2], [3, 4]]", "1 < 2\n\n3 4", r"\begin{pmatrix}1 & 2 \\ 3 & 4\end{pmatrix}"],
        ["1 2 3 4", "1\n2 3 4", "1 2\n3 4\n1 2"],
    ),
    (problem("digits", "-0xb1", base=16), ["-B1", "-0x00b1", "-b1_{16}"], ["b1", "-177", "-b1_{12}"]),
    (problem("digits", "b1", base=12), ["B1 (base 12)"], ["0b1_2", "1"]),
    (problem("factors", "2 × 2 × 3"), ["3 * 2^2", r"12 = 2^{2} \times 3"], ["4 × 3", "12", "2 × 3", "223"]),
    (problem("polynomial", "x**2 - 1"), ["-1 + x^2", "x^{2}-1"], ["(x - 1)*(x + 1)", "x^2 + x - x - 1", "x^2 - 11"]),
    (problem("polynomial", "11 - 2i", variable="i"), ["-2i + 11.0"], ["(1 + 2i)*(3 - 4i)", "1 1 - 2i", "11 - 2x"]),
    (
        problem("polynomial", "3*x**2/2 + C", any_constant=True),
        [r"\frac{3}{2}x^2 + C", r"\frac{3x^2}{2}", "(3/2)*x**2 + 7", "1.5x^2"],
        ["3*x", "3x^2/0", "3*x**2/2 + x"],
    ),
    (
        problem("groups", '[["a", "b"], ["c"]]', ordered_within=False),
        ["[['c'], ['b', 'a']]"],
        ['[["a", "b", "c"]]', '[["a", "b"], ["c"], ["c"]]'],
    ),
    (problem("groups", '[["a", "bb"]]', ordered_within=True), ["[[a, bb]]"], ['[["bb", "a"]]']),
    (
        problem("roles", "Ann is a sage, and Bob is a fool."),
        ["Bob is a fool and Ann is a sage"],
        ["Ann is a sage", "Ann is a sage/fool, and Bob is a fool", "Ann is a sage, Bob is a fool, Bob is a sage"],
    ),
    (problem("palindrome", "abba"), ["baab"], ["aabb", "aba", "abbba"]),
    (
        problem("cryptarithm", "A=1,B=2,C=3", terms=["A", "B"], total="C"),
        ["C = 9, A = 4, B = 5", '{"A": 2, "B": 1, "C": 3}'],
        ["A=1,B=1,C=2", "A=1,B=2,C=4", "A=1,B=2", "A=5,A=1,B=2,C=3"],
    ),
    (problem("cryptarithm", "", terms=["AB", "C"], total="DE"), ["A=1,B=7,C=8,D=2,E=5"], ["A=0,B=7,C=8,D=1,E=5"]),
    (
        problem("colouring", "", vertices=3, edges=[[0, 1], [1, 2]], colours=2),
        ['{"0": 2, "1": 1, "2": 2}'],
        ['{"0": 1, "1": 2, "2": 3}', '{"0": 1, "1": 1, "2": 2}', '{"0": 1, "1": 2}'],
    ),
    (
        problem("countdown", "", using=[3, 3, 8, 8], target=24),
        ["8/(3 - 8/3)", r"8 ÷ (3 - \frac{8}{3}) = 24"],
        ["24", "3*8", "8*3**(8-3)", "3 + 3 + 8 + 8 = 24", "8/(3-3)*8", "8//(3-8/3)"],
    ),
    (
        problem("queens", "_ Q _ _\n_ _ _ Q\nQ _ _ _\n_ _ Q _", placed=[]),
        ["_ _ Q _\nQ _ _ _\n_ _ _ Q\n_ Q _ _"],
        ["Q _ _ _\n_ Q _ _\n_ _ Q _\n_ _ _ Q", "_ _ _ Q\n_ _ Q _\n_ Q _ _\nQ _ _ _", "Q"],
    ),
    (problem("queens", "_\n_\n_\n_", placed=[[0, 1]]), ["_Q__\n___Q\nQ___\n__Q_"], ["__Q_\nQ___\n___Q\n_Q__"]),
    (
        problem("survo", "", puzzle=[[0, 0, 3], [0, 0, 3], [3, 3, 6]], using=[1, 1, 2, 2]),
        ["1 2 3\n2 1 3\n3 3 6", "2 1 3\n1 2 3\n3 3 6"],
        ["3 0 3\n0 3 3\n3 3 6", "1 1 2\n2 2 4\n3 3 6", "1 2 3\n1 2 3\n3 3 6", "1 2\n2 1"],
    ),
    (problem("route", "right down", board=["*O", "O#"]), ["down, right"], ["down up down right", "infeasible"]),
    (problem("route", "right down", board=["*O", "X#"]), ["Right Down"], ["down right", "right left"]),
    (problem("route", "infeasible", board=["*X#"]), ["Infeasible"], ["right right"]),
    (problem("sokoban", "R", board=["+++++++", "+-*@X-+", "+++++++"]), ["L R R", "RL"], ["RR", "UR", "L"]),
    (problem("sokoban", "", board=["*@@XX"]), [], ["RR", "R"]),
    (
        problem(
            "buttons",
            "A → B",
            panel={"A": ["add", 2, "red"], "B": ["multiply", 2, "any"], "C": ["add", 2, "any"]},
            target=4,
        ),
        ["C -> C"],
        ["A → A", "B → C → C", "A → D"],
    ),
    (problem("cube", "", scramble="R U"), ["U' R'", "U U U R2 R", "F F' U’ R'"], ["R' U'", "U'", "U' R' x"]),
    (
        problem("boxes", "", squares={"0.5_0.5": ["box_red"], "0.5_1.5": ["target_red"]}),
        [plan([RIGHTWARDS], [], [HOME])],
        [plan([RIGHTWARDS, HOME]), plan([(0.5, "target_red")]), plan([RIGHTWARDS]), "[]", "[1]"],
    ),
    (
        problem("traffic", "", board="." * 12 + "AA.B.." + "...B.." + "." * 12),
        ["B+1 A+4", "B-2, A+1, A+3"],
        ["A+4", "B-1 A+4", "B+1 A+5", "B+1 A+3", "Z+1"],
    ),
]


@pytest.mark.parametrize(("asked", "right", "wrong"), CASES)
def test_a_rule_takes_every_right_answer_and_no_other(asked, right, wrong):
    scores = {answer: grade_problem(closing_line(answer), asked).score for answer in right + wrong}
    assert scores == dict.fromkeys(right, 1) | dict.fromkeys(wrong, 0)


def test_a_users_grader_outranks_the_rule():
    assert grade_problem(closing_line("no"), problem("palindrome", "abba"), lambda answer, gold: True).correct


def test_spellings_of_an_answer_vote_together_and_no_sample_is_stopped_early():
    asked = problem("numbers", "1 2")
    assert support(*ballots(["2 1", "[1, 2]", None, "1 2."], asked, None)) == 2
    assert not may_stop(asked, None)


def test_a_rule_from_a_later_release_is_named():
    asked = Problem("", "", "test", 1, "", "1", "text", "", meta='{"stepsmith.rule": {"name": "chess"}}')
    with pytest.raises(UserError, match="no rule called 'chess'"):
        grade_problem("1", asked)

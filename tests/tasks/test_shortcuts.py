from stepsmith.records import Problem
from stepsmith.tasks.shortcuts import shortcut_baselines


def problem(question, answer, kind="grid"):
    return Problem("id", "task", "test", 1, question, answer, kind, "fingerprint")


def test_a_benchmark_has_only_the_commonest_answer():
    problems = [problem("Which?", answer, "choice") for answer in "ABBC"]
    assert shortcut_baselines(problems) == {"commonest answer": 0.5}
    assert shortcut_baselines([]) == {}


def test_copying_takes_the_best_fixed_frame_counted_from_either_end():
    two = "Frame 1: A .\nFrame 2: . A\nDraw frame 3."
    three = "Frame 1 (top):\nA .\n. .\n\nFrame 2 (top):\n. A\n. .\n\nFrame 3 (top):\n. .\n. A\n\nDraw frame 4."
    problems = [problem(two, ". A"), problem(three, ". .\n. A"), problem(two, "A ."), problem(two, "A A")]
    assert shortcut_baselines(problems) == {"commonest answer": 0.25, "copying a frame shown": 0.5}

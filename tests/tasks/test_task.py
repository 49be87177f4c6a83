from stepsmith.tasks.task import Solution, Step, worked


def test_every_line_of_a_worked_solution_has_a_kind():
    solution = worked("Turn it.", [Step("copy", "ab\ncd"), "Think."], "Done.", "ca\ndb")
    assert solution.steps == (
        ("breakdown", "Breakdown: Turn it."),
        ("breakdown", "Steps:"),
        ("copy", "ab"),
        ("copy", "cd"),
        ("step", "Think."),
        ("solution", "Solution: Done."),
        ("answer", "#### Final Answer :"),
        ("answer", "ca"),
        ("answer", "db"),
    )


def test_a_trace_written_by_hand_has_steps_too():
    assert Solution("2", "1 + 1\n2").steps == (("step", "1 + 1"), ("step", "2"))

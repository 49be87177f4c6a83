"""evaluate_student: score the student with the base's prompt, decoding and grader."""

from stepsmith.pipeline import evaluate_student, script

if __name__ == "__main__":
    script.main(evaluate_student.run)

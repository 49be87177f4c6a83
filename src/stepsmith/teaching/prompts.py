"""What a language-model teacher is asked."""

import re
from collections.abc import Iterator, Sequence

from stepsmith.hashing import fraction_of, seed_of
from stepsmith.models.rendering import conversation, known_solution
from stepsmith.models.sampling import Message, Request, Stop
from stepsmith.records import FINAL_ANSWER, Problem
from stepsmith.tasks.task import worked
from stepsmith.teaching.settings import ModelTeacher

_STEPS = {
    "steps": "Steps: work it out, one small step on each line.",
    "tree": "Steps: set out two or three ways to solve it, weigh them, and follow the best one step by step.",
}
_SKELETON = """You are {persona}. Explain each problem in exactly this form.
Breakdown: say what is given and what is asked.
{steps}
Solution: state the result in one sentence.
End with a line that holds "{closing}" and then only the answer, or the label of the right option."""


def worked_example(problem: Problem) -> str:
    """A known solution in the skeleton's form, since a model follows its examples over its instructions."""
    if problem.solution:
        return problem.solution
    steps = (known_solution(problem) or "").partition(FINAL_ANSWER)[0].strip()
    asked = re.split(r"(?<=[.!?])\s+", problem.question.strip())[-1]
    return worked(f"We are asked: {asked}", [steps], f"The answer is {problem.answer}.", problem.answer).trace


def messages_for(problem: Problem, teacher: ModelTeacher, examples: Sequence[Problem]) -> tuple[Message, ...]:
    usable = [e for e in examples if e.task == problem.task and e.fingerprint != problem.fingerprint]
    shown = [(example, worked_example(example)) for example in usable[: teacher.shots]]
    if teacher.prompt is not None:
        return conversation(problem, teacher.prompt, teacher.system, shown)
    system = _SKELETON.format(persona=teacher.persona, steps=_STEPS[teacher.style], closing=FINAL_ANSWER)
    return conversation(problem, "", system, shown)


def requests_for(
    problem: Problem, name: str, teacher: ModelTeacher, examples: Sequence[Problem], seed: int
) -> Iterator[Request]:
    """The problem's samples in order. Each depends on nothing but its own number, so more can be added later."""
    messages = messages_for(problem, teacher, examples)
    low, high = teacher.temperature
    for sample in range(teacher.samples):
        key = (seed, problem.fingerprint, name, sample)
        yield Request(
            problem_id=problem.id,
            messages=messages,
            sample=sample,
            seed=seed_of(*key),
            temperature=round(low + (high - low) * fraction_of(*key, "temperature"), 3),
            max_tokens=teacher.token_limit,
            top_p=teacher.top_p,
            stop=Stop(problem.kind, problem.choices) if teacher.stop else None,
        )

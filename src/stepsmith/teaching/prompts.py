"""What a language-model teacher is asked."""

import re
from collections.abc import Iterator, Sequence

from stepsmith.hashing import fraction_of, seed_of
from stepsmith.models.inference.sampling import Message, Request, Stop
from stepsmith.models.rendering import conversation, known_solution
from stepsmith.reasoning import split
from stepsmith.records import FINAL_ANSWER, Problem
from stepsmith.tasks.task import worked
from stepsmith.teaching.settings import Manner, ModelTeacher

_STEPS = {
    "steps": "Steps: work it out, one small step on each line.",
    "tree": "Steps: set out two or three ways to solve it, weigh them, and follow the best one step by step.",
}
_SKELETON = """You are {persona}. Explain each problem in exactly this form.
Breakdown: say what is given and what is asked.
{steps}
Solution: state the result in one sentence.
End with a line that holds "{closing}" and then only the answer, or the label of the right option."""
_PERSONA = "a careful teacher of reasoning"
_OWN_WAY = f'{{question}}\n\nEnd your reply with a line that holds "{FINAL_ANSWER}" and then only the answer.'


def _steps(problem: Problem) -> str:
    return split(known_solution(problem) or "").reply.partition(FINAL_ANSWER)[0].strip()


def worked_example(problem: Problem) -> str:
    """A known solution in the skeleton's form, since a model follows its examples over its instructions."""
    if problem.solution:
        return problem.solution
    asked = re.split(r"(?<=[.!?])\s+", problem.question.strip())[-1]
    return worked(f"We are asked: {asked}", [_steps(problem)], f"The answer is {problem.answer}.", problem.answer).trace


def with_steps(examples: Sequence[Problem]) -> list[Problem]:
    """An example with nothing under Steps would teach the teacher to write none."""
    return [example for example in examples if example.verifiable and _steps(example)]


def messages_for(
    problem: Problem, teacher: ModelTeacher, manner: Manner, examples: Sequence[Problem]
) -> tuple[Message, ...]:
    usable = [e for e in examples if e.task == problem.task and e.fingerprint != problem.fingerprint]
    shown = [(example, worked_example(example)) for example in usable[: manner.shots]]
    if teacher.prompt is not None:
        return conversation(problem, teacher.prompt, teacher.system, shown)
    if manner.style == "own":
        system = teacher.system or (teacher.persona and f"You are {teacher.persona}.")
        return conversation(problem, _OWN_WAY if problem.verifiable else "", system, shown)
    persona = _PERSONA if teacher.persona is None else teacher.persona
    system = _SKELETON.format(persona=persona, steps=_STEPS[manner.style], closing=FINAL_ANSWER)
    return conversation(problem, "", system, shown)


def requests_for(
    problem: Problem, name: str, teacher: ModelTeacher, manner: Manner, examples: Sequence[Problem], seed: int
) -> Iterator[Request]:
    """The problem's samples in order. Each depends on nothing but its own number, so more can be added later."""
    messages = messages_for(problem, teacher, manner, examples)
    low, high = manner.temperature
    for sample in range(teacher.samples):
        key = (seed, problem.fingerprint, name, sample)
        yield Request(
            problem_id=problem.id,
            messages=messages,
            sample=sample,
            seed=seed_of(*key),
            temperature=round(low + (high - low) * fraction_of(*key, "temperature"), 3),
            max_tokens=manner.max_tokens,
            top_p=teacher.top_p,
            stop=Stop(problem.kind, problem.choices) if manner.stop else None,
        )

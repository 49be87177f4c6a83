"""The text view on the length ladder: the same question, with filler between its facts and its query."""

import json
from dataclasses import replace
from itertools import cycle, islice

from stepsmith.errors import UserError
from stepsmith.records import Problem
from stepsmith.tasks.probes.families import TASKS
from stepsmith.tasks.probes.words import ENGLISH

MOST_WORDS = 2_000_000


def pad_problem(problem: Problem, words: int) -> Problem:
    """`problem` with filler that brings its question to `words` words, under an id of its own.

    A question that is already as long gets none. `meta` gains `padded_to`.
    """
    if problem.task not in [task.name for task in TASKS]:
        raise UserError(f"{problem.id}: only probes can be padded, and its task is {problem.task}")
    if not 0 < words <= MOST_WORDS:
        raise UserError(f"cannot pad to {words:,} words; choose from 1 to {MOST_WORDS:,}")
    facts, _, query = problem.question.rpartition("\n")
    filler = " ".join(islice(cycle(ENGLISH["filler"]), max(0, words - len(problem.question.split()))))
    return replace(
        problem,
        id=f"{problem.id}+{words}w",
        question="\n".join(filter(None, (facts, filler, query))),
        meta=json.dumps(json.loads(problem.meta) | {"padded_to": words}),
    )

"""What reinforcement learning works on, and what its history says."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.models.rendering import Renderer, conversation
from stepsmith.models.settings import PromptedModel
from stepsmith.records import Problem
from stepsmith.training.rl.settings import RlSettings

Asked = tuple[Problem, tuple[int, ...]]
"""A problem, and its prompt's ids."""


@dataclass(frozen=True)
class Practice:
    settings: RlSettings
    problems: list[Asked]
    validation: list[Asked]
    graders: Mapping[str, Path]
    max_tokens: int
    """The longest sample."""
    longest_row: int
    """No sample takes its row past this."""

    def key(self) -> str:
        asked = [[(astuple(problem), ids) for problem, ids in part] for part in (self.problems, self.validation)]
        return digest(self.settings.model_dump(mode="json"), asked, self.max_tokens, self.longest_row)


def practice(
    settings: RlSettings,
    problems: Sequence[Problem],
    validation: Sequence[Problem],
    graders: Mapping[str, Path],
    student: PromptedModel,
    renderer: Renderer,
    *,
    max_tokens: int,
    row_limit: int,
) -> Practice:
    """Of `validation`, only the practised tasks' problems are measured."""

    def asked(some: Sequence[Problem]) -> list[Asked]:
        prompts = renderer.prompt_ids([conversation(p, student.instruction, student.system) for p in some])
        return list(zip(some, map(tuple, prompts), strict=True))

    tasks, drawn = {problem.task for problem in problems}, asked(problems)
    held_out = asked([problem for problem in validation if problem.task in tasks])
    problem, prompt = max(drawn + held_out, key=lambda pair: len(pair[1]))
    if len(prompt) >= row_limit:
        raise UserError(
            f"rl: the prompt of {problem.id} has {len(prompt):,} tokens, which leaves no room for a sample "
            f"within train.max_tokens of {row_limit:,}"
        )
    return Practice(settings, drawn, held_out, graders, max_tokens, min(len(prompt) + max_tokens, row_limit))


def require_same_vocabulary(student: Renderer, teacher: Renderer, name: str) -> None:
    """The teacher scores the student's own ids, so each must mean the same to it. It may have further ones."""
    known = teacher.tokenizer.get_vocab()
    if differing := [(at, token) for token, at in student.tokenizer.get_vocab().items() if known.get(token) != at]:
        at, token = min(differing)
        raise UserError(
            f"rl.teacher: {name} has another vocabulary than the student, so it cannot score the student's tokens: "
            f"{len(differing):,} differ, the first being {token!r} at {at}. Choose a teacher of the student's family, "
            "or list this one under `teachers` to learn from its traces"
        )

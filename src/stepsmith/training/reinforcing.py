"""One worker's part in reinforcement learning: sample, grade, share, and take the engine's step."""

import time
from collections.abc import Callable, Mapping, Sequence
from itertools import batched
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
import torch.distributed as dist

from stepsmith.answers.grading import grade_problem
from stepsmith.answers.rewards import reward
from stepsmith.answers.verifiers import needs_gold
from stepsmith.distributed.cores import Processes
from stepsmith.errors import UserError
from stepsmith.hashing import seed_of
from stepsmith.importing.plugins import load_grader
from stepsmith.models.inference.local.model import LocalModel
from stepsmith.models.rendering import question_text
from stepsmith.records import Problem
from stepsmith.training.engine import Engine
from stepsmith.training.job import Steps, TrainingJob
from stepsmith.training.rl.curriculum import Curriculum
from stepsmith.training.rl.history import stall
from stepsmith.training.rl.objectives import Group, PolicyLoss, Rollout, is_mixed
from stepsmith.training.rl.practice import Asked, Practice
from stepsmith.training.rollouts import Policy

_SHOWN_GROUPS, _SHOWN_SAMPLES = 3, 2


def _scorer(paths: Mapping[str, Path]) -> Callable[[tuple[Problem, str, bool]], float]:
    """Scores a problem's response strictly, as a reward, or else as evaluation does."""
    graders = {task: load_grader(path) for task, path in paths.items()}

    def score(case: tuple[Problem, str, bool]) -> float:
        problem, text, strict = case
        if needs_gold(grader := graders.get(problem.task)) and not problem.verifiable:
            return 0.0
        return reward(problem, text, grader) if strict else float(grade_problem(text, problem, grader).correct)

    return score


def _shared_out[Item, Result](work: Callable[[list[Item]], list[Result]], items: list[Item]) -> list[Result]:
    """Each worker does some of the items, and all get every result, or the same error."""
    rank, workers = dist.get_rank(), dist.get_world_size()
    parts: list[Any] = [None] * workers
    try:
        mine: list[Result] | UserError = work(items[rank::workers])
    except UserError as error:
        mine = error
    dist.all_gather_object(parts, mine)
    for part in parts:
        if isinstance(part, UserError):
            raise part
    return [parts[place % workers][place // workers] for place in range(len(items))]


def _levels(problems: Sequence[Problem], groups: Sequence[Group]) -> list[dict[str, Any]]:
    found: dict[tuple[str, int], list[Group]] = {}
    for problem, group in zip(problems, groups, strict=True):
        found.setdefault((problem.task, problem.level), []).append(group)
    return [
        {
            "task": task,
            "level": level,
            "groups": len(own),
            "mixed": sum(map(is_mixed, own)),
            "reward": fmean(rollout.reward for group in own for rollout in group),
        }
        for (task, level), own in sorted(found.items())
    ]


class RlLesson:
    def __init__(self, job: TrainingJob, practice: Practice, device: torch.device) -> None:
        settings = self._settings = practice.settings
        self._practice, self._seed = practice, job.seed
        grpo = settings.objective == "grpo"
        self._curriculum = Curriculum([p for p, _ in practice.problems], job.seed, grpo and settings.curriculum)
        self._teacher = LocalModel(settings.teacher) if settings.teacher and not grpo else None
        if self._teacher and (context := self._teacher.context) < practice.longest_row:
            raise UserError(f"rl.teacher reads {context:,} tokens, and a row may have {practice.longest_row:,}")
        self._policy = Policy(job.student, job.settings.lora, device, settings.batch_size * settings.group)
        # It comes last, since it sizes its passes by the memory that is left.
        self.engine = Engine(job.student, job.settings, device, job.seed, job.longest_row(), job.start_weights())
        self._start = [(name, weight.clone()) for name, weight in self.engine.trained_weights()] if settings.kl else []
        # Graders keep their time limits with alarm signals, which reach only a main thread, and Ray Train's is taken.
        self._graders = Processes(_scorer(practice.graders), 1)
        times = settings.validations
        self._validate_after = {settings.steps * (n + 1) // times for n in range(times)}

    def close(self) -> None:
        self._graders.close()

    def is_over(self, history: Steps) -> bool:
        return len(history) == self._settings.steps or (bool(history) and "stopped" in history[-1])

    def step(self, history: Steps) -> dict[str, Any]:
        """The next step's record."""
        settings, number = self._settings, len(history) + 1
        record: dict[str, Any] = {"step": number}
        validates = bool(settings.validations and self._practice.validation)
        if validates and not history:
            record["accuracy_before"] = self._accuracy()
        started = time.monotonic()
        drawn = [self._practice.problems[at] for at in self._curriculum.draw(settings.batch_size, history)]
        groups = self.groups(drawn, number)
        record |= self.learn(groups) | {"seconds": time.monotonic() - started}
        problems, rollouts = [problem for problem, _ in drawn], [rollout for group in groups for rollout in group]
        tokens = sum(len(rollout.tokens) for rollout in rollouts)
        record |= {
            "reward": fmean(rollout.reward for rollout in rollouts),
            "length": tokens / len(rollouts),
            # The sampled tokens' mean surprise estimates it without bias.
            "entropy": sum(rollout.surprise for rollout in rollouts) / tokens,
            "mixed": fmean(map(is_mixed, groups)),
            "cut_off": fmean(rollout.cut_off for rollout in rollouts),
            "levels": _levels(problems, groups),
        }
        recent = [*history, record]
        if settings.objective == "grpo" and number < settings.steps and (why := stall(recent, settings.patience)):
            record["stopped"] = why
        if validates and (number in self._validate_after or "stopped" in record):
            record["validation_accuracy"] = self._accuracy()
        if not history or self.is_over(recent):
            record["samples"] = self._shown(problems, groups)
        return record

    def groups(self, drawn: Sequence[Asked], number: int) -> list[Group]:
        """Every worker's graded samples, from the engine's present weights."""
        settings = self._settings

        def roll_out(mine: list[tuple[int, Asked]]) -> list[Group]:
            seeded = [
                (asked, seed_of(self._seed, "rollout", number, place, sample))
                for place, asked in mine
                for sample in range(settings.group)
            ]
            rollouts = self._graded(seeded, settings.temperature)
            for rollout, anchor in zip(rollouts, self._anchors(rollouts), strict=True):
                rollout.anchor = anchor
            return list(map(list, batched(rollouts, settings.group, strict=True)))

        self._policy.follow(self.engine.trained_weights())
        return _shared_out(roll_out, list(enumerate(drawn)))

    def learn(self, groups: Sequence[Group]) -> dict[str, float]:
        """The first update's loss and gradient's norm. With nothing to learn from, the optimizer does not step."""
        loss, settings = PolicyLoss(groups, self._settings), self._settings
        updates = range(settings.updates if loss.rows else 0)
        figures = [self.engine.step(loss.rows, settings.rate, loss) for _ in updates]
        return dict(zip(("loss", "gradient_norm"), figures[0] if figures else (0.0, 0.0), strict=True))

    def _graded(self, seeded: Sequence[tuple[Asked, int]], temperature: float) -> list[Rollout]:
        """Sampled ones get their rewards, and greedy ones evaluation's verdict."""
        most, row = self._practice.max_tokens, self._practice.longest_row
        wanted = [(prompt, seed, min(most, row - len(prompt))) for (_, prompt), seed in seeded]
        rollouts = self._policy.sample(wanted, temperature)
        ended = [(r, problem) for r, ((problem, _), _) in zip(rollouts, seeded, strict=True) if not r.cut_off]
        scores = self._graders.map((problem, self._policy.text(r), temperature > 0) for r, problem in ended)
        for (rollout, _), score in zip(ended, scores, strict=True):
            rollout.reward = score
        return rollouts

    def _anchors(self, rollouts: Sequence[Rollout]) -> Sequence[Sequence[float]]:
        rows = [rollout.row for rollout in rollouts]
        if self._teacher:
            return [likelihood.logprobs for likelihood in self._teacher.score(rows)]
        if not self._start:
            return [()] * len(rows)
        self._policy.follow(self._start)
        return list(self._policy.logprobs(rows, self._settings.temperature))

    def _accuracy(self) -> float:
        def verdicts(mine: list[Asked]) -> list[float]:
            return [rollout.reward for rollout in self._graded([(asked, 0) for asked in mine], 0)]

        self._policy.follow(self.engine.trained_weights())
        return fmean(_shared_out(verdicts, self._practice.validation))

    def _shown(self, problems: Sequence[Problem], groups: Sequence[Group]) -> list[dict[str, Any]]:
        """The first few, whatever they earned."""
        return [
            {
                "task": problem.task,
                "level": problem.level,
                "question": question_text(problem),
                "answer": problem.answer,
                "responses": [
                    {"text": self._policy.text(r), "reward": r.reward, "cut_off": r.cut_off}
                    for r in group[:_SHOWN_SAMPLES]
                ],
            }
            for problem, group in zip(problems[:_SHOWN_GROUPS], groups, strict=False)
        ]

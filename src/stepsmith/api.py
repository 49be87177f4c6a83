"""Stepsmith's problems, grader and models, for a training loop of your own. `docs/api.md` has examples.

Each function imports what it needs when it is called, and only `sample` and `evaluate` ever load torch.
"""

from __future__ import annotations  # `inspect.signature` would evaluate them, and find no Dataset.

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from stepsmith.errors import UserError
from stepsmith.records import SPLITS, Kind, Split

if TYPE_CHECKING:
    from datasets import Dataset

    from stepsmith.answers.grading import Grader, Verdict
    from stepsmith.evaluation.results import Evaluation
    from stepsmith.tasks.settings import Method
    from stepsmith.tasks.task import Task

type Text = str | Mapping[str, Any] | Sequence[Mapping[str, Any]]
"""A string, a chat message, or a list of messages."""


def dataset(
    task: str | Path | Task,
    count: int | None = None,
    *,
    split: Split = "train",
    level: int | None = None,
    size: int | None = None,
    seed: int = 0,
    instruction: str | None = None,
    system: str | None = None,
    **reading: Any,
) -> Dataset:
    """Problems with a `prompt` of messages, the gold `answer`, and the other columns that `reward` reads.

    `task` is a generated task, a Python file that defines one, a benchmark's name, or a file or folder of your own.
    No problem is in two splits, whatever the count, level and seed. `reading` takes a task's keys for files, such
    as `columns`, `kind` and `grader`.
    """
    from stepsmith.experiments.datasets import as_dataset, find_problems

    _check_split(split)
    _check_count("count", count)
    _check_count("size", size)
    problems, grader = find_problems(task, count, split, level, size, seed, reading)
    return as_dataset(problems, grader, instruction, system)


def reward(
    prompts: Sequence[Text] | None = None, completions: Sequence[Text] | None = None, **columns: Any
) -> list[float]:
    """From 0 to 1 for each completion: 1 for a right answer that is clearly stated, and 0 for a hedge or guesses.

    This is a reward function as TRL calls one. `columns` are the dataset's, with a value for each completion, and
    `answer` alone will do. `grader` may also be one grader for all, as in `grade`.
    """
    from stepsmith.answers import rewards
    from stepsmith.importing.batches import read_batch

    if completions is None:
        raise UserError("`reward` needs `completions`, as in reward(completions=[...], answer=[...])")
    return [rewards.reward(*row) for row in read_batch(prompts, completions, columns)]


def grade(
    response: Text,
    answer: str | float,
    *,
    kind: Kind | None = None,
    choices: Any = None,
    question: str = "",
    grader: str | Path | Grader | None = None,
) -> Verdict:
    """What `response` answers, as `extracted`, and whether that is `correct`, as an evaluation would judge it.

    `grader` is a function of (answer, gold), a Verifier, or a Python file that defines `grade` or `verify`.
    """
    from stepsmith.answers.grading import grade_problem
    from stepsmith.importing.batches import checked_kind, read_batch

    columns = {"answer": [answer], "kind": [checked_kind(kind)], "choices": [choices], "question": [question]}
    ((problem, text, own),) = read_batch(None, [response], columns | {"grader": grader})
    return grade_problem(text, problem, own)


def sample(model: str | Path, prompts: Text | Iterable[Text] | Dataset, *, seed: int = 0, **options: Any) -> list[str]:
    """One response to each prompt, in order, with any reasoning in think tags. A repeated prompt gets another.

    A string is a question, which is asked with the model's instruction. Messages, and a dataset's `prompt`, are sent
    as they are. `model` and `options` are as in `evaluate`.
    """
    from stepsmith.experiments.standalone import asked, open_model, write_responses
    from stepsmith.hashing import seed_of
    from stepsmith.importing.batches import read_prompts
    from stepsmith.models.inference.sampling import Request

    if unused := sorted({"votes", "all_votes", "shots", "stop"} & set(options)):
        raise UserError(f"`{unused[0]}` is an option of `evaluate`; for several samples of a prompt, repeat it")
    given = read_prompts(prompts)
    with TemporaryDirectory() as scratch:
        settings, services = open_model(os.fspath(model), options, Path(scratch))
        requests, drawn = [], Counter[Any]()
        for place, prompt in enumerate(given):
            messages = asked(prompt, settings) if isinstance(prompt, str) else prompt
            own_seed = seed_of(seed, messages, "sample", number := drawn[messages])
            drawn[messages] += 1
            requests.append(
                Request(
                    str(place), messages, number, own_seed, settings.temperature, settings.max_tokens, settings.top_p
                )
            )
        return write_responses(settings, services, requests)


def evaluate(
    model: str | Path,
    problems: str | Path | Dataset,
    *,
    out: str | Path | None = None,
    split: Split | None = None,
    limit: int | None = None,
    score_by: Method | Sequence[Method] = (),
    name: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Evaluation:
    """Score a model as `stepsmith evaluate` does. The result's `overall` has its accuracy and 95% interval.

    `model` is a hub name, a model's or adapter's folder, an alias such as champion, or with `endpoint` a served name.
    `problems` is what `dataset` gave, a file, a folder or a benchmark's name. `options` are the keys of an evaluated
    model, such as `votes`, `temperature` and `max_tokens`, and `key_env` and `reuse` for an endpoint.
    """
    from platformdirs import user_cache_path

    from stepsmith.evaluation.evaluate import evaluation_set_of, load_evaluation_set
    from stepsmith.experiments.datasets import loaded_from, refuse_generated
    from stepsmith.experiments.standalone import is_served, score_model
    from stepsmith.settings import checked
    from stepsmith.tasks.settings import TaskSettings

    _check_split(split or "test")
    _check_count("limit", limit)
    methods = [score_by] if isinstance(score_by, str) else score_by
    methods = checked(TaskSettings, {"score_by": methods or None}, "evaluate").score_by or ()
    if isinstance(problems, str | os.PathLike):
        refuse_generated(source := os.fspath(problems))
        evaluation_set = load_evaluation_set(source, split=split, limit=limit, score_by=methods, seed=seed)
    else:
        loaded = loaded_from(problems, prompted="instruction" in options or "system" in options)
        evaluation_set = evaluation_set_of(loaded, "the dataset", split=split, limit=limit, score_by=methods, seed=seed)
    model = os.fspath(model)
    with TemporaryDirectory() as scratch:
        # What a server was paid for must outlast a call that fails.
        store = out or (user_cache_path("stepsmith") if is_served(model, options) else scratch)
        return score_model(model, options, evaluation_set, Path(out or scratch), name, Path(store))


def _check_split(split: str) -> None:
    if split not in SPLITS:
        raise UserError(f"unknown split '{split}'; choose from {', '.join(SPLITS)}")


def _check_count(name: str, count: object) -> None:
    if count is not None and not (isinstance(count, Integral) and int(count) > 0):
        raise UserError(f"`{name}` must be a whole number above 0, not {count!r:.80}")

"""The problems that one entry of `tasks` asks for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from stepsmith.distributed.cores import workers_for
from stepsmith.distributed.work import Distributor
from stepsmith.errors import UserError
from stepsmith.importing.faults import SetAside
from stepsmith.importing.graders import grader_of
from stepsmith.importing.loading import load
from stepsmith.records import SPLITS, Problem, Split
from stepsmith.tasks.catalog import find_task
from stepsmith.tasks.drawing import drawn_on
from stepsmith.tasks.generation import generate
from stepsmith.tasks.probes.padding import pad_problem
from stepsmith.tasks.settings import TaskSettings
from stepsmith.tasks.task import Task


@dataclass(frozen=True)
class Collected:
    splits: dict[Split, list[Problem]]
    candidates: list[Problem]
    """Training problems from which worked examples are chosen."""
    held_out: list[Problem]
    """A source's whole validation and test splits, however few of them the run scores."""
    set_aside: list[SetAside] = field(default_factory=list)
    task: Task | None = None
    """That which generated them."""


def problems_to_generate(tasks: Mapping[str, TaskSettings]) -> int:
    """Including those that an offset skips, which have to be generated too."""
    total = 0
    for settings in (settings for name, settings in tasks.items() if settings.is_generated(name)):
        for split in SPLITS:
            asked = getattr(settings, split)
            counts = [
                *(asked.values() if isinstance(asked, dict) else [asked]),
                *settings.sizes.get(split, {}).values(),
            ]
            total += sum(count + settings.offset.get(split, 0) for count in counts if count and isinstance(count, int))
    return total


def collect(name: str, settings: TaskSettings, seed: int, distributor: Distributor | None = None) -> Collected:
    try:
        generated = settings.is_generated(name)
        collected = _generated(name, settings, seed, distributor) if generated else _loaded(name, settings)
    except UserError as error:
        raise type(error)(f"tasks.{name}: {error}") from error
    if "likelihood" in settings.methods(name) and any(p.kind != "choice" for p in collected.held_out):
        raise UserError(f"tasks.{name}: only multiple-choice problems can be scored by likelihood")
    return collected


def _generated(name: str, settings: TaskSettings, seed: int, distributor: Distributor | None) -> Collected:
    task = find_task(settings.code or settings.generator or name, name)
    drawer = partial(drawn_on, distributor, settings.code) if distributor else None

    def draw(split: Split, level: int, count: int, offset: int, size: int | None = None) -> list[Problem]:
        workers = 1 if distributor else workers_for(offset + count, users_code=bool(settings.code))
        stream = generate(
            task, count, seed=seed, split=split, level=level, size=size, offset=offset, workers=workers, drawer=drawer
        )
        problems = list(stream)
        if settings.pad_to:
            problems = [pad_problem(problem, settings.pad_to) for problem in problems]
        if task.name != name:
            problems = [replace(problem, id=f"{name}/{problem.id}", task=name) for problem in problems]
        return problems

    def levels(split: Split) -> dict[int, int]:
        count = getattr(settings, split)
        if isinstance(count, str):
            raise UserError(f"a generated task has no `{count}`; give `{split}` a number")
        return count if isinstance(count, dict) else {task.levels[0]: count}

    def problems_of(split: Split) -> Iterator[Problem]:
        offset = settings.offset.get(split, 0)
        for level, count in sorted(levels(split).items()):
            yield from draw(split, level, count, offset)
        for size, count in sorted(settings.sizes.get(split, {}).items()):
            yield from draw(split, task.levels[0], count, offset, size)

    splits = {split: list(problems_of(split)) for split in SPLITS}
    candidates = draw("train", task.levels[0], settings.examples, 0)
    return Collected(splits, candidates, splits["validation"] + splits["test"], task=task)


def _loaded(name: str, settings: TaskSettings) -> Collected:
    if settings.pad_to:
        raise UserError("`pad_to` applies to generated probes only")
    if settings.sizes:
        raise UserError("`sizes` applies to generated tasks only")
    training = settings.wants("train") and settings.train != "any"
    loaded = load(name, settings, validation=settings.wants("validation"), training=training)
    if loaded.source.grader != grader_of(settings):
        raise UserError(f"its file was imported with {loaded.source.grader}; name that as `grader`")
    problems = [problem if problem.task == name else replace(problem, task=name) for problem in loaded.ordered()]

    def take(split: Split, pool: Sequence[Problem], count: int | str) -> list[Problem]:
        pool = pool[settings.offset.get(split, 0) :]
        needed = count if isinstance(count, int) else max(count == "all", len(pool))
        if needed > len(pool):
            unscored = split != "train" and not all(problem.verifiable for problem in problems)
            why = ". Problems without a gold answer can only be trained on, unless a `grader` verifies them" * unscored
            raise UserError(f"`{split}` asks for {count} problems, and that split has {len(pool)}{why}")
        return list(pool[:needed])

    pools = {split: [problem for problem in problems if problem.split == split] for split in SPLITS}
    splits = {}
    for split, pool in pools.items():
        count = getattr(settings, split)
        if split != "train" and count:
            pool = loaded.scorable(pool)
        if isinstance(count, dict):
            by_level = (take(split, [p for p in pool if p.level == level], n) for level, n in sorted(count.items()))
            splits[split] = [problem for taken in by_level for problem in taken]
        else:
            splits[split] = take(split, pool, count)
    candidates = [problem for problem in pools["train"] if problem.verifiable]
    return Collected(splits, candidates, pools["validation"] + pools["test"], loaded.set_aside)

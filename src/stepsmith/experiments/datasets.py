"""Problems as a `datasets.Dataset` with prompts, for a trainer other than Stepsmith's, and back again."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from stepsmith.distributed.cores import workers_for
from stepsmith.errors import UserError
from stepsmith.importing import graders
from stepsmith.importing.loading import Loaded, is_stored, stored_problems
from stepsmith.importing.plugins import load_grader
from stepsmith.importing.settings import BENCHMARKS, SourceSettings, benchmark_name
from stepsmith.importing.sources import Part
from stepsmith.models.rendering import conversation
from stepsmith.models.settings import INSTRUCTION
from stepsmith.records import Problem, Split
from stepsmith.settings import checked
from stepsmith.tables import SCHEMAS, to_table
from stepsmith.tasks.catalog import NAMES, find_task, is_built_in
from stepsmith.tasks.generation import generate
from stepsmith.tasks.task import Task

if TYPE_CHECKING:
    from datasets import Dataset

log = logging.getLogger(__name__)


def find_problems(
    task: str | Path | Task,
    count: int | None,
    split: Split,
    level: int | None,
    size: int | None,
    seed: int,
    reading: Mapping[str, Any],
) -> tuple[list[Problem], Path | None]:
    """The problems of one split, and the user's grader of them if there is one."""
    if not isinstance(task, str | os.PathLike | Task):
        raise UserError(f"`task` must be a name, a path or a Task, not {type(task).__name__}")
    if not isinstance(task, Task):
        name = os.fspath(task)
        if not is_built_in(name) and not name.endswith(".py"):
            if size is not None:
                raise UserError(f"`size` applies to generated tasks only, and {name} is none")
            return _read(name, count, split, level, reading)
        task = find_task(name if is_built_in(name) else Path(name))
    if count is None:
        raise UserError(f"{task.name} is generated, so it needs a `count`")
    if unused := sorted(set(reading) - {"grader"}):
        raise UserError(f"{task.name} is generated, and takes no `{unused[0]}`")
    grader = _settings(reading).grader
    workers = workers_for(count, users_code=not is_built_in(task.name))
    level = task.levels[0] if level is None else level
    return list(generate(task, count, seed=seed, split=split, level=level, size=size, workers=workers)), grader


def _settings(reading: Mapping[str, Any]) -> SourceSettings:
    if not isinstance(reading.get("grader"), str | os.PathLike | None):
        raise UserError(
            "a dataset can name only a grader's file; for a function, use partial(stepsmith.reward, grader=...)"
        )
    return checked(SourceSettings, dict(reading), "dataset")


def _read(
    name: str, count: int | None, split: Split, level: int | None, reading: Mapping[str, Any]
) -> tuple[list[Problem], Path | None]:
    if not (Path(name).exists() or benchmark_name(name)):
        nearest = get_close_matches(name, [*NAMES, *BENCHMARKS], n=1)
        raise UserError(f"'{name}' is no task, benchmark or file" + "".join(f"; did you mean '{n}'?" for n in nearest))
    from stepsmith.evaluation.evaluate import load_named

    # Validation is always set apart, or a later call for it would get problems that this one gave for training.
    loaded = load_named(name, lambda path: _settings({**reading, "path": path}), validation=True)
    if loaded.set_aside:
        log.warning(
            "%d rows could not be read, and are left out. The first: %s", len(loaded.set_aside), loaded.set_aside[0]
        )
    pool = loaded.scorable([p for p in loaded.ordered() if p.split == split and level in (None, p.level)])
    problems = list(islice(_uncontaminated(pool, loaded) if split == "train" else pool, count))
    if len(problems) < (count or 1):
        wanted = f"{split} problems" + f" of level {level}" * (level is not None)
        if not pool:
            sizes = Counter(
                f"{p.split}, level {p.level}" if level else p.split for p in loaded.problems if p.verifiable
            )
            has = "; ".join(f"{part}: {size:,}" for part, size in sizes.items()) or "none"
            raise UserError(f"{name} has no {wanted} with a gold answer (it has {has})")
        raise UserError(f"{name} has {len(problems):,} {wanted}, too few for {count or 'a dataset'}")
    return problems, loaded.source.grader


def _uncontaminated(pool: Sequence[Problem], loaded: Loaded) -> Iterator[Problem]:
    """Matching is the slow part, so it goes only as far as the problems are wanted."""
    from stepsmith.cleaning.contamination import HeldOut

    index = HeldOut([p for p in loaded.problems if p.split != "train"], pool if loaded.source.group else ())
    dropped = 0
    for problem in pool:
        if index.match(problem) is None:
            yield problem
        else:
            dropped += 1
    if dropped:
        log.warning("%d training problems repeat held-out ones, and are left out", dropped)


def as_dataset(
    problems: Sequence[Problem], grader: Path | None, instruction: str | None, system: str | None
) -> Dataset:
    from datasets import Dataset

    instruction = INSTRUCTION if instruction is None else instruction
    prompts = [[tuple(turn) for turn in conversation(problem, instruction, system)] for problem in problems]
    table = to_table(Problem, problems)
    table = table.add_column(0, "prompt", pa.array(prompts, SCHEMAS[Problem].field("history").type))
    if grader:
        load_grader(grader)  # A faulty one is refused now, and not at the first reward.
        table = table.append_column(graders.COLUMN, pa.repeat(graders.remember(grader), len(problems)))
    return Dataset(table)


def loaded_from(rows: Dataset, *, prompted: bool) -> Loaded:
    """The problems of a dataset that `as_dataset` made. `prompted` says that the caller has chosen their prompt."""
    table = rows.with_format("arrow")[:] if hasattr(rows, "column_names") and not isinstance(rows, dict) else None
    if not (isinstance(table, pa.Table) and is_stored(table)):
        raise UserError("`problems` must be a file, a folder, a benchmark's name, or what `stepsmith.dataset` gave")
    marks = table[graders.COLUMN].unique().to_pylist() if graders.COLUMN in table.column_names else []
    if len(marks) > 1:
        raise UserError("the dataset's rows have different graders; evaluate each task by itself")
    source = SourceSettings(grader=graders.recall(marks, "the dataset"))
    problems = stored_problems([Part(Path("the dataset"), None, table)], source)
    if problems and not prompted and "prompt" in table.column_names:
        usual = [turn._asdict() for turn in conversation(problems[0], INSTRUCTION)]
        if table["prompt"][0].as_py() != usual:
            raise UserError("the dataset has a prompt of your own; give `evaluate` the same `instruction` and `system`")
    return Loaded(problems, source)


def refuse_generated(name: str) -> None:
    if is_built_in(name) and not Path(name).exists():
        raise UserError(f"{name} is generated; evaluate on stepsmith.dataset('{name}', 100, split='test')")

"""generate: problems for each split, worked examples, and probes' token rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from stepsmith.cleaning.contamination import screen
from stepsmith.distributed.work import Distributor, distributing
from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.importing.faults import SetAside, as_table
from stepsmith.models.inference.cache import ResponseCache
from stepsmith.models.sources import lineage
from stepsmith.pipeline.inputs import GenerateInputs, Runtime
from stepsmith.pipeline.replay import limited, replayed
from stepsmith.pipeline.responses import keep_responses
from stepsmith.records import SPLITS, Problem, Split
from stepsmith.tables import to_table, write_json, write_records, write_table
from stepsmith.tasks.collect import Collected, collect, problems_to_generate
from stepsmith.tasks.probes.collect import collect_answers, collect_rows
from stepsmith.tasks.probes.settings import ProbeSettings
from stepsmith.tasks.settings import Count, TaskSettings
from stepsmith.workspace import Workspace

_TEXT_VIEW_LEVEL = 3


def _pinned(task: str, candidates: Sequence[Problem], count: int, cache: ResponseCache) -> list[Problem]:
    """A growing file keeps the examples first chosen from it: other ones would change every prompt."""
    key = digest("examples", task)
    rank = {fingerprint: place for place, fingerprint in enumerate(cache.get(key) or [])}
    chosen = sorted(candidates, key=lambda problem: rank.get(problem.fingerprint, len(rank)))[:count]
    cache.put(key, [problem.fingerprint for problem in chosen])
    return chosen


def _text_view(probes: Mapping[str, ProbeSettings], split: Split, seed: int) -> list[Problem]:
    """The probes' length ladder, in words, for models that give no likelihoods."""
    problems = []
    for name, probe in probes.items():
        for length, count in probe.counts(split).items() if probe.family else ():
            task = {"generator": f"probe-{probe.family}", "pad_to": length, split: {_TEXT_VIEW_LEVEL: count}}
            problems += collect(f"{name}-{length}", TaskSettings.model_validate(task), seed).splits[split]
    return problems


def _write_probes(inputs: GenerateInputs, workspace: Workspace) -> None:
    tokenizer = lineage(*inputs.tokenizer, weights=False)[0] if inputs.tokenizer else Path()
    for split in SPLITS:
        write_table(workspace.probes(split), collect_rows(inputs.probes, split, tokenizer, inputs.seed))
    write_table(workspace.probes("answers"), collect_answers(inputs.probes, tokenizer, inputs.seed))
    as_text = [problem for split in SPLITS[1:] for problem in _text_view(inputs.probes, split, inputs.seed)]
    write_records(workspace.probes("text"), Problem, as_text)


@dataclass(frozen=True)
class Gathered:
    splits: dict[Split, list[Problem]]
    examples: list[Problem]
    contaminated: dict[Problem, str]
    """Dropped training problems, each with the id of the held-out problem that it matches."""
    set_aside: list[SetAside]
    practised: list[Problem]
    """Those that reinforcement learning draws from."""
    templated: list[str]
    """The ids of the scored problems that share their wording with others of their source."""
    sizes: dict[str, dict[str, Any]]


def _sizes(collected: Mapping[str, Collected]) -> dict[str, dict[str, Any]]:
    """All that the report needs to know of the tasks, so that it loads none of them."""
    return {
        name: {"counts": task.size.counts, "level": task.levels[0], "usual": list(task.size.usual)}
        for name, found in collected.items()
        if (task := found.task) and task.size
    }


def _for_rl(name: str, count: Count, inputs: GenerateInputs, distributor: Distributor | None) -> list[Problem]:
    task = inputs.tasks[name]
    # A file's other splits decide which of its rows are for training.
    others = {"validation": 0, "test": 0, "sizes": {}} if task.is_generated(name) else {}
    return collect(name, task.model_copy(update={"train": count, **others}), inputs.seed, distributor).splits["train"]


def gather(inputs: GenerateInputs, cache: ResponseCache, distributor: Distributor | None = None) -> Gathered:
    """Every task's problems, decontaminated before any teacher is paid."""
    collected = {name: collect(name, task, inputs.seed, distributor) for name, task in inputs.tasks.items()}
    splits = {split: [p for found in collected.values() for p in found.splits[split]] for split in SPLITS}
    set_aside = [row for found in collected.values() for row in found.set_aside]
    scored = [name for name, task in inputs.tasks.items() if task.wants("test")]
    if scored and not (splits["test"] or inputs.probes):
        raise UserError(
            f"no test problems came of {', '.join(scored)}, so nothing could be scored. Raise `test_share`, "
            "or add a task that has gold answers"
        )
    fresh = {problem.fingerprint for problem in splits["train"]}
    earlier = [problem for problem in replayed(inputs.replay)[0] if problem.fingerprint not in fresh]
    splits["train"] += limited(earlier, inputs.replay_problems)
    examples = []
    for name, task in inputs.tasks.items():
        candidates = collected[name].candidates
        examples += candidates if task.is_generated(name) else _pinned(name, candidates, task.examples, cache)

    practised = [p for name, count in (inputs.rl or {}).items() for p in _for_rl(name, count, inputs, distributor)]
    if inputs.rl == {}:
        practised = splits["train"]

    shown = {problem.id: problem for problem in (*splits["train"], *examples, *practised)}
    held_out = [problem for found in collected.values() for problem in found.held_out]
    matches, shared = screen(
        list(shown.values()), held_out, {name for name, task in inputs.tasks.items() if task.group}
    )
    splits["train"] = [problem for problem in splits["train"] if problem.id not in matches]
    examples = [problem for problem in examples if problem.id not in matches]
    practised = [problem for problem in practised if problem.id not in matches]
    templated = [problem.id for split in SPLITS[1:] for problem in splits[split] if problem.id in shared]
    contaminated = {shown[name]: match for name, match in matches.items()}
    return Gathered(splits, examples, contaminated, set_aside, practised, templated, _sizes(collected))


def run(workspace: Workspace) -> None:
    inputs = GenerateInputs.read(workspace)
    with (
        closing(ResponseCache(workspace.responses)) as cache,
        distributing(Runtime.read(workspace).cluster, problems_to_generate(inputs.tasks)) as distributor,
    ):
        found = gather(inputs, cache, distributor)
        keep_responses(workspace, "generate", cache)
    for split, problems in [*found.splits.items(), ("rl", found.practised)]:
        write_records(workspace.problems(split), Problem, problems)
        counts = ", ".join(f"{n:,} {task}" for task, n in Counter(problem.task for problem in problems).items())
        if split != "rl" or inputs.rl is not None:
            print(f"{split}: {counts or 'no problems'}")
    write_records(workspace.problems("examples"), Problem, found.examples)
    write_json(workspace.templated, found.templated)
    write_json(workspace.sizes, found.sizes)
    dropped, path = to_table(Problem, list(found.contaminated)), workspace.problems("contaminated")
    write_table(path, dropped.append_column("matches", pa.array(found.contaminated.values(), pa.string())))
    if found.contaminated:
        print(f"{len(found.contaminated):,} training problems match held-out ones and were dropped: {path}")
    write_table(workspace.problems("set_aside"), as_table(found.set_aside))
    if found.set_aside:
        print(f"{len(found.set_aside):,} rows could not be read and were set aside: {workspace.problems('set_aside')}")
    _write_probes(inputs, workspace)

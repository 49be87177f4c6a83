"""The leakage suite: nothing that the student learns from holds a validation or test problem."""

import json
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import cache

import pyarrow as pa

from stepsmith.cleaning.contamination import HeldOut
from stepsmith.gates.checkpoint import Gate
from stepsmith.gates.schema import Rows
from stepsmith.hashing import digest
from stepsmith.records import Problem, Split


def leakage_gates(
    rows: Rows,
    held_out: Sequence[Problem],
    examples: Sequence[Problem],
    probe_rows: Mapping[Split, pa.Table],
    templated: Container[str],
    practised: Sequence[Problem],
) -> Iterator[Gate]:
    index = HeldOut(held_out, templated=templated)
    ids = {problem.id: problem.id for problem in held_out}
    answers = {(problem.task, problem.answer): problem.id for problem in reversed(held_out)}
    probes = {split: list(_probe_keys(table)) for split, table in probe_rows.items()}
    probe_keys = {
        key: f"{split} token row {place + 1}"
        for split in sorted(probes.keys() - {"train"})
        for place, keys in enumerate(probes[split])
        for key in keys
    }
    held_keys = probe_keys | {problem.fingerprint: problem.id for problem in reversed(held_out)}

    def gate(name: str, shared: str, find: Callable[[Problem], str | None], enforced: bool = True) -> Gate:
        faults = [_matching(match) for match in map(cache(find), rows.problems)]
        requires = f"No trace's problem shares {shared} with a validation or test problem."
        if not enforced:
            requires = f"A problem may share {shared} with another by chance, so this is no leak by itself."
        found = f"{{faulty}} have a problem that shares {shared} with a held-out one"
        return Gate("leakage", name, requires, faults, rows.label, found, enforced=enforced)

    yield gate("ids", "its id", lambda problem: ids.get(problem.id))
    yield gate("fingerprints", "its fingerprint", lambda p: index.same_fingerprint(p) or probe_keys.get(p.fingerprint))
    yield gate("text", "its text", index.same_text)
    yield gate("near_match", "its wording", index.near)
    yield gate("answers", "its answer", lambda p: answers.get((p.task, p.answer)), enforced=False)
    yield Gate(
        "leakage",
        "quotations",
        "No trace recites a validation or test question.",
        [_matching(index.quoted(trace.whole, p)) for trace, p in zip(rows.traces, rows.problems, strict=True)],
        rows.label,
        "{faulty} recite one",
    )
    yield Gate(
        "leakage",
        "worked_examples",
        "No worked example in a prompt is a validation or test problem.",
        [_matching(ids.get(example.id) or index.match(example)) for example in examples],
        lambda place: examples[place].id,
        "{faulty} are held-out problems",
        unit="worked examples",
    )
    yield Gate(
        "leakage",
        "token_rows",
        "No training row of a probe shares its fingerprint, text or token ids with a held-out one.",
        [_matching(next(filter(None, map(held_keys.get, keys)), None)) for keys in probes.get("train", ())],
        lambda place: f"train token row {place + 1}",
        "{faulty} match a held-out one",
        unit="token rows",
    )
    if practised:
        yield Gate(
            "leakage",
            "rl_problems",
            "No problem for reinforcement learning shares its id, fingerprint, text or wording with a held-out one.",
            [_matching(ids.get(p.id) or index.match(p) or probe_keys.get(p.fingerprint)) for p in practised],
            lambda place: practised[place].id,
            "{faulty} match a held-out one",
            unit="problems",
        )


def _matching(match: str | None) -> str | None:
    return match and f"matches {match}"


def _probe_keys(table: pa.Table) -> Iterator[tuple[str, str, str]]:
    for batch in table.to_batches(64):
        for row in batch.select(["meta", "text", "input_ids"]).to_pylist():
            yield json.loads(row["meta"])["fingerprint"], digest(row["text"]), digest(row["input_ids"])

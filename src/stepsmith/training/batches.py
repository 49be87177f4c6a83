"""Which rows each step trains on, and how a step is divided among workers."""

from collections import Counter, deque
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from random import Random
from typing import TYPE_CHECKING

from stepsmith.models.packing import Pack, Row, shared_length

if TYPE_CHECKING:
    from stepsmith.models.reading import Reader


def plan_epoch(questions: Sequence[Hashable], batch_size: int, per_question: int, seed: int) -> list[list[int]]:
    """Every row once, in steps. Questions are shuffled, not rows, so that a step's rows share their prompts."""
    random = Random(seed)
    rows_of: dict[Hashable, list[int]] = {}
    for row in random.sample(range(len(questions)), len(questions)):
        rows_of.setdefault(questions[row], []).append(row)
    groups = [rows[at : at + per_question] for rows in rows_of.values() for at in range(0, len(rows), per_question)]
    random.shuffle(groups)
    queue = deque(row for group in groups for row in group)
    steps = []
    while queue:
        step: list[int] = []
        deferred: list[int] = []
        taken: Counter[Hashable] = Counter()
        while queue and len(step) < batch_size:
            row = queue.popleft()
            taken[questions[row]] += 1
            (step if taken[questions[row]] <= per_question else deferred).append(row)
        queue.extendleft(reversed(deferred))
        steps.append(step)
    return steps


def divide(rows: Sequence[Row], workers: int, pack_tokens: int, reader: Reader) -> list[list[Pack]]:
    """Each worker's packs, with about equal numbers of tokens. Rows that begin alike stay together."""
    order = sorted(range(len(rows)), key=rows.__getitem__)
    ordered = [rows[row] for row in order]
    whole = [[*prompt, *response] for prompt, response in ordered]
    shared = [shared_length(previous, ids) if reader.prefixes else 0 for previous, ids in pairwise([[], *whole])]
    sizes = [max(1, len(ids) - saved) for ids, saved in zip(whole, shared, strict=True)]
    total = sum(sizes)
    shares: list[list[int]] = [[] for _ in range(workers)]
    for row, size, end in zip(order, sizes, accumulate(sizes), strict=True):
        shares[(2 * end - size) * workers // (2 * total)].append(row)
    packed = [(share, reader.packs([rows[row] for row in share], pack_tokens)) for share in shares]
    return [[replace(pack, rows=[share[row] for row in pack.rows]) for pack in packs] for share, packs in packed]

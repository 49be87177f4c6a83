"""Prefix-tree packing: rows that begin alike share those tokens, which are then computed once.

A pack lists its tree's tokens depth first, each with its true position. A token attends to its ancestors alone,
so its logits are those that it would have in a row of its own. Where rows cannot share, a pack is a padded batch.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

Row = tuple[Sequence[int], Sequence[int]]
"""Prompt ids and response ids."""

# The most padding in a batch, as a share of its tokens.
_PADDING = 0.15


@dataclass
class Pack:
    rows: list[int] = field(default_factory=list)
    """Which of the given rows are here, in the order of their labels."""
    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    subtree_ends: list[int] = field(default_factory=list)
    """Token j is an ancestor of token i when j <= i < subtree_ends[j]."""
    sources: list[int] = field(default_factory=list)
    """For each label, the token whose logits predict it."""
    labels: list[int] = field(default_factory=list)
    lines: int = 1
    """The tokens form a batch of this many lines."""


def shared_length(a: Sequence[int], b: Sequence[int]) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _inputs(rows: Sequence[Row]) -> list[list[int]]:
    for index, (prompt, response) in enumerate(rows):
        if not prompt or not response:
            raise ValueError(f"row {index} needs at least one prompt token and one response token")
    # A row's last token is a label only.
    return [[*prompt, *response][:-1] for prompt, response in rows]


def pack_rows(rows: Sequence[Row], limit: int) -> Iterator[Pack]:
    """Packs of at most `limit` tokens. A longer row gets a pack to itself, so 0 packs nothing together."""
    inputs = _inputs(rows)
    pack = Pack()
    path: list[int] = []
    previous: list[int] = []
    for index in sorted(range(len(rows)), key=inputs.__getitem__):
        prompt, response = rows[index]
        shared = shared_length(previous, inputs[index])
        if pack.rows and len(pack.tokens) + len(inputs[index]) - shared > limit:
            yield pack
            pack, shared = Pack(), 0
        previous, start = inputs[index], len(pack.tokens)
        pack.tokens += previous[shared:]
        pack.positions += range(shared, len(previous))
        pack.subtree_ends += [0] * (len(previous) - shared)
        path = [*path[:shared], *range(start, len(pack.tokens))]
        for token in path:
            pack.subtree_ends[token] = len(pack.tokens)
        pack.rows.append(index)
        pack.sources += path[len(prompt) - 1 :]
        pack.labels += response
    if pack.rows:
        yield pack


def pad_rows(rows: Sequence[Row], limit: int) -> Iterator[Pack]:
    """As `pack_rows`, with a line for each row. Padding follows a row's end, where it cannot affect the row."""
    inputs = _inputs(rows)
    pack, width, padding = Pack(), 0, 0
    for index in sorted(range(len(rows)), key=lambda index: -len(inputs[index])):
        ids, (prompt, response) = inputs[index], rows[index]
        padding += width - len(ids)
        size = len(pack.tokens) + width
        if pack.rows and (size > limit or padding > _PADDING * size):
            yield pack
            pack = Pack()
        if not pack.rows:
            width, padding = len(ids), 0
        start = len(pack.tokens)
        pack.tokens += ids + ids[-1:] * (width - len(ids))
        pack.positions += range(width)
        pack.subtree_ends += [start + width] * width
        pack.rows.append(index)
        pack.lines = len(pack.rows)
        pack.sources += range(start + len(prompt) - 1, start + len(ids))
        pack.labels += response
    if pack.rows:
        yield pack

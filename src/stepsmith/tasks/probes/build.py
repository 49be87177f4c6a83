"""Building a family's token rows: which instances go into which split, at which lengths."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import pyarrow as pa

from stepsmith.errors import UserError
from stepsmith.hashing import seed_of
from stepsmith.records import Split
from stepsmith.tasks.generation import fingerprint_of, split_of
from stepsmith.tasks.probes.families import FAMILIES
from stepsmith.tasks.probes.family import Atoms
from stepsmith.tasks.probes.rows import Row, compose, to_table
from stepsmith.tasks.probes.vocabulary import Vocabulary, find_atoms, load_tokenizer

_VARIANTS = ("scaled", "fixed")
_TABLE_TOKENS = 2**20
# Draws in a row that may bring nothing new.
_PATIENCE = 2000


class Drawn(NamedTuple):
    id: str
    seq_len: int
    variant: str
    fingerprint: str
    atoms: Atoms


def vocabulary_for(family: str, tokenizer: Path) -> Vocabulary:
    """The atoms of `family` in the tokenizer that the folder `tokenizer` holds."""
    if family not in FAMILIES:
        raise UserError(f"'{family}' is no probe family; choose from {', '.join(FAMILIES)}")
    return find_atoms(load_tokenizer(tokenizer), FAMILIES[family])


def draw_instances(
    family: str,
    vocabulary: Vocabulary,
    split: Split,
    counts: Mapping[int, int],
    seed: int,
    asked: int | None = None,
    *,
    distinct: bool = True,
) -> Iterator[Drawn]:
    """`counts[seq_len]` instances for each length. If `distinct`, no two have the same queried facts."""
    task, draw = FAMILIES[family].task, FAMILIES[family].draw
    seen: set[str] = set()
    for seq_len, count in counts.items():
        for index in range(count):
            variant = _VARIANTS[index % 2]
            # 1, 2, 4, 8 and 16 times the facts on the card's ladder.
            multiple = min(16, max(1, seq_len // 2048)) if variant == "scaled" else 1
            rng = Random(seed_of(seed, task.name, seq_len, split, index, *[asked] * bool(asked)))
            for _ in range(_PATIENCE):
                instance = draw(rng, vocabulary.pools, multiple, asked)
                fingerprint = fingerprint_of(task.name, instance.identity)
                if split_of(fingerprint) == split and fingerprint not in seen:
                    break
            else:
                raise UserError(
                    f"only about {len(seen):,} {split} rows differ in the facts asked for; give fewer, or raise `asked`"
                )
            if distinct:
                seen.add(fingerprint)
            name = f"{family}/seq{seq_len}/{variant}/{split}/{index:05d}"
            yield Drawn(name, seq_len, variant, fingerprint, instance.atoms(seq_len))


def compose_rows(
    family: str, vocabulary: Vocabulary, split: Split, counts: Mapping[int, int], seed: int, asked: int | None = None
) -> Iterator[Row]:
    for drawn in draw_instances(family, vocabulary, split, counts, seed, asked):
        meta = {"fingerprint": drawn.fingerprint, "seed": seed, "facts": [*map(" ".join, drawn.atoms.facts)]}
        if drawn.atoms.node_values:
            meta["node_values"] = drawn.atoms.node_values
        yield compose(drawn.atoms, vocabulary, drawn.seq_len) | {
            "id": drawn.id,
            "family": family,
            "variant": drawn.variant,
            "split": split,
            "meta": json.dumps(meta),
        }


def in_tables(rows: Iterable[Row]) -> Iterator[pa.Table]:
    """`rows` in tables of about a million tokens, so that a build of any size streams."""
    remaining = iter(rows)
    for first in remaining:
        yield to_table([first, *islice(remaining, min(255, _TABLE_TOKENS // first["seq_len"]))])


def build_rows(
    family: str,
    tokenizer: Path,
    counts: Mapping[int, int],
    *,
    split: Split = "test",
    seed: int = 0,
    asked: int | None = None,
) -> pa.Table:
    """`counts[seq_len]` token rows of each length, for the tokenizer in the folder `tokenizer`."""
    rows = compose_rows(family, vocabulary_for(family, tokenizer), split, counts, seed, asked)
    return pa.concat_tables([to_table([]), *in_tables(rows)])

"""A build's dataset card, with every figure measured on the rows as they were written."""

import gzip
import json
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import combinations
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from stepsmith.records import SPLITS
from stepsmith.tasks.probes.families import FAMILIES
from stepsmith.tasks.probes.rows import Row

_SAMPLED_PER_LENGTH = 32
_OVERLAPS = {"fingerprint": "fingerprint", "ids": "input_ids", "text": "text", "answer": "answer-string"}

OPENING = "---\npretty_name: Stepsmith's CogitoProbe"
"""How every card begins, and so how an earlier one is told from a user's own README."""
_CARD = """\
{opening} {family} ({scale})
configs:
  - config_name: default
    data_files:
{files}
---

# CogitoProbe: {family}

{summary}.

Each row has facts, a repeating cycle of filler words, a query from `Q` on, and its answer between `A` and
`END`. The design and schema are those of Krzysztof Sopyła's CogitoProbe (`ksopyla/cogito-probe-{family}`);
the rows are new. To build them again:

    {command}

The ids are that tokenizer's, one for each word of `text`. Do not encode the text again. `labels` is -100
outside the answer. Score teacher-forced token accuracy, exact match, and recovered bits:
max(0, `prize_bits` + the answer's log2 probability). Show recovered bits beside those of a guesser that
knows only the training answers, since a query alone can give part of the prize away.{caveat}

## This build

{splits}

{metrics}

Gzip ratios and the entropies of a row's ids are means over the first {sampled} rows of each length.

{rungs}

## Examples

{examples}

## Split leakage

{leakage}

Within-split duplicate `input_ids`: {duplicates}.

A fingerprint names the queried facts, and its hash decides the split. Different facts often have the same
answer, so shared answer strings are no leak.
"""
_CAVEAT = "\n\n`eval` asks for one integer and is only a control; `subexpr` and `match` are the tasks."


class _Entry(NamedTuple):
    split: str
    task: str
    variant: str
    seq_len: int
    prize_bits: float
    gap: int
    fingerprint: str
    ids: bytes
    text: bytes
    answer: str


class _Sample(NamedTuple):
    text_gzip: float
    ids_gzip: float
    unigram: float
    bigram: float


def _entropy(counts: Iterable[int]) -> float:
    shares = np.fromiter(counts, float)
    shares /= shares.sum()
    return float(-(shares * np.log2(shares)).sum())


def _measure(text: bytes, ids: np.ndarray) -> _Sample:
    text_gzip, ids_gzip = (len(gzip.compress(data)) / len(data) for data in (text, ids.tobytes()))
    pairs = ids[:-1].astype(np.int64) << 32 | ids[1:]
    unigram, bigram = (_entropy(np.unique_counts(items).counts) for items in (ids, pairs))
    return _Sample(text_gzip, ids_gzip, unigram, bigram)


class RowSummary:
    """What the card needs to know of rows that are too many to keep."""

    def __init__(self) -> None:
        self.entries: list[_Entry] = []
        self.samples: dict[int, list[_Sample]] = {}
        self.examples: list[list[object]] = []

    def count(self, row: Row) -> Row:
        """Take note of `row`, and pass it on."""
        text, ids = row["text"].encode(), row["input_ids"]
        self.entries.append(
            _Entry(
                **{name: row[name] for name in (*_Entry._fields[:6], "answer")},
                fingerprint=json.loads(row["meta"])["fingerprint"],
                ids=sha256(ids).digest(),
                text=sha256(text).digest(),
            )
        )
        samples = self.samples.setdefault(row["seq_len"], [])
        if len(samples) < _SAMPLED_PER_LENGTH:
            samples.append(_measure(text, ids))
        if len(self.examples) < 3:
            self.examples.append(
                [
                    row["id"],
                    row["task"],
                    row["prize_bits"],
                    row["gap"],
                    f"`{row['query']}`",
                    f"`{row['answer']}`",
                ]
            )
        return row


def _table(rows: Iterable[Sequence[object]], *headers: str) -> str:
    return tabulate(rows, headers, tablefmt="github", floatfmt=".3f")


def _tally(values: Iterable[object]) -> str:
    return ", ".join(f"{value}: {count}" for value, count in Counter(values).items())


def _metrics(summary: RowSummary) -> list[tuple[str, object]]:
    entries = summary.entries
    lengths, prizes = [e.seq_len for e in entries], [e.prize_bits for e in entries]
    samples = [sample for rung in summary.samples.values() for sample in rung]
    means = _Sample(*map(fmean, zip(*samples, strict=True)))
    answers = Counter(e.answer for e in entries)
    return [
        ("total rows", len(entries)),
        ("token length", f"min {min(lengths)} / p50 {median(lengths):.0f} / max {max(lengths)}"),
        ("mean prize bits", f"{fmean(prizes):.3f} (min {min(prizes):.3f}, max {max(prizes):.3f})"),
        ("mean gzip ratio (text)", f"{means.text_gzip:.3f} (n={len(samples)})"),
        ("mean gzip ratio (int32 ids)", f"{means.ids_gzip:.3f}"),
        ("mean unigram entropy (bits)", f"{means.unigram:.3f}"),
        ("mean bigram entropy (bits)", f"{means.bigram:.3f}"),
        ("answer entropy (bits)", f"{_entropy(answers.values()):.3f} over {len(answers)} strings"),
        ("tasks", _tally(sorted(e.task for e in entries))),
        ("variants", _tally(e.variant for e in entries)),
        ("rungs", _tally(f"seq{length}" for length in lengths)),
    ]


def _rung(summary: RowSummary, seq_len: int) -> list[object]:
    entries = [entry for entry in summary.entries if entry.seq_len == seq_len]
    prize, gap = fmean(e.prize_bits for e in entries), fmean(e.gap for e in entries)
    return [seq_len, len(entries), prize, gap, fmean(sample.text_gzip for sample in summary.samples[seq_len])]


def write_up(summary: RowSummary, family: str, scale: str, tokenizer: str, seed: int) -> str:
    """The card, as Markdown with the hub's front matter."""
    splits = {split: [entry for entry in summary.entries if entry.split == split] for split in SPLITS}
    distinct = {
        split: {field: {getattr(entry, field) for entry in entries} for field in _OVERLAPS}
        for split, entries in splits.items()
    }
    leakage = [
        [f"{one}∩{other}", *(len(distinct[one][field] & distinct[other][field]) for field in _OVERLAPS)]
        for one, other in combinations(SPLITS, 2)
    ]
    options = f"--scale {scale} --seed {seed} --tokenizer {shlex.quote(tokenizer)}"
    return _CARD.format(
        opening=OPENING,
        family=family,
        scale=scale,
        files="\n".join(f"      - {{split: {split}, path: {split}.parquet}}" for split in SPLITS),
        summary=FAMILIES[family].task.summary,
        command=f"stepsmith probes {family} {options} --out DIR",
        caveat=_CAVEAT if family == "arith" else "",
        splits=_table([(split, len(entries)) for split, entries in splits.items()], "split", "rows"),
        metrics=_table(_metrics(summary), "metric", "value"),
        sampled=_SAMPLED_PER_LENGTH,
        rungs=_table(
            [_rung(summary, seq_len) for seq_len in summary.samples],
            *("seq_len", "n", "mean prize bits", "mean gap", "mean gzip(text)"),
        ),
        examples=_table(summary.examples, "id", "task", "prize bits", "gap", "query", "answer"),
        leakage=_table(leakage, "pair", *(f"{name} overlap" for name in _OVERLAPS.values())),
        duplicates=", ".join(f"{s}: {len(splits[s]) - len(distinct[s]['ids'])}" for s in SPLITS),
    )

"""The token view: rows in the dataset card's schema, composed id by id and never encoded again."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from tokenizers import Tokenizer

from stepsmith.errors import UserError
from stepsmith.tasks.probes.family import Atoms
from stepsmith.tasks.probes.vocabulary import ANSWER, END, QUERY, STOP, Vocabulary, spelling

IGNORED = -100
"""The label of every position outside the answer."""
LEAST_FILLER = 8
"""Every row has at least this many filler ids just before its query."""

_TEXT, _COUNT, _IDS = pa.string(), pa.int64(), pa.list_(pa.int32())
SCHEMA = pa.schema(
    {
        "id": _TEXT,
        "family": _TEXT,
        "task": _TEXT,
        "variant": _TEXT,
        "seq_len": _COUNT,
        "rung": _TEXT,
        "split": _TEXT,
        "text": _TEXT,
        "context": _TEXT,
        "query": _TEXT,
        "answer": _TEXT,
        "input_ids": _IDS,
        "attention_mask": pa.list_(pa.int8()),
        "labels": _IDS,
        "prize_bits": pa.float64(),
        "gap": _COUNT,
        "answer_start": _COUNT,
        "answer_end": _COUNT,
        "evidence_end": _COUNT,
        "meta": _TEXT,
    }
)

Row = dict[str, Any]
"""One row, with its lists of ids as NumPy arrays."""


def question_columns(atoms: Atoms) -> Row:
    return {"task": atoms.task, "query": " ".join([QUERY, *atoms.query]), "answer": " ".join(atoms.answer)}


def compose(atoms: Atoms, vocabulary: Vocabulary, seq_len: int) -> Row:
    """The columns that follow from an instance: its facts, filler, query and answer in `seq_len` ids."""
    facts = [atom for fact in atoms.facts for atom in (*fact, STOP)]
    tail = [QUERY, *atoms.query, ANSWER, *atoms.answer, END]
    room = seq_len - len(facts) - len(tail)
    if room < LEAST_FILLER:
        needed = seq_len - room + LEAST_FILLER
        raise UserError(f"a length of {seq_len} is too short for a row that needs {needed} tokens")
    filler = list(vocabulary.pools["filler"])
    cycles, rest = divmod(room, len(filler))
    context = " ".join([*facts, *[" ".join(filler)] * cycles, *filler[:rest]])
    first, cycle, last = (np.array([vocabulary.ids[a] for a in part], np.int32) for part in (facts, filler, tail))
    ids = np.concatenate([first, np.tile(cycle, cycles), cycle[:rest], last])
    start, end = seq_len - 1 - len(atoms.answer), seq_len - 1
    labels = np.full(seq_len, IGNORED, np.int32)
    labels[start:end] = ids[start:end]
    # As in the card's examples, this is where the full stop after the last queried fact stands.
    evidence_end = sum(len(fact) + 1 for fact in atoms.facts[: atoms.last_queried + 1]) - 1
    return question_columns(atoms) | {
        "seq_len": seq_len,
        "rung": f"seq{seq_len}",
        "text": " ".join([context, *tail]),
        "context": context,
        "input_ids": ids,
        "attention_mask": np.ones(seq_len, np.int8),
        "labels": labels,
        "prize_bits": atoms.prize_bits,
        "gap": start - evidence_end,
        "answer_start": start,
        "answer_end": end,
        "evidence_end": evidence_end,
    }


def to_table(rows: Sequence[Row]) -> pa.Table:
    return pa.Table.from_pylist(rows, SCHEMA)


def each_row(table: pa.Table, *columns: str) -> Iterator[Row]:
    """Some columns of each row. Lists stay in the table's memory."""
    for cells in zip(*(table[column] for column in columns), strict=True):
        yield {
            column: np.asarray(cell.values) if isinstance(cell, pa.ListScalar) else cell.as_py()
            for column, cell in zip(columns, cells, strict=True)
        }


def answer_spans(table: pa.Table) -> list[tuple[list[int], list[int]]]:
    """For each row, the ids before its answer and the ids of its answer."""
    return [
        (ids[:start].tolist(), ids[start:end].tolist())
        for ids, start, end in map(dict.values, each_row(table, "input_ids", "answer_start", "answer_end"))
    ]


def check_tokenizer(table: pa.Table, tokenizer: Tokenizer, source: str) -> None:
    """Refuse rows whose ids do not spell their text under `tokenizer`."""
    spellings: dict[int, str] = {}
    for row in each_row(table, "id", "input_ids", "text"):
        ids = row["input_ids"].tolist()
        spellings.update((token, spelling(tokenizer, token)) for token in set(ids).difference(spellings))
        if "".join(map(spellings.__getitem__, ids)) != row["text"].replace(" ", "").casefold():
            raise UserError(
                f"{source}: row {row['id']} was made for another tokenizer, and its ids do not spell its "
                "text in this one; build rows for this model with `stepsmith probes FAMILY --tokenizer MODEL`"
            )

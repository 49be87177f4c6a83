"""The token rows that the `probes` section of params.yaml asks for."""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from stepsmith.errors import UserError
from stepsmith.records import Split
from stepsmith.tasks.probes.build import build_rows, draw_instances, vocabulary_for
from stepsmith.tasks.probes.ladder import ladder
from stepsmith.tasks.probes.loading import check_rows, choose_rows, read_split, with_fingerprints
from stepsmith.tasks.probes.rows import SCHEMA, check_tokenizer, question_columns
from stepsmith.tasks.probes.settings import ProbeSettings
from stepsmith.tasks.probes.vocabulary import load_tokenizer

_NAME = pa.field("name", pa.string())
_ANSWERS = pa.schema(map(SCHEMA.field, ("task", "query", "answer")))


def _named(tables: Mapping[str, pa.Table], schema: pa.Schema) -> pa.Table:
    named = (table.add_column(0, _NAME, pa.repeat(name, table.num_rows)) for name, table in tables.items())
    return pa.concat_tables([schema.insert(0, _NAME).empty_table(), *named])


def _rows(name: str, settings: ProbeSettings, split: Split, tokenizer: Path, seed: int) -> pa.Table:
    counts = settings.counts(split)
    if settings.family:
        try:
            return build_rows(settings.family, tokenizer, counts, split=split, seed=seed, asked=settings.asked)
        except UserError as error:
            raise UserError(f"probes.{name}: {error}") from error
    source = f"probes.{name}: the {split} split of {settings.path or settings.hub}"
    table = choose_rows(read_split(name, settings, split, SCHEMA.names), counts, source)
    check_rows(table, source)
    check_tokenizer(table, load_tokenizer(tokenizer), source)
    return with_fingerprints(table, source)


def collect_rows(probes: Mapping[str, ProbeSettings], split: Split, tokenizer: Path, seed: int) -> pa.Table:
    """Each entry's rows in `split`: its `name`, then the card's columns. `tokenizer` is a local folder."""
    wanted = {name: settings for name, settings in probes.items() if settings.counts(split)}
    return _named({name: _rows(name, wanted[name], split, tokenizer, seed) for name in wanted}, SCHEMA)


def _answers(name: str, settings: ProbeSettings, tokenizer: Path, seed: int) -> pa.Table:
    if not settings.family:
        return read_split(name, settings, "train", _ANSWERS.names)
    # At least a full build's worth, and never fewer than the student sees. No filler is laid out for them.
    counts = ladder("full", "train")
    counts |= {length: max(rows, counts.get(length, 0)) for length, rows in settings.counts("train").items()}
    vocabulary, asked = vocabulary_for(settings.family, tokenizer), settings.asked
    # A family may not have that many different rows that ask for fewer values.
    drawn = draw_instances(settings.family, vocabulary, "train", counts, seed, asked, distinct=not asked)
    return pa.Table.from_pylist([question_columns(instance.atoms) for instance in drawn], _ANSWERS)


def collect_answers(probes: Mapping[str, ProbeSettings], tokenizer: Path, seed: int) -> pa.Table:
    """All that the blind guesser knows: `name`, `task`, `query` and `answer` of each entry's train split.

    They are there however few rows the run trains on.
    """
    return _named({name: _answers(name, entry, tokenizer, seed) for name, entry in probes.items()}, _ANSWERS)

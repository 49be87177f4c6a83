"""A whole build on disk: a Parquet file for each split, and the card that describes them."""

from pathlib import Path

from tqdm import tqdm

from stepsmith.errors import UserError
from stepsmith.hub import download
from stepsmith.records import SPLITS
from stepsmith.tables import replacing, write_tables
from stepsmith.tasks.probes.build import compose_rows, in_tables, vocabulary_for
from stepsmith.tasks.probes.card import OPENING, RowSummary, write_up
from stepsmith.tasks.probes.ladder import CARD_SEED, CARD_TOKENIZER, ladder
from stepsmith.tasks.probes.rows import SCHEMA


def write_dataset(
    family: str, out: Path, *, scale: str = "pilot", tokenizer: str = CARD_TOKENIZER, seed: int = CARD_SEED
) -> int:
    """Write train.parquet, validation.parquet, test.parquet and README.md into `out`, and count the rows.

    `tokenizer` is a hub name or a folder.
    """
    counts = {split: ladder(scale, split) for split in SPLITS}
    card = out / "README.md"
    if card.exists() and not card.read_bytes().startswith(OPENING.encode()):
        raise UserError(f"{card} is not a probe card and would be overwritten; choose another folder")
    vocabulary = vocabulary_for(family, download(tokenizer, weights=False))
    summary = RowSummary()
    for split in SPLITS:
        rows = compose_rows(family, vocabulary, split, counts[split], seed)
        shown = tqdm(rows, desc=split, total=sum(counts[split].values()), unit="row", delay=1)
        write_tables(out / f"{split}.parquet", SCHEMA, in_tables(map(summary.count, shown)))
    with replacing(card) as scratch:
        scratch.write_text(write_up(summary, family, scale, tokenizer, seed), encoding="utf-8")
    return len(summary.entries)

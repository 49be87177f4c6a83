"""`stepsmith probes`: build a CogitoProbe family's token rows and their dataset card."""

from pathlib import Path

import click

from stepsmith.tasks.probes.ladder import CARD_SEED, CARD_TOKENIZER, SCALES


@click.command()
@click.argument("family")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write.")
@click.option(
    "--scale",
    type=click.Choice(list(SCALES)),
    default="pilot",
    show_default=True,
    help="320 rows, or the dataset card's 10,240.",
)
@click.option("--tokenizer", default=CARD_TOKENIZER, show_default=True, help="A hub name or a folder.")
@click.option("--seed", default=CARD_SEED, show_default=True)
def command(family: str, out: Path, scale: str, tokenizer: str, seed: int) -> None:
    """Build long-context probe rows. FAMILY is arith, bits, bind or props."""
    from stepsmith.tasks.probes.dataset import write_dataset

    rows = write_dataset(family.removeprefix("probe-"), out, scale=scale, tokenizer=tokenizer, seed=seed)
    click.echo(f"Wrote {rows:,} rows to {out}. Their card is {out / 'README.md'}.")

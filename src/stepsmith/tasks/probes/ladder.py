"""The original dataset card's build: its tokenizer, its seed, and its rows at each length."""

from stepsmith.errors import UserError
from stepsmith.records import SPLITS, Split

CARD_TOKENIZER = "HuggingFaceTB/SmolLM3-3B"
CARD_SEED = 20260916
# Train, validation and test rows at each length.
_FULL = {
    1024: (4096, 256, 256),
    4096: (2048, 256, 256),
    8192: (1024, 128, 128),
    16384: (768, 128, 128),
    32768: (512, 128, 128),
}
SCALES = {"pilot": 32, "full": 1}
"""What each scale divides those counts by."""


def ladder(scale: str, split: Split) -> dict[int, int]:
    """Rows by length."""
    if scale not in SCALES:
        raise UserError(f"'{scale}' is no scale; choose from {', '.join(SCALES)}")
    return {length: rows[SPLITS.index(split)] // SCALES[scale] for length, rows in _FULL.items()}

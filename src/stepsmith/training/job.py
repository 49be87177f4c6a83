"""Everything that determines a student's weights: rows of ids or problems to practise, and settings."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from stepsmith.errors import UserError
from stepsmith.hashing import digest, seed_of
from stepsmith.models.packing import Row
from stepsmith.models.settings import ModelSettings
from stepsmith.training.batches import plan_epoch
from stepsmith.training.rl.practice import Practice
from stepsmith.training.settings import TrainSettings

Steps = list[dict[str, Any]]
"""What was measured at each optimizer step."""

HISTORY_FILE = "history.json"
WEIGHTS_FOLDER = "weights"
EARLIER_FOLDER = "earlier"
"""In a checkpoint, the weights of earlier steps that may yet be kept, in a folder for each."""
_SCHEMA = pa.schema({"question": pa.string(), "prompt": pa.list_(pa.int32()), "response": pa.list_(pa.int32())})


def kept_step(steps: Steps) -> int | None:
    """The step whose weights were chosen, or None if the last were kept unseen."""
    return next((step["kept_step"] for step in steps if "kept_step" in step), None)


def row_table(questions: Sequence[str], rows: Sequence[Row]) -> pa.Table:
    """Rows of prompt and response ids, each with a name for its question."""
    for question, (prompt, response) in zip(questions, rows, strict=True):
        if not prompt or not response:
            raise UserError(f"a training row of {question} has no {'labels' if prompt else 'prompt'}")
    return pa.table([questions, [row[0] for row in rows], [row[1] for row in rows]], schema=_SCHEMA)


@dataclass(frozen=True)
class TrainingJob:
    student: ModelSettings
    settings: TrainSettings
    seed: int
    rows: pa.Table
    validation: pa.Table
    start: bytes | None = None
    """The safetensors file of the adapter to start from."""
    code: str = ""
    """A digest of the code that trains."""
    practice: Practice | None = None
    """With this the student learns from its own samples, and there are no rows."""

    def key(self) -> str:
        """Names the checkpoints, so that changed data or settings never resume old ones."""
        data = hashlib.sha256(self.start or b"")
        for table in (self.rows, self.validation):
            for batch in table.combine_chunks().to_batches():
                data.update(batch.serialize())
        settings = [section.model_dump(mode="json") for section in (self.student, self.settings)]
        return digest(settings, self.seed, self.code, data.hexdigest(), self.practice and self.practice.key())

    def steps(self) -> list[list[int]]:
        questions, settings = self.rows["question"].to_pylist(), self.settings
        seeds = [seed_of(self.seed, "shuffle", epoch) for epoch in range(settings.epochs)]
        return [step for s in seeds for step in plan_epoch(questions, settings.batch_size, settings.per_question, s)]

    def longest_row(self) -> int:
        if self.practice:
            return self.practice.longest_row
        rows = pa.concat_tables([self.rows, self.validation])
        return pc.max(pc.add(pc.list_value_length(rows["prompt"]), pc.list_value_length(rows["response"]))).as_py()

    def start_weights(self) -> dict[str, Any] | None:
        from safetensors.torch import load

        return load(self.start) if self.start else None

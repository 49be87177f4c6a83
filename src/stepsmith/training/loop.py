"""What each Ray Train worker runs: a job's steps, with reports and checkpoints."""

import json
import math
import os
import resource
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

import psutil
import pyarrow as pa
import ray.train
import torch
from ray.train.torch import get_device

from stepsmith.errors import UserError
from stepsmith.hashing import seed_of
from stepsmith.models.packing import Row
from stepsmith.training.engine import Engine, learning_rate_at
from stepsmith.training.job import EARLIER_FOLDER, HISTORY_FILE, WEIGHTS_FOLDER, Steps, TrainingJob
from stepsmith.training.reinforcing import RlLesson

# A report waits for Ray's controller, so quick steps are reported several at a time.
_REPORT_SECONDS = 1.0


class Lesson(Protocol):
    """What a job's steps are. Every worker makes the same calls."""

    engine: Engine

    def step(self, history: Steps) -> dict[str, Any]:
        """Take the next step, and give its record, with `step`, `loss` and `gradient_norm`."""

    def is_over(self, history: Steps) -> bool: ...

    def close(self) -> None: ...


def _rows(table: pa.Table) -> list[Row]:
    return list(zip(table["prompt"].to_pylist(), table["response"].to_pylist(), strict=True))


class _Imitation:
    """Epochs over given rows. Weights that may yet be kept go into `earlier`."""

    def __init__(self, job: TrainingJob, device: torch.device, earlier: Path) -> None:
        self._job, self._steps, self._earlier = job, job.steps(), earlier
        self.engine = Engine(job.student, job.settings, device, job.seed, job.longest_row(), job.start_weights())
        times = job.settings.validations
        self._validate_after = {len(self._steps) * (n + 1) // times for n in range(times)}

    def step(self, history: Steps) -> dict[str, Any]:
        job, index, steps = self._job, len(history), len(self._steps)
        started, rows = time.monotonic(), _rows(job.rows.take(self._steps[index]))
        rate = learning_rate_at(index, steps, job.settings)
        loss, norm = self.engine.step(rows, rate)
        tokens = sum(len(prompt) + len(response) for prompt, response in rows)
        record = {"step": index + 1, "loss": loss, "learning_rate": rate, "gradient_norm": norm}
        record["tokens_per_second"] = tokens / (time.monotonic() - started)
        if index + 1 in self._validate_after and job.validation.num_rows:
            record["validation_loss"] = self.engine.loss(_rows(job.validation))
        if index + 1 in self._validate_after - {steps} and job.settings.keep == "best":
            self.engine.save_weights(self._earlier / str(index + 1))
        return record

    def is_over(self, history: Steps) -> bool:
        return len(history) == len(self._steps)

    def close(self) -> None:
        pass


def _peak_memory_gb(device: torch.device) -> float:
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device) / 2**30
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if psutil.MACOS else 2**20)


def _report_checkpoint(engine: Engine, history: Steps, reported: int, last: bool, earlier: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if last:
            engine.save_weights(Path(scratch, WEIGHTS_FOLDER))
        else:
            engine.save_checkpoint(Path(scratch))
        if ray.train.get_context().get_world_rank() == 0:
            Path(scratch, HISTORY_FILE).write_text(json.dumps(history), encoding="utf-8")
            if earlier.is_dir():
                shutil.copytree(earlier, Path(scratch, EARLIER_FOLDER), copy_function=os.link)
        ray.train.report({"steps": history[reported:]}, ray.train.Checkpoint.from_directory(scratch))


def run(job: TrainingJob, checkpoint_seconds: float) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        earlier, device = Path(scratch, EARLIER_FOLDER), get_device()
        lesson: Lesson = RlLesson(job, job.practice, device) if job.practice else _Imitation(job, device, earlier)
        with closing(lesson):
            _run(job, lesson, checkpoint_seconds, earlier)


def _run(job: TrainingJob, lesson: Lesson, checkpoint_seconds: float, earlier: Path) -> None:
    engine, rank = lesson.engine, ray.train.get_context().get_world_rank()
    history: Steps = []
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            history = json.loads(Path(folder, HISTORY_FILE).read_bytes())
            if not lesson.is_over(history):
                engine.load_checkpoint(Path(folder))
                if rank == 0 and Path(folder, EARLIER_FOLDER).is_dir():
                    shutil.copytree(Path(folder, EARLIER_FOLDER), earlier)
    reported, reported_at, saved_at = 0, time.monotonic(), time.monotonic()

    while not lesson.is_over(history):
        torch.manual_seed(seed_of(job.seed, "dropout", len(history), rank))
        history.append(lesson.step(history) | {"memory_gb": _peak_memory_gb(get_device())})
        loss, norm = history[-1]["loss"], history[-1]["gradient_norm"]
        if not (math.isfinite(loss) and math.isfinite(norm)):
            raise UserError(
                f"training diverged at step {len(history)}: the loss is {loss} and the gradient's norm is {norm}; "
                f"lower {'rl' if job.practice else 'train'}.learning_rate"
            )

        # Workers must agree on when to report, so any one's clock decides for all.
        now, last = time.monotonic(), lesson.is_over(history)
        save, report = engine.total(now - saved_at >= checkpoint_seconds, now - reported_at >= _REPORT_SECONDS)
        if save or last:
            _report_checkpoint(engine, history, reported, last, earlier)
            saved_at = time.monotonic()
        elif report:
            ray.train.report({"steps": history[reported:]})
        if save or report:
            reported, reported_at = len(history), now

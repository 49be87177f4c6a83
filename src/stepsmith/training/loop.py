"""What each Ray Train worker runs: the steps of every epoch, with reports and checkpoints."""

import json
import math
import os
import resource
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil
import pyarrow as pa
import ray.train
import torch
from ray.train.torch import get_device

from stepsmith.errors import UserError
from stepsmith.hashing import seed_of
from stepsmith.models.packing import Row
from stepsmith.training.engine import Engine, learning_rate_at
from stepsmith.training.job import EARLIER_FOLDER, HISTORY_FILE, WEIGHTS_FOLDER, TrainingJob

# A report waits for Ray's controller, so quick steps are reported several at a time.
_REPORT_SECONDS = 1.0


def _rows(table: pa.Table) -> list[Row]:
    return list(zip(table["prompt"].to_pylist(), table["response"].to_pylist(), strict=True))


def _peak_memory_gb(device: torch.device) -> float:
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device) / 2**30
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if psutil.MACOS else 2**20)


def _report_checkpoint(engine: Engine, history: list[dict[str, Any]], reported: int, last: bool, earlier: Path) -> None:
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
        _run(job, checkpoint_seconds, Path(scratch, EARLIER_FOLDER))


def _run(job: TrainingJob, checkpoint_seconds: float, earlier: Path) -> None:
    settings, device, steps = job.settings, get_device(), job.steps()
    rank = ray.train.get_context().get_world_rank()
    engine = Engine(job.student, settings, device, job.seed, job.longest_row(), job.start_weights())
    history: list[dict[str, Any]] = []
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            history = json.loads(Path(folder, HISTORY_FILE).read_bytes())
            if len(history) < len(steps):
                engine.load_checkpoint(Path(folder))
                if rank == 0 and Path(folder, EARLIER_FOLDER).is_dir():
                    shutil.copytree(Path(folder, EARLIER_FOLDER), earlier)
    validate_after = {len(steps) * (n + 1) // settings.validations for n in range(settings.validations)}
    reported, reported_at, saved_at = 0, time.monotonic(), time.monotonic()

    for index in range(len(history), len(steps)):
        started, rows = time.monotonic(), _rows(job.rows.take(steps[index]))
        torch.manual_seed(seed_of(job.seed, "dropout", index, rank))
        rate = learning_rate_at(index, len(steps), settings)
        loss, norm = engine.step(rows, rate)
        if not (math.isfinite(loss) and math.isfinite(norm)):
            raise UserError(
                f"training diverged at step {index + 1}: the loss is {loss} and the gradient's norm is {norm}; "
                "lower train.learning_rate"
            )
        tokens = sum(len(prompt) + len(response) for prompt, response in rows)
        record = {"step": index + 1, "loss": loss, "learning_rate": rate, "gradient_norm": norm}
        record["tokens_per_second"] = tokens / (time.monotonic() - started)
        record["memory_gb"] = _peak_memory_gb(device)
        if index + 1 in validate_after and job.validation.num_rows:
            record["validation_loss"] = engine.loss(_rows(job.validation))
        if index + 1 in validate_after - {len(steps)} and settings.keep == "best":
            engine.save_weights(earlier / str(index + 1))
        history.append(record)

        # Workers must agree on when to report, so any one's clock decides for all.
        now, last = time.monotonic(), len(history) == len(steps)
        save, report = engine.total(now - saved_at >= checkpoint_seconds, now - reported_at >= _REPORT_SECONDS)
        if save or last:
            _report_checkpoint(engine, history, reported, last, earlier)
            saved_at = time.monotonic()
        elif report:
            ray.train.report({"steps": history[reported:]})
        if save or report:
            reported, reported_at = len(history), now

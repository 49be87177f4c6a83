"""Watching a student train: a progress bar, and its history in MLflow as it grows."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from tqdm import tqdm

from stepsmith.tracking.settings import TrackingSettings
from stepsmith.tracking.store import TrackingUnavailable, server_uri, student_labels, tracker
from stepsmith.training.job import Steps, TrainingJob
from stepsmith.training.rl.history import as_metrics

# How long a finished training waits for a server. Publishing fills in whatever was not sent.
_PATIENCE_SECONDS = 10


def _mirror(key: str, name: str, mlruns: Path, settings: TrackingSettings, queue: SimpleQueue[Steps | str]) -> None:
    """Log steps until the queue gives the run's final status."""
    try:
        with tracker(mlruns, settings) as store:
            run = store.find(training=key) or store.start(name, training=key)
            if "stepsmith.published" in run.data.tags:
                return
            run_id = run.info.run_id
            logged = store.last_step(run_id)
            while not isinstance(steps := queue.get(), str):
                store.log_steps(run_id, steps, after=logged)
                logged = max(logged, *(step["step"] for step in steps))
            store.client.set_terminated(run_id, steps)
    except TrackingUnavailable as error:
        tqdm.write(f"{error}. Training goes on.", file=sys.stderr)


@contextmanager
def live_view(job: TrainingJob, mlruns: Path, settings: TrackingSettings) -> Iterator[Callable[[Steps], None]]:
    """A function to call with finished steps. MLflow has its own thread, so it never holds training up."""
    queue: SimpleQueue[Steps | str] = SimpleQueue()
    key = job.key()
    name, _ = student_labels(mlruns.parent, job.student.model, key)
    mirror = Thread(target=_mirror, args=(key, name, mlruns, settings, queue), daemon=True)
    mirror.start()
    status, on_traces = "FAILED", len(job.steps())
    try:
        most = on_traces + (job.practice.settings.steps if job.practice else 0)
        with tqdm(desc="Training", total=most, unit="step") as progress:

            def watch(steps: Steps) -> None:
                if not steps:
                    return
                if "reward" in (last := steps[-1]):
                    note = f"reward {last['reward']:.2f}, {last['mixed']:.0%} mixed, {last['length']:,.0f} tokens long"
                    steps = as_metrics(steps, on_traces)
                else:
                    note = f"loss {last['loss']:.3f}, {last['tokens_per_second']:,.0f} tokens/s"
                queue.put(steps)
                progress.set_postfix_str(note, refresh=False)
                progress.update(steps[-1]["step"] - progress.n)

            yield watch
        status = "FINISHED"
    finally:
        queue.put(status)
        # The embedded store always answers, and leaving it half created would spoil it.
        mirror.join(_PATIENCE_SECONDS if server_uri() else None)

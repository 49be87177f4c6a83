"""Running a job through Ray Train, and bringing back its weights and history."""

import json
import shutil
import tempfile
import threading
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath

from stepsmith.distributed import cluster
from stepsmith.distributed.cluster import ClusterSettings
from stepsmith.distributed.cores import cores
from stepsmith.errors import UserError
from stepsmith.training.job import EARLIER_FOLDER, HISTORY_FILE, WEIGHTS_FOLDER, Steps, TrainingJob

_UNFINISHED_RUNS = 3


def _follow(path: Path, watch: Callable[[Steps], None], done: threading.Event) -> None:
    with path.open("rb") as lines:
        pending, finished = b"", False
        while not finished:
            finished = done.wait(0.5)
            *whole, pending = (pending + lines.read()).split(b"\n")
            if whole:
                watch([step for line in whole for step in json.loads(line)])


def _prune(checkpoints: Path) -> None:
    """Keep only the latest few of the runs that were kept, or were interrupted and never resumed."""
    for folder in sorted(checkpoints.glob("*/"), key=lambda folder: folder.stat().st_mtime)[:-_UNFINISHED_RUNS]:
        shutil.rmtree(folder)


def train(
    job: TrainingJob,
    where: ClusterSettings,
    checkpoints: Path,
    out: Path,
    watch: Callable[[Steps], None],
    choose: Callable[[Mapping[int, Path], Steps], int] | None = None,
    keep: bool = False,
) -> Steps:
    """Train, resuming from this job's checkpoint if it has one. `watch` sees the steps as they finish.

    `choose` says which step's weights to keep. By then Ray has freed the hardware, and the checkpoint is still kept.
    With `keep` it stays afterwards too, so the same job ends at once if it is run again.
    """
    if where.address and not where.storage:
        raise UserError("cluster.storage must name a shared folder or an s3:// address for checkpoints")
    with (
        cluster.session(where, cpus=max(cores(), job.settings.workers)),
        tempfile.TemporaryDirectory() as scratch,
    ):
        # Ray reads the session's environment variables as it is imported.
        from stepsmith.training import ray_train

        live, done = Path(scratch, "steps.jsonl"), threading.Event()
        live.touch()
        follower = threading.Thread(target=_follow, args=(live, watch, done))
        follower.start()
        try:
            last = ray_train.fit(job, where, where.storage or str(checkpoints.resolve()), live)
        finally:
            done.set()
            follower.join()
    with last.as_directory() as folder:
        history = json.loads(Path(folder, HISTORY_FILE).read_bytes())
        weights = {int(earlier.name): earlier for earlier in Path(folder, EARLIER_FOLDER).glob("*")}
        weights[len(history)] = Path(folder, WEIGHTS_FOLDER)
        shutil.copytree(weights[choose(weights, history) if choose else len(history)], out, dirs_exist_ok=True)
    if not keep:
        assert last.filesystem
        last.filesystem.delete_dir(str(PurePosixPath(last.path).parent))
    _prune(checkpoints)
    return history

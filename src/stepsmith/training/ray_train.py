"""Ray Train's side of a run: workers, their process group, restarts and live reports."""

import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
import ray.train
from ray._private.services import JEMALLOC_SO
from ray.train import Checkpoint
from ray.train.backend import Backend, BackendConfig
from ray.train.v2.api.callback import UserCallback
from ray.train.v2.api.config import CheckpointConfig, FailureConfig, RunConfig, ScalingConfig
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from stepsmith.distributed import cluster
from stepsmith.distributed.bundles import from_this_node, wrap
from stepsmith.distributed.cluster import ClusterSettings
from stepsmith.errors import Outage, UserError
from stepsmith.models.carrying import carry
from stepsmith.training.gpus import gpus_per_worker
from stepsmith.training.job import TrainingJob

# jemalloc would otherwise hand each step's activations back to the system, and fault them in again.
_KEEP_FREED_MEMORY = "narenas:1,dirty_decay_ms:60000,muzzy_decay_ms:-1,lg_extent_max_active_fit:16"


class _AppendSteps(UserCallback):
    """Runs in Ray's controller, which is on the driver's node."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def after_report(self, run_context: Any, metrics: list[dict[str, Any]], checkpoint: Any) -> None:
        if "refusal" in metrics[0]:
            self._path.with_suffix(".refusal").write_text(metrics[0]["refusal"], encoding="utf-8")
        else:
            with self._path.open("a", encoding="utf-8") as lines:
                lines.write(json.dumps(metrics[0]["steps"]) + "\n")


class _FileRendezvous(Backend):
    """Workers on one machine meet in a file, because torch's rendezvous port would listen on every interface."""

    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        meeting = Path(tempfile.mkdtemp(dir=backend_config.folder), "rendezvous").as_uri()
        backend, size = backend_config.backend, len(worker_group)

        def join(rank: int) -> None:
            import torch.distributed as dist
            from ray.train.torch.config import _set_torch_distributed_env_vars

            _set_torch_distributed_env_vars()
            dist.init_process_group(backend, meeting, world_size=size, rank=rank)

        ray.get([worker_group.execute_single_async(rank, join, rank) for rank in range(size)])


@dataclass
class _EmbeddedConfig(BackendConfig):
    """Ray's controller loads this module. With Ray's own TorchConfig it would spend seconds on importing torch."""

    backend: str
    folder: str

    @property
    def backend_cls(self) -> type:
        return _FileRendezvous

    @property
    def train_func_context(self) -> type:
        from ray.train.torch.config import TorchConfigContextManager

        return TorchConfigContextManager


def _carried(job: TrainingJob) -> Callable[[TrainingJob], TrainingJob]:
    """What gives the job a worker's own copies of the files that only the driver has."""
    fetch, student, practice = from_this_node(), carry(job.student), job.practice
    teacher = carry(practice.settings.teacher) if practice and practice.settings.teacher else None
    graders = {task: wrap(path) for task, path in practice.graders.items()} if practice else {}

    def arrive(sent: TrainingJob) -> TrainingJob:
        if own := sent.practice:
            settings = own.settings.model_copy(update={"teacher": teacher and teacher.arrive(fetch)})
            own = replace(own, settings=settings, graders={task: fetch(bundle) for task, bundle in graders.items()})
        return replace(sent, student=student.arrive(fetch), practice=own)

    return arrive


def _work(config: dict[str, Any]) -> None:
    from stepsmith.training import loop  # Only workers need DeepSpeed, which is slow to import.

    job = ray.get(config["job"])
    if "root" in config:
        os.chdir(config["root"])
    else:
        job = config["arrive"](job)
    try:
        loop.run(job, config["checkpoint_seconds"])
    except UserError as error:
        # Every worker meets the same error, and a restart would only meet it again.
        ray.train.report({"refusal": str(error)})


def fit(job: TrainingJob, where: ClusterSettings, storage: str, live: Path) -> Checkpoint:
    """The finished job's last checkpoint, which holds its weights."""
    from ray.train.torch import TorchConfig

    workers, gpus = job.settings.workers, gpus_per_worker(job.settings, where)
    # A worker gets a thread for each CPU that it reserves.
    nodes = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
    fitting = [n for n in range(1, max(nodes) + 1) if sum(cpus // n for cpus in nodes) >= workers]
    resources = {"CPU": 1.0 if gpus else float(max(fitting, default=1)), "GPU": float(gpus)}
    cluster.require(workers, resources)
    backend = "nccl" if gpus else "gloo"
    # Training runs outside the worker's main thread, whose memory arena alone keeps large freed blocks.
    variables = {"DS_ACCELERATOR": "cuda" if gpus else "cpu", "MALLOC_ARENA_MAX": "1"}
    config: dict[str, Any] = {"job": ray.put(job), "checkpoint_seconds": where.checkpoint_seconds}
    if where.address:
        config["arrive"] = _carried(job)
    else:
        config["root"] = str(Path.cwd())
        # An embedded Ray has a private home folder, and models are cached in the user's.
        variables["HOME"] = str(Path.home())
        if not gpus and JEMALLOC_SO and "LD_PRELOAD" not in os.environ:
            # Packs of ever new lengths fragment glibc's heap, until searching it takes a sixth of a CPU's time.
            variables |= {"LD_PRELOAD": JEMALLOC_SO, "MALLOC_CONF": _KEEP_FREED_MEMORY}
    trainer = DataParallelTrainer(
        _work,
        train_loop_config=config,
        backend_config=TorchConfig(backend) if where.address else _EmbeddedConfig(backend, str(live.parent)),
        scaling_config=ScalingConfig(num_workers=workers, use_gpu=bool(gpus), resources_per_worker=resources),
        run_config=RunConfig(  # type: ignore[arg-type]  # Ray annotates it with the earlier API's class.
            name=job.key(),
            storage_path=storage,
            failure_config=FailureConfig(max_failures=where.restarts),
            checkpoint_config=CheckpointConfig(num_to_keep=1),
            worker_runtime_env={"env_vars": variables},
            callbacks=[_AppendSteps(live)],
        ),
    )
    try:
        result = trainer.fit()
    except SystemExit:
        # Ray Train answers Ctrl-C by exiting with a status of success.
        raise KeyboardInterrupt from None
    except ray.train.WorkerGroupError as error:
        rank, cause = next(iter(error.worker_failures.items()))
        raise UserError(f"worker {rank} failed {where.restarts + 1} times; the last time with: {cause}") from error
    except (ray.train.ControllerError, ray.exceptions.RayError) as error:
        # Most often Ray has killed its own controller, for want of memory.
        reason = str(getattr(error, "controller_failure", error)).strip().partition("\n")[0]
        raise Outage(f"Ray stopped the training, which goes on from its checkpoint next time: {reason}") from error
    if (refusal := live.with_suffix(".refusal")).exists():
        raise UserError(refusal.read_text(encoding="utf-8"))
    assert result.checkpoint
    return result.checkpoint

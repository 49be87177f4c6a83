"""Whether training takes GPUs. Ray counts those on the nodes that are up, and never asks if torch can use them."""

import sys

import ray
from ray._private.state import state

from stepsmith.distributed.cluster import ClusterSettings, require
from stepsmith.errors import UserError
from stepsmith.training.settings import TrainSettings


def _fault() -> str | None:
    """Why torch cannot use this machine's GPUs."""
    import torch

    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} is built without CUDA"
    try:
        torch.cuda.init()
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    return None


def gpus_per_worker(settings: TrainSettings, where: ClusterSettings) -> int:
    if (wanted := settings.gpus_per_worker) == 0:
        return 0
    present = ray.cluster_resources().get("GPU")
    if wanted == "auto" and not (present or (state.get_max_resources_from_cluster_config() or {}).get("GPU")):
        if where.address:
            print("The cluster has no GPU, so training takes its CPUs.", file=sys.stderr)
        return 0
    require(settings.workers, {"GPU": 1})
    if not present:
        print("Waiting for a node with a GPU. `ray status` shows how it is getting on.", file=sys.stderr)
    fault = ray.get(ray.remote(num_cpus=0, num_gpus=1)(_fault).remote()) if where.address else _fault()
    if not fault:
        return 1
    if wanted == "auto" and not where.address:
        print(f"Training takes the CPU, as torch cannot use the GPU: {fault}", file=sys.stderr)
        return 0
    raise UserError(f"torch cannot use the GPU: {fault}. Mend that, or set train.gpus_per_worker to 0")

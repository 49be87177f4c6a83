"""The Ray session: an embedded one that stays on this machine, or a cluster's."""

import logging
import math
import os
import re
import secrets
import shlex
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from pydantic import NonNegativeFloat, NonNegativeInt, model_validator

import stepsmith
from stepsmith.environment import DEFAULTS, setting
from stepsmith.errors import Outage, UserError
from stepsmith.settings import Section


class ClusterSettings(Section):
    """Where the work runs. A change here reruns nothing."""

    address: str | None = None
    """A Ray cluster's address, as `host:port`. Without one, Ray starts and stops on this machine."""
    storage: str | None = None
    """Where checkpoints go: a folder that every node shares, or an `s3://` address."""
    checkpoint_seconds: NonNegativeFloat = 60
    """The time between checkpoints."""
    restarts: NonNegativeInt = 2
    """How many times work resumes by itself after a worker dies."""
    distribute: bool = True
    """Whether generation, cleaning, sampling and scoring use the cluster, as training always does. Without a cluster,
    whether sampling and scoring use all of this machine's GPUs."""
    min_rows: NonNegativeInt = 50_000
    """Fewer problems than this are generated, and fewer traces cleaned, sooner than workers would start."""

    @model_validator(mode="before")
    @classmethod
    def _read_the_earlier_name(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "spread" not in given:
            return given
        if "distribute" in given:
            raise ValueError("`spread` is an earlier name of `distribute`; give only `distribute`")
        return {"distribute" if key == "spread" else key: value for key, value in given.items()}

    def distributes(self, rows: int | None = None) -> bool:
        """Whether work on so many rows goes to the cluster. A model's work, with no count, always does."""
        return bool(self.address) and self.distribute and (rows is None or rows >= self.min_rows)


_CONNECT_SECONDS = 20
# Ray reads a token once in a process, so all of its embedded sessions share one.
_TOKEN = secrets.token_hex(32)
_QUIET = {
    "RAY_DEDUP_LOGS": "0",
    # A thread that outlives the session would otherwise start a Ray of its own, without the precautions below.
    "RAY_ENABLE_AUTO_CONNECT": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.25",
    "RAY_TRAIN_METRICS_ENABLED": "0",
}
_EMBEDDED = {
    "GLOO_SOCKET_IFNAME": "lo0" if psutil.MACOS else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    # Despite its name, this makes Ray bind to 127.0.0.1 on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    # At Ray's default priority, any busy program leaves training a twentieth of a core.
    "RAY_worker_niceness": "0",
}


@contextmanager
def session(settings: ClusterSettings, cpus: int = 1) -> Iterator[None]:
    """Be connected to Ray. An embedded one has `cpus` CPUs, and none of its processes outlives the block."""
    variables = {**_QUIET, **{name: os.environ[name] for name in DEFAULTS}}
    connection = _join(settings.address, variables) if settings.address else _embedded(cpus)
    with setting(**variables), connection:
        yield


def shipped_code() -> dict[str, list[str]]:
    """What has Ray carry Stepsmith's modules to each node. Workers need no bytecode, pages or workspace template."""
    return {"py_modules": list(stepsmith.__path__), "excludes": ["?*.*", "!*.py", "__pycache__", "/template"]}


@contextmanager
def _join(address: str, variables: dict[str, str]) -> Iterator[None]:
    import ray

    runtime = {"env_vars": variables, **shipped_code()}
    try:
        # Ray itself would keep trying for many minutes.
        if place := re.fullmatch(r"\[?([^/\]]+)\]?:(\d+)", address):
            socket.create_connection((place[1], int(place[2])), timeout=_CONNECT_SECONDS).close()
        ray.init(address, runtime_env=runtime, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ray.exceptions.AuthenticationError) as error:
        kind = Outage if isinstance(error, OSError) else UserError
        raise kind(f"cluster.address: cannot join Ray at {address}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _embedded(cpus: int) -> Iterator[None]:
    before = set(psutil.Process().children())
    started: set[psutil.Process] = set()
    private = {**_EMBEDDED, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _TOKEN}
    with tempfile.TemporaryDirectory() as home, setting(**private):
        # Ray asks cloud providers' metadata services about the host unless its home folder holds this file.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}", encoding="utf-8")
        import ray
        from ray._private import ray_constants

        ray_constants.ENABLE_RAY_CLUSTER = False  # The program may have imported Ray before the variable was set.
        try:
            with setting(HOME=home):
                ray.init(
                    "local",
                    num_cpus=cpus,
                    # Ray starts workers through a shell, and would wait for ever if this path held a space.
                    runtime_env={"py_executable": shlex.quote(sys.executable)},
                    include_dashboard=False,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                )
            # What the driver starts later, within the block, is not Ray's to end.
            started = set(psutil.Process().children()) - before
            yield
        finally:
            processes = []
            for parent in started or set(psutil.Process().children()) - before:
                with suppress(psutil.NoSuchProcess):
                    processes += [parent, *parent.children(recursive=True)]
            ray.shutdown()
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def on_node(node_id: str | None = None) -> dict[str, Any]:
    """Options for a task that runs on a node, by default this one, however busy it is."""
    import ray

    return {"num_cpus": 0, "label_selector": {"ray.io/node-id": node_id or ray.get_runtime_context().get_node_id()}}


def _will_grow(name: str) -> bool:
    """Whether the autoscaler can add more of a resource."""
    import ray
    from ray._private.state import state

    return (state.get_max_resources_from_cluster_config() or {}).get(name, 0) > ray.cluster_resources().get(name, 0)


def nodes(for_a_model: bool = False) -> dict[str, dict[str, float]]:
    """The resources of each node that is up, by its id. A model waits for the first GPU that the autoscaler has."""
    import ray

    if for_a_model and not ray.cluster_resources().get("GPU") and _will_grow("GPU"):
        print("Waiting for a node with a GPU. `ray status` shows how it is getting on.", file=sys.stderr)
        ray.get(ray.remote(num_cpus=0, num_gpus=1)(lambda: None).remote())
    return {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}


def fitting(resources: Mapping[str, float], each: Mapping[str, float]) -> int:
    """How many workers a node holds."""
    return min(int(resources.get(name, 0) // amount) for name, amount in each.items() if amount)


def room(each: Mapping[str, float]) -> float:
    """How many workers the nodes hold. There is no telling while the autoscaler can add more."""
    if any(_will_grow(name) for name, amount in each.items() if amount):
        return math.inf
    return sum(fitting(resources, each) for resources in nodes().values())


def require(workers: int, each: dict[str, float]) -> None:
    """Refuse to wait for resources that a cluster of fixed size will never have."""
    if (held := room(each)) < workers:
        wanted = " and ".join(f"{amount:g} {name}" for name, amount in each.items() if amount)
        raise UserError(f"train.workers asks for {workers} with {wanted} each, and there is room for {held}")

"""The Ray session: an embedded one that stays on this machine, or a cluster's."""

import logging
import os
import re
import secrets
import shlex
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil
from pydantic import NonNegativeFloat, NonNegativeInt, model_validator

import stepsmith
from stepsmith.environment import DEFAULTS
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
    """Whether generation, cleaning, sampling and scoring use the cluster too. Training always does."""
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
    "RAY_DATA_LOG_LEVEL": "CRITICAL",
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
    with patch.dict(os.environ, variables), connection:
        yield


@contextmanager
def _join(address: str, variables: dict[str, str]) -> Iterator[None]:
    import ray

    runtime = {"env_vars": variables, "py_modules": [str(Path(stepsmith.__file__).parent)]}
    try:
        # Ray itself would keep trying for many minutes.
        if place := re.fullmatch(r"\[?([^/\]]+)\]?:(\d+)", address):
            socket.create_connection((place[1], int(place[2])), timeout=_CONNECT_SECONDS).close()
        # Ray's core would print harmless notes about Ray Data's actors as errors.
        with patch.dict(os.environ, RAY_BACKEND_LOG_LEVEL=os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")):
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
    before = psutil.Process().children(recursive=True)
    private = {**_EMBEDDED, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _TOKEN}
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, private):
        # Ray asks cloud providers' metadata services about the host unless its home folder holds this file.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}", encoding="utf-8")
        import ray

        try:
            with patch.dict(os.environ, HOME=home):
                ray.init(
                    "local",
                    num_cpus=cpus,
                    # Ray starts workers through a shell, and would wait for ever if this path held a space.
                    runtime_env={"py_executable": shlex.quote(sys.executable)},
                    include_dashboard=False,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                )
            yield
        finally:
            started = [p for p in psutil.Process().children(recursive=True) if p not in before]
            ray.shutdown()
            for process in started:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def on_this_node() -> dict[str, Any]:
    """Options for a task or actor that runs beside the driver, however busy its node is."""
    import ray

    return {"num_cpus": 0, "label_selector": {"ray.io/node-id": ray.get_runtime_context().get_node_id()}}


def require(workers: int, each: dict[str, float]) -> None:
    """Refuse to wait for resources that a cluster of fixed size will never have."""
    import ray
    from ray._private.state import state

    present, possible = ray.cluster_resources(), state.get_max_resources_from_cluster_config() or {}
    if any(possible.get(name, 0) > present.get(name, 0) for name, amount in each.items() if amount):
        return
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    room = sum(min(int(node.get(name, 0) // amount) for name, amount in each.items() if amount) for node in nodes)
    if room < workers:
        wanted = " and ".join(f"{amount:g} {name}" for name, amount in each.items() if amount)
        raise UserError(f"train.workers asks for {workers} with {wanted} each, and there is room for {room}")

"""Prefect's server, MLflow's and the workspace's flows, started together and stopped together."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
from filelock import FileLock, Timeout

from stepsmith.distributed.processes import child, interrupt_on_hangup
from stepsmith.errors import UserError
from stepsmith.orchestration.home import announce, login, prefect_environ
from stepsmith.params import Params, load_params
from stepsmith.tracking import MLFLOW_PORT_VARIABLE
from stepsmith.tracking import server as mlflow_server
from stepsmith.tracking.addresses import HOST, loopback, team_mlflow
from stepsmith.tracking.store import tracker
from stepsmith.workspace import Workspace

_SERVE = "flows/serve.py"
_START_SECONDS = 300
# Prefect gives a cancelled run 30 s before it kills it.
_CANCEL_SECONDS = 45


@dataclass(frozen=True)
class _Server:
    name: str
    port: int
    arguments: list[str]
    health: str
    environ: dict[str, str]

    def log(self, workspace: Workspace) -> Path:
        return workspace.cache / f"{self.name.lower()}-server.log"


def _prefect(workspace: Workspace, port: int) -> _Server:
    environ = {
        # By default any page that is open in the user's browser may call the API, and so start runs.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"{loopback(port)},http://localhost:{port}",
        "PREFECT_UI_API_URL": f"{loopback(port)}/api",
        # By default the pages are unpacked into the installation, which may be read-only.
        "PREFECT_UI_STATIC_DIRECTORY": str(workspace.cache.resolve() / "prefect-pages"),
    }
    arguments = ["prefect", "server", "start", "--host", HOST, "--port", str(port)]
    return _Server("Prefect", port, arguments, "api/health", environ)


def _mlflow(workspace: Workspace, port: int) -> _Server:
    environ = {mlflow_server.LOGIN_VARIABLE: login(workspace)}
    return _Server("MLflow", port, [mlflow_server.__name__, str(port)], "health", environ)


def _require_ports(servers: list[_Server]) -> None:
    with ExitStack() as held:
        for server in servers:
            try:
                held.enter_context(socket.create_server((HOST, server.port)))
            except OSError as error:
                raise UserError(
                    f"{server.name} cannot listen on port {server.port}: {os.strerror(error.errno or 0).lower()}. "
                    f"Choose another with --{server.name.lower()}-port"
                ) from error


def _answers(server: _Server) -> bool:
    try:
        return httpx2.get(f"{loopback(server.port)}/{server.health}", trust_env=False).is_success
    except httpx2.TransportError:
        return False


def _require_running(running: list[tuple[_Server, subprocess.Popen[str]]], workspace: Workspace) -> None:
    for server, process in running:
        if process.poll() is not None:
            raise UserError(f"{server.name}'s server stopped with status {process.poll()}; see {server.log(workspace)}")


def _run(workspace: Workspace, params: Params, servers: list[_Server], environ: dict[str, str]) -> None:
    with ExitStack() as stack:
        running = []
        for server in servers:
            if server.name == "MLflow":
                # Opening the store makes it, and mends its artifacts' addresses if the workspace has moved.
                with tracker(workspace.mlruns, params.tracking):
                    pass
            command = [sys.executable, "-P", "-m", *server.arguments]
            log = stack.enter_context(server.log(workspace).open("w"))
            started = child(command, cwd=workspace.root, env=environ | server.environ, stdout=log, stderr=log)
            running.append((server, stack.enter_context(started)))
        deadline = time.monotonic() + _START_SECONDS
        for server in servers:
            while not _answers(server):
                _require_running(running, workspace)
                if time.monotonic() > deadline:
                    raise UserError(f"{server.name}'s server does not answer; see {server.log(workspace)}")
                time.sleep(0.25)
        if servers:
            announce(workspace, sys.stdout)
        # The flows stop first, while Prefect's server can still record their runs as cancelled.
        started = child(
            [sys.executable, _SERVE], grace=_CANCEL_SECONDS, stops_its_children=True, cwd=workspace.root, env=environ
        )
        flows = stack.enter_context(started)
        while flows.poll() is None:
            _require_running(running, workspace)
            time.sleep(0.5)
        sys.exit(flows.returncode)


def serve(workspace: Workspace, prefect_port: int, mlflow_port: int) -> None:
    """Serve until interrupted. A server that the environment names is used in place of a local one."""
    params = load_params(workspace.params)
    direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), HOST]))
    environ = (
        os.environ
        | prefect_environ(workspace)
        | {
            MLFLOW_PORT_VARIABLE: str(mlflow_port),
            "PYTHONUNBUFFERED": "1",
            # A proxy would otherwise be sent what is meant for the local servers.
            "no_proxy": direct,
        }
    )
    servers = []
    if not os.environ.get("PREFECT_API_URL"):
        servers.append(_prefect(workspace, prefect_port))
        environ["PREFECT_API_URL"] = f"{loopback(prefect_port)}/api"
    if not team_mlflow():
        servers.append(_mlflow(workspace, mlflow_port))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    interrupt_on_hangup()
    try:
        with FileLock(workspace.cache / "ui.lock", blocking=False), suppress(KeyboardInterrupt):
            _require_ports(servers)
            print("Starting...", file=sys.stderr)
            _run(workspace, params, servers, environ)
    except Timeout as error:
        raise UserError("`stepsmith ui` is already running in this workspace") from error

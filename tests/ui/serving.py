"""`stepsmith ui` as a user starts it, and Prefect's API for watching it."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from prefect.client.base import PrefectHttpxSyncClient

UI = [str(Path(sys.executable).with_name("stepsmith")), "ui"]


def without_servers(**variables):
    return {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "MLFLOW_"))} | variables


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


def until(condition, seconds=900):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.5)
    return found


@dataclass
class Served:
    root: Path
    process: subprocess.Popen
    log: Path
    prefect: str
    mlflow: str
    client: PrefectHttpxSyncClient

    def api(self, path, **body):
        """Prefect answers 503 when two writes to SQLite meet, and leaves it to its own client to try again."""
        return self.client.post(f"{self.prefect}/api/{path}", json=body).json()

    def deployment(self, flow="pipeline"):
        (found,) = self.api("deployments/filter", flows={"name": {"any_": [flow]}})
        return found

    def start(self, **parameters):
        return self.api(f"deployments/{self.deployment()['id']}/create_flow_run", parameters=parameters)["id"]

    def run(self, run_id):
        return self.api("flow_runs/filter", flow_runs={"id": {"any_": [run_id]}})[0]

    def of_run(self, kind, run_id):
        return self.api(f"{kind}/filter", flow_runs={"id": {"any_": [run_id]}})

    def ended(self, run_id):
        until(lambda: self.run(run_id)["state_type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED"))
        return self.run(run_id)["state"]


@contextmanager
def served(root):
    (prefect, mlflow), log = free_ports(), root.with_suffix(".log")
    command = [*UI, "--prefect-port", str(prefect), "--mlflow-port", str(mlflow)]
    options = {"cwd": root, "env": without_servers(), "start_new_session": True}
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file, **options) as process:
        try:
            until(lambda: process.poll() is not None or "Ctrl-C stops" in log.read_text())
            assert process.poll() is None, log.read_text()
            with PrefectHttpxSyncClient(timeout=60) as client:
                yield Served(root, process, log, f"http://127.0.0.1:{prefect}", f"http://127.0.0.1:{mlflow}", client)
        finally:
            process.send_signal(signal.SIGTERM)

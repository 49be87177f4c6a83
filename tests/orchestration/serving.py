"""`stepsmith ui` as a user starts it, and Prefect's API for watching it."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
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


class Served:
    def __init__(self, root, client):
        self.root, self.client, self.log, self.ports = root, client, root.with_suffix(".log"), free_ports()
        self.prefect, self.mlflow = (f"http://127.0.0.1:{port}" for port in self.ports)

    def launch(self):
        command = [*UI, f"--prefect-port={self.ports[0]}", f"--mlflow-port={self.ports[1]}"]
        options = {"cwd": self.root, "env": without_servers(), "start_new_session": True}
        with self.log.open("w") as file:
            self.process = subprocess.Popen(command, stdout=file, stderr=file, **options)
        until(lambda: self.process.poll() is not None or "Ctrl-C stops" in self.log.read_text())
        assert self.process.poll() is None, self.log.read_text()
        self.login = Path(self.printed("Login").removeprefix("in ")).read_text()
        self.client.auth = tuple(self.login.split(":"))

    def printed(self, label):
        return re.search(rf"^{label}: +(.+)", self.log.read_text(), re.MULTILINE)[1]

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

    def logs(self, run_id):
        return "\n".join(log["message"] for log in self.api("logs/filter", logs={"flow_run_id": {"any_": [run_id]}}))

    def ended(self, run_id):
        until(lambda: self.run(run_id)["state_type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED"))
        return self.run(run_id)["state"]


@contextmanager
def served(root):
    with PrefectHttpxSyncClient(timeout=60) as client:
        ui = Served(root, client)
        try:
            ui.launch()
            yield ui
        finally:
            ui.process.terminate()
            ui.process.wait()

"""The pipeline as a Prefect flow, with one task for each stage of dvc.yaml: `python flows/pipeline.py`."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from graphlib import TopologicalSorter
from pathlib import Path

from stepsmith import environment

ROOT = Path(__file__).resolve().parent.parent

# Prefect reads its settings as it is imported.
environment.apply()
os.environ.setdefault("PREFECT_HOME", str(ROOT / ".cache/prefect"))

from dvc.repo import Repo  # noqa: E402
from filelock import FileLock  # noqa: E402
from prefect import State, flow, get_run_logger, task  # noqa: E402


def stage_graph(root: Path) -> dict[str, list[str]]:
    """Each stage with those that it needs, in an order that runs them first."""
    with Repo(str(root)) as repo:
        needs = {stage.name: [needed.name for needed in repo.index.graph[stage]] for stage in repo.index.stages}
    return {name: needs[name] for name in TopologicalSorter(needs).static_order()}


@task(task_run_name="{name}")
def run_stage(root: Path, name: str) -> None:
    """Have DVC bring one stage up to date, with its output as the task's log."""
    command = [sys.executable, "-m", "dvc", "repro", "--single-item", name]
    environ = {**os.environ, "PYTHONUNBUFFERED": "1", "TQDM_MININTERVAL": "15"}
    # Ending DVC alone would leave the stage running, so they get a process group.
    with subprocess.Popen(
        command,
        cwd=root,
        env=environ,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        process_group=0,
    ) as process:
        try:
            for line in filter(str.strip, process.stdout or ()):
                get_run_logger().info("%s", line.rstrip())
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGINT)
            raise
    if process.returncode:
        raise RuntimeError(f"Stage {name} failed; its log says why.")


@flow(name="pipeline")
def pipeline(root: Path = ROOT) -> None:
    """Run the stages one at a time, since each uses the whole machine. Overlapping runs queue."""
    with FileLock(root / ".cache/pipeline.lock"):
        states: dict[str, State[None]] = {}
        for name, needs in stage_graph(root).items():
            upstream = [states[needed] for needed in needs]
            states[name] = run_stage(root=root, name=name, wait_for=upstream, return_state=True)
            states[name].result()


if __name__ == "__main__":
    pipeline()

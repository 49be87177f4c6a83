"""A running engine: on loopback, behind a key of its own, and gone when its block ends."""

import os
import secrets
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx2

from stepsmith.distributed.processes import child
from stepsmith.errors import UserError
from stepsmith.models.inference.engines.programs import HOST, Plan, Program
from stepsmith.models.inference.local.drawing import Job

_START_SECONDS, _LAST_LINES = 3600, 12
# These would give it our libraries in place of its own.
_OUR_PYTHON = {"PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV"}


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as taken:
        return int(taken.getsockname()[1])


def _is_ready(client: httpx2.Client) -> bool:
    with suppress(httpx2.TransportError):
        return client.get("/health", timeout=5).is_success
    return False


@contextmanager
def serving(program: Program, plan: Plan, further: Sequence[str]) -> Iterator[Callable[[Job], list[int]]]:
    """Gives a function from a job to its tokens, which many threads may call at once."""
    path, port, key = program.find(), _free_port(), secrets.token_hex()
    command = [str(path), *program.arguments(plan), *further, "--host", HOST, "--port", str(port)]
    environment = {name: value for name, value in os.environ.items() if name not in _OUR_PYTHON} | program.environment
    environment |= {program.key_variable: key, "PATH": os.pathsep.join([str(path.parent), *os.get_exec_path()])}
    with (
        NamedTemporaryFile() as log,
        httpx2.Client(
            base_url=f"http://{HOST}:{port}",
            headers={"Authorization": f"Bearer {key}"},
            # A server may close an idle connection just as it is used again.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
            timeout=None,
            trust_env=False,
        ) as client,
        child(command, stdout=log, stderr=subprocess.STDOUT, env=environment) as process,
    ):

        def failure(what: str) -> UserError:
            lines = Path(log.name).read_text(encoding="utf-8", errors="replace").splitlines()[-_LAST_LINES:]
            return UserError("\n  ".join([f"{program.name} {what}. Its last lines:", *lines]))

        def draw(job: Job) -> list[int]:
            sampling = {"temperature": job.temperature, "top_p": job.top_p, "seed": job.random.getrandbits(31)}
            try:
                reply = client.post(program.route, json={"prompt": job.prompt, **sampling, **program.options(job)})
            except httpx2.TransportError as error:
                raise failure("stopped answering") from error
            if not reply.is_success:
                raise failure(f"refused a sample ({reply.text[:500]})")
            return program.tokens(reply.json())

        deadline = time.monotonic() + _START_SECONDS
        while not _is_ready(client):
            if process.poll() is not None:
                raise failure(f"ended with status {process.returncode} as it started")
            if time.monotonic() > deadline:
                raise failure(f"was not ready after {_START_SECONDS // 60} minutes")
            time.sleep(0.2)
        yield draw

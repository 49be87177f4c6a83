"""The workspace that a flow belongs to, the login of its servers, and the environment in which Prefect works for it.

Whoever has the login can run code as the workspace's owner.
"""

import os
import re
import secrets
from pathlib import Path
from typing import TextIO
from urllib.parse import urlsplit

from filelock import FileLock

from stepsmith.errors import UserError
from stepsmith.tracking.addresses import HOST
from stepsmith.workspace import Workspace

_VARIABLE = "STEPSMITH_WORKSPACE"
_OWNER_ONLY = 0o600


def login_file(workspace: Workspace) -> Path:
    return workspace.cache.resolve() / "ui-login"


def login(workspace: Workspace) -> str:
    """`user:password`, made at the first call."""
    path = login_file(workspace)
    with (
        FileLock(path.with_suffix(".lock")),
        os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, _OWNER_ONLY), "r+", encoding="utf-8-sig") as file,
    ):
        path.chmod(_OWNER_ONLY)
        if not (text := file.read().strip()):
            path.write_text(text := f"admin:{secrets.token_hex(16)}", encoding="utf-8")
    # Prefect's server fails on other characters.
    if not re.fullmatch(r"\w+:[!-~]+", text, re.ASCII):
        raise UserError(f"{path} must hold user:password in ASCII, without spaces. Delete it to get a new password")
    return text


def announce(workspace: Workspace, output: TextIO) -> None:
    """Only a terminal is shown the password, since any other output may be a log."""
    shown = f"{login(workspace)}, kept " if output.isatty() else ""
    print(f"Login:     {shown}in {login_file(workspace)}", file=output, flush=True)


def home() -> Workspace:
    return Workspace(Path(os.environ.get(_VARIABLE, ".")).resolve())


def prefect_environ(workspace: Workspace) -> dict[str, str]:
    """What to add to the environment. The workspace's login is never sent to another machine."""
    root, url = workspace.root.resolve(), os.environ.get("PREFECT_API_URL")
    workspace.store.mkdir(parents=True, exist_ok=True)  # Prefect makes only the last folder of its home.
    environ = {
        "PREFECT_HOME": str(workspace.prefect.resolve()),
        # A flow that runs alone starts a server, which on a busy machine needs more than Prefect's 20 seconds.
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "300",
    }
    if url and urlsplit(url).hostname in (HOST, "localhost"):
        environ["PREFECT_API_AUTH_STRING"] = login(workspace)
    environ = {name: os.environ.get(name) or value for name, value in environ.items()}
    if not url:
        # A temporary server needs it too: a run that is added there would start at the next `stepsmith ui`.
        environ |= dict.fromkeys(["PREFECT_API_AUTH_STRING", "PREFECT_SERVER_API_AUTH_STRING"], login(workspace))
    return environ | {_VARIABLE: str(root)}


def settle(script: str) -> Workspace:
    """Make this process work for the workspace whose `flows/` holds `script`."""
    os.environ.update(prefect_environ(Workspace(Path(script).resolve().parent.parent)))
    return home()

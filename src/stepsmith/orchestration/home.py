"""The workspace that a flow belongs to, and the environment in which Prefect works for it."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from stepsmith.orchestration.addresses import HOST
from stepsmith.orchestration.login import login
from stepsmith.workspace import Workspace

_VARIABLE = "STEPSMITH_WORKSPACE"


def home() -> Workspace:
    return Workspace(Path(os.environ.get(_VARIABLE, ".")).resolve())


def prefect_environ(workspace: Workspace) -> dict[str, str]:
    """What to add to the environment. The workspace's login is never sent to another machine."""
    root, url = workspace.root.resolve(), os.environ.get("PREFECT_API_URL")
    environ = {
        "PREFECT_HOME": str(workspace.cache.resolve() / "prefect"),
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

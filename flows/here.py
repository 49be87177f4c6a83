"""The workspace that holds these flows. Import this before Prefect, which reads its settings as it loads."""

import os
from pathlib import Path

from stepsmith.workspace import Workspace

WORKSPACE = Workspace(Path(__file__).resolve().parent.parent)

os.environ.setdefault("PREFECT_HOME", str(WORKSPACE.root / ".cache/prefect"))
# A flow that runs alone starts a server, which on a busy machine needs more than Prefect's 20 seconds.
os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "300")

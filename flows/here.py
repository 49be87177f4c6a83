"""The workspace that holds these flows. Import this before Prefect, which reads its settings as it loads."""

import os
from pathlib import Path

from stepsmith.workspace import Workspace

WORKSPACE = Workspace(Path(__file__).resolve().parent.parent)

os.environ.setdefault("PREFECT_HOME", str(WORKSPACE.root / ".cache/prefect"))

"""`stepsmith ui`, and the parts from which a workspace's Prefect flows are made.

Workspaces' scripts import these names from here, so they stay, wherever their modules go. Each loads when it is first
asked for, since Prefect reads its settings as it loads and `settle` must come before that.
"""

from importlib import import_module
from typing import Any

PREFECT_PORT = 4200

_PARTS = {
    "orchestration.home": ("settle",),
    "orchestration.flows": ("pipeline", "sweep", "improve", "plain_flow", "main", "turn", "run_name"),
    "orchestration.deployments": ("serve",),
    "orchestration.pages": ("conclusion_of", "show_findings"),
    "experiments.derive": ("derive", "parse_overrides"),
    "experiments.promotion": ("challenge",),
}


def __getattr__(name: str) -> Any:
    for module, names in _PARTS.items():
        if name in names:
            return getattr(import_module(f"stepsmith.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""Telemetry opt-outs and process settings. They act on libraries as those load, so importing `stepsmith` sets them."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

DEFAULTS = {
    # torch's threads otherwise spin for milliseconds at each barrier, and crawl once another program takes a core.
    "GOMP_SPINCOUNT": "5000",
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "USE_HUB_KERNELS": "NO",
}
# At Python's default, collecting garbage adds 7% to the time that torch and transformers need to load.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 10_000


def apply() -> None:
    """Set each variable, unless the user has."""
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)
    if 0 < gc.get_threshold()[0] < _ALLOCATIONS_BETWEEN_COLLECTIONS:
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)


@contextmanager
def setting(**variables: str) -> Iterator[None]:
    """Set variables for a block. What a library sets within it is undone too."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)

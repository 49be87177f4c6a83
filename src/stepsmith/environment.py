"""Telemetry opt-outs and thread settings. Libraries read them as they load, so importing `stepsmith` sets them."""

import os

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


def apply() -> None:
    """Set each variable, unless the user has."""
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)

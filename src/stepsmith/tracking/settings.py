"""The `tracking` section of params.yaml."""

from stepsmith.settings import Section


class TrackingSettings(Section):
    experiment: str = "stepsmith"
    """The MLflow experiment and registered model. MLFLOW_TRACKING_URI names a server to use in place of `mlruns/`."""

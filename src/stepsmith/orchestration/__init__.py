"""`stepsmith ui`, and the parts from which a workspace's Prefect flows are made."""

PREFECT_PORT, MLFLOW_PORT = 4200, 5000
MLFLOW_PORT_VARIABLE = "STEPSMITH_MLFLOW_PORT"

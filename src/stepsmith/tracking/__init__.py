"""All of MLflow: runs, live metrics and the registry. Files are the truth, and MLflow mirrors them."""

MLFLOW_PORT = 5000
MLFLOW_PORT_VARIABLE = "STEPSMITH_MLFLOW_PORT"

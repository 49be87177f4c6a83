"""All of MLflow: runs, live metrics and the registry. Files are the truth, and MLflow mirrors them."""

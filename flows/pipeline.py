"""The pipeline as a Prefect flow, with one task for each stage of dvc.yaml: `python flows/pipeline.py`."""

import here  # noqa: F401

# isort: split
from stepsmith.orchestration import main, pipeline

if __name__ == "__main__":
    main(pipeline)

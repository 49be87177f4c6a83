"""A grid of runs as a Prefect flow: `python flows/sweep.py`."""

import here  # noqa: F401

# isort: split
from stepsmith.orchestration.builtin import sweep
from stepsmith.orchestration.flows import main

if __name__ == "__main__":
    main(sweep)

"""A grid of runs as a Prefect flow: `python flows/sweep.py`."""

import here  # noqa: F401

# isort: split
from stepsmith.orchestration import main, sweep

if __name__ == "__main__":
    main(sweep)

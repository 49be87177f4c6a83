"""Rounds of self-improvement as a Prefect flow: `python flows/improve.py`."""

import here  # noqa: F401

# isort: split
from stepsmith.orchestration import improve, main

if __name__ == "__main__":
    main(improve)

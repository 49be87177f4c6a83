"""Rounds of self-improvement as a Prefect flow: `python flows/improve.py`."""

import here  # noqa: F401

# isort: split
from stepsmith.orchestration.builtin import improve
from stepsmith.orchestration.flows import main

if __name__ == "__main__":
    main(improve)

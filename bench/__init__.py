"""Benchmarks, each beside its peer: `python -m bench NAME`."""

import os
from pathlib import Path

from stepsmith.errors import UserError


def public_data() -> Path:
    """The folder of public benchmark files."""
    if "STEPSMITH_TEST_DATA" not in os.environ:
        raise UserError("set STEPSMITH_TEST_DATA to the folder of public data; see docs/performance.md")
    return Path(os.environ["STEPSMITH_TEST_DATA"])

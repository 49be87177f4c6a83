import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from stepsmith.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    if "STEPSMITH_TEST_DATA" not in os.environ:
        pytest.skip("STEPSMITH_TEST_DATA does not name the folder of public data")
    return Path(os.environ["STEPSMITH_TEST_DATA"]).resolve()


@pytest.fixture
def cli():
    """Runs `stepsmith ARGS...` in this process. A traceback fails the test."""
    return lambda *args, **options: CliRunner().invoke(
        main, [str(arg) for arg in args], catch_exceptions=False, **options
    )

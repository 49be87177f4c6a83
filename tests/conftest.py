import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from stepsmith import hub
from stepsmith.cli import main

pytest_plugins = ["tests.finished"]

STUDENT = "HuggingFaceTB/SmolLM2-135M-Instruct"

if not Path("/dev/nvidiactl").exists():
    os.environ.setdefault("TRITON_INTERPRET", "1")  # Triton reads this as it is imported.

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


@pytest.fixture(scope="session")
def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(hub.download(STUDENT, weights=False))


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory, tokenizer):
    """A two-layer Llama with random weights and the real student's tokenizer."""
    from tests.tiny import tiny_model

    folder = tmp_path_factory.mktemp("tiny")
    ends = {"eos_token_id": tokenizer.eos_token_id, "max_position_embeddings": 2048}
    tiny_model("llama", vocab_size=len(tokenizer), **ends).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder

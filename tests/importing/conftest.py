import json

import pytest

from stepsmith.importing.loading import load_problems
from stepsmith.importing.settings import SourceSettings


@pytest.fixture
def write(tmp_path):
    def write(rows, name="mine.jsonl"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write


@pytest.fixture
def load(write):
    return lambda rows, **settings: load_problems("mine", SourceSettings(path=write(rows), **settings))

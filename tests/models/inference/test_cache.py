from contextlib import closing

import pytest

from stepsmith.errors import UserError
from stepsmith.models.inference.cache import ResponseCache
from stepsmith.pipeline.responses import keep_responses, restore_responses
from stepsmith.workspace import Workspace


def test_a_full_disk_gets_one_message_and_loses_nothing_stored(tmp_path):
    cache = ResponseCache(tmp_path / "responses.sqlite")
    cache.put("first", 1)
    cache._db.execute("PRAGMA max_page_count = 1")  # SQLite then reports what it does on a full disk.
    with pytest.raises(UserError, match=r"responses\.sqlite: database or disk is full"):
        cache.put("second", "long " * 10_000)
    assert ResponseCache(tmp_path / "responses.sqlite").keys() == {"first"}


def test_a_damaged_cache_is_named_and_once_moved_aside_is_refilled_from_the_outputs(tmp_path):
    workspace = Workspace(tmp_path)
    with closing(ResponseCache(workspace.responses)) as cache:
        cache.put("paid", "trace")
        keep_responses(workspace, "teach", cache)
    workspace.responses.write_bytes(b"not a database" * 100)
    with pytest.raises(UserError, match=r"responses\.sqlite: file is not a database\. Move it aside"):
        restore_responses(workspace)
    workspace.responses.rename(tmp_path / "aside")
    restore_responses(workspace)
    assert ResponseCache(workspace.responses).get("paid") == "trace"

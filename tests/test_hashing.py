import hashlib
import os
import time

import pytest

from stepsmith import hashing
from stepsmith.hashing import digest_path

SIZE = 2**24


def sha(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()[:32]


@pytest.fixture
def reads(monkeypatch, tmp_path):
    """One entry for each time that a file is read to be hashed."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    log, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *given: log.append(given) or file_digest(*given))
    return log


@pytest.fixture
def weights(tmp_path):
    (path := tmp_path / "weights").write_bytes(b"a" * SIZE)
    return path


@pytest.fixture
def settled(monkeypatch):
    monkeypatch.setattr(hashing, "_SETTLED_SECONDS", -1)


def test_the_digest_of_a_folder_is_what_stored_caches_were_keyed_by(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / ".hidden").write_text("x")
    assert digest_path(tmp_path) == "a7d894fdbac70f2d38f5048f78bb48df"


def test_large_files_are_read_once(weights, reads, settled):
    assert digest_path(weights) == digest_path(weights) == sha(weights)
    assert len(reads) == 1


def test_a_rewrite_of_the_same_size_and_modification_time_is_seen(weights, reads, settled):
    before, stat = digest_path(weights), weights.stat()
    time.sleep(0.05)
    with weights.open("r+b") as file:
        file.write(b"b")
    os.utime(weights, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert digest_path(weights) == sha(weights) != before


def test_a_file_that_has_only_just_been_written_is_not_remembered(weights, reads, monkeypatch):
    monkeypatch.setattr(hashing, "_SETTLED_SECONDS", 3600)
    assert digest_path(weights) == digest_path(weights)
    assert len(reads) == 2


def test_a_cut_note_or_an_unwritable_home_changes_no_digest(weights, reads, settled, tmp_path, monkeypatch):
    digest_path(weights)
    (note,) = (tmp_path / "home/stepsmith/digests").iterdir()
    note.write_text("")
    assert digest_path(weights) == sha(weights)
    monkeypatch.setenv("XDG_CACHE_HOME", str(weights))
    assert digest_path(weights) == sha(weights)

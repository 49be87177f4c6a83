import gzip
import math
import sqlite3

import pytest

from stepsmith.errors import UserError
from stepsmith.models.inference.archives import read_archive, write_archive
from stepsmith.models.inference.cache import ResponseCache

ENTRIES = {"b": {"text": "Zwölf\n\ud83d \u2028", "tokens": 3}, "a": [[-math.inf, True]]}


def cache_of(path, entries):
    cache = ResponseCache(path)
    for key, value in entries.items():
        cache.put(key, value)
    return cache


def test_an_archive_holds_its_entries_whole_and_the_same_entries_give_the_same_bytes(tmp_path):
    write_archive(tmp_path / "one", cache_of(tmp_path / "1.sqlite", ENTRIES | {"c": 1}), ["b", "a"])
    write_archive(tmp_path / "two", cache_of(tmp_path / "2.sqlite", ENTRIES), ["a", "b"])
    assert dict(read_archive(tmp_path / "one")) == ENTRIES
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()


def test_merging_adds_new_keys_and_replaces_nothing(tmp_path):
    cache = cache_of(tmp_path / "cache.sqlite", {"a": "mine"})
    assert cache.merge("theirs", ENTRIES.items()) == 1
    assert (cache.get("a"), cache.get("b")) == ("mine", ENTRIES["b"])


def test_a_cut_archive_adds_nothing_and_is_merged_once_it_is_whole(tmp_path):
    many = {str(n): n for n in range(5000)}
    write_archive(archive := tmp_path / "archive", cache_of(tmp_path / "theirs.sqlite", many), many)
    (cut := tmp_path / "cut").write_bytes(archive.read_bytes()[:-100])
    cache = ResponseCache(tmp_path / "mine.sqlite")
    with pytest.raises(UserError, match="cut is not a whole archive"):
        cache.merge("archive", read_archive(cut))
    assert not cache.keys()
    assert cache.merge("archive", read_archive(archive)) == len(many)
    assert cache.merge("archive", read_archive(cut)) == 0, "a source that is merged already is not read"


def test_an_archive_from_a_newer_version_is_refused(tmp_path):
    (tmp_path / "archive").write_bytes(gzip.compress(b'{"stepsmith.format": 2}\n'))
    with pytest.raises(UserError, match="newer Stepsmith"):
        list(read_archive(tmp_path / "archive"))


def test_a_cache_from_before_archives_opens_whole_and_keeps_its_format(tmp_path):
    old = sqlite3.connect(tmp_path / "cache.sqlite", isolation_level=None)
    old.executescript(
        "PRAGMA user_version=1; CREATE TABLE responses (key TEXT PRIMARY KEY, value TEXT NOT NULL);"
        "INSERT INTO responses VALUES ('old', '7')"
    )
    cache = ResponseCache(tmp_path / "cache.sqlite")
    cache.merge("archive", [("new", 8)])
    assert (cache.get("old"), cache.get("new")) == (7, 8)
    assert old.execute("PRAGMA user_version").fetchone() == (1,)

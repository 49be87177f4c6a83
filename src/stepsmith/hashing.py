"""Stable hashes: the source of every seed, fingerprint and cache key.

Stored data is found by these values, so changing one of these functions is a change of format.
"""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

_LARGE_BYTES = 2**24
# A file that changed more recently could change again without its timestamps moving.
_SETTLED_SECONDS = 3
_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(*parts: object) -> str:
    """32 hex digits that name JSON-serialisable `parts`."""
    return hashlib.blake2b(_encode(parts).encode(), digest_size=16).hexdigest()


def seed_of(*parts: object) -> int:
    """A 63-bit seed that is unrelated to the seed of any other `parts`."""
    return int(digest(*parts)[:16], 16) >> 1


def fraction_of(*parts: object) -> float:
    """A number in [0, 1), uniform over different `parts`."""
    return (seed_of(*parts) >> 10) / 2**53


def _read_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _file_digest(path: Path) -> str:
    """A large file, such as a model's weights, is read once and then known by its inode and timestamps."""
    stat = path.stat()
    if stat.st_size < _LARGE_BYTES or time.time() - stat.st_ctime < _SETTLED_SECONDS:
        return _read_digest(path)
    # Copying tools restore the time of modification, but none can restore ctime.
    state = digest(str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    note = user_cache_path("stepsmith") / "digests" / state
    with suppress(OSError):
        if len(known := note.read_text(encoding="ascii")) == 32:
            return known
    found = _read_digest(path)
    with suppress(OSError):  # A home that cannot be written costs only time.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(found, encoding="ascii")
    return found


def digest_path(path: Path) -> str:
    """A hash of a file's bytes, or of the names and bytes of a folder's visible files."""
    if path.is_file():
        return _file_digest(path)
    children = (child for child in path.iterdir() if not child.name.startswith((".", "__pycache__")))
    return digest({child.name: digest_path(child) for child in children})

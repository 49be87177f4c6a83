"""Stable hashes: the source of every seed, fingerprint and cache key.

Stored data is found by these values, so changing one of these functions is a change of format.
"""

import hashlib
import json
from pathlib import Path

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


def digest_path(path: Path) -> str:
    """A hash of a file's bytes, or of the names and bytes of a folder's visible files."""
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    children = (child for child in path.iterdir() if not child.name.startswith((".", "__pycache__")))
    return digest({child.name: digest_path(child) for child in children})

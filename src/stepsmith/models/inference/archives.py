"""Archives: entries of the response cache in a file that can travel, which the live database cannot.

An archive is gzipped JSON Lines: a header, then `[key, value]` in the order of the keys.
"""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from stepsmith.errors import UserError, require_known_format
from stepsmith.models.inference.cache import ResponseCache

FORMAT_VERSION = 1
SUFFIX = ".jsonl.gz"
_VERSION_KEY = "stepsmith.format"


def write_archive(path: Path, cache: ResponseCache, keys: Iterable[str]) -> None:
    """The same entries give the same bytes."""
    from stepsmith.tables import replacing  # `resolve` reads archives, and has no time to import Arrow.

    with (
        replacing(path) as scratch,
        scratch.open("wb") as file,
        gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as archive,
    ):
        archive.write(_line({_VERSION_KEY: FORMAT_VERSION}))
        archive.writelines(_line([key, cache.get(key)]) for key in sorted(keys))


def read_archive(path: Path) -> Iterator[tuple[str, Any]]:
    try:
        with gzip.open(path) as archive:
            version = json.loads(archive.readline())[_VERSION_KEY]
            require_known_format(path, version, FORMAT_VERSION)
            yield from ((key, value) for key, value in map(json.loads, archive))
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is not a whole archive of responses ({error}); delete it and try again") from error


def _line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"

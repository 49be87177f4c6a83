"""The driver's files, for nodes that do not share its disk. A node fetches what it lacks, and keeps it for a day."""

import shutil
import tempfile
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock

from stepsmith.distributed.cluster import on_node
from stepsmith.errors import UserError
from stepsmith.hashing import digest, digest_path

_CHUNK_BYTES = 2**26
_KEEP_SECONDS = 24 * 3600


@dataclass(frozen=True)
class FileBundle:
    """Names a file or folder on the driver, and exactly what it holds."""

    folder: Path
    files: tuple[tuple[str, str], ...]
    """Each file's path within `folder`, and its hash."""
    main: str
    """The file that was asked for, or nothing if it was the folder."""

    def is_in(self, folder: Path) -> bool:
        return all((folder / name).is_file() and digest_path(folder / name) == hashed for name, hashed in self.files)


Fetch = Callable[[FileBundle], Path]
"""Gives a bundle's file or folder on the node that calls it."""


def wrap(path: Path, without: Collection[str] = ()) -> FileBundle:
    """A bundle of a file, or of a folder's visible files but for those with the suffixes in `without`."""
    path = path.absolute()
    if path.is_file():
        return FileBundle(path.parent, ((path.name, digest_path(path)),), path.name)
    if not path.is_dir():
        raise UserError(f"{path}: no such file")
    names = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file() and file.suffix not in without)
    visible = [name for name in names if not any(part.startswith((".", "__pycache__")) for part in name.parts)]
    return FileBundle(path, tuple((name.as_posix(), digest_path(path / name)) for name in visible), "")


def _store() -> Path:
    store = Path.home() / ".cache/stepsmith/bundles"
    store.mkdir(mode=0o700, parents=True, exist_ok=True)
    return store


def scratch_folder() -> Path:
    """An empty folder that is deleted as bundles are. Ray kills its workers, so they cannot clean up."""
    return Path(tempfile.mkdtemp(dir=_store()))


def receive(bundle: FileBundle, read: Callable[[Path, int, int], bytes]) -> Path:
    """The bundle on this node. `read` gives bytes of a file on the driver, from an offset and up to a count."""
    if bundle.is_in(bundle.folder):
        return bundle.folder / bundle.main
    store = _store()
    copy = store / digest(bundle.files)
    with FileLock(store / "lock"):
        if not bundle.is_in(copy):
            for name, _ in bundle.files:
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                with (copy / name).open("wb") as file:
                    while chunk := read(bundle.folder / name, file.tell(), _CHUNK_BYTES):
                        file.write(chunk)
            if not bundle.is_in(copy):
                raise UserError(f"{bundle.folder / bundle.main} changed while it was sent to the cluster")
        copy.touch()
        for folder in store.glob("*/"):
            if folder.stat().st_mtime < time.time() - _KEEP_SECONDS:
                shutil.rmtree(folder)
    return copy / bundle.main


def read_bytes(path: Path, offset: int, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(count)


def from_this_node() -> Fetch:
    """Called on the driver, in a session. Its files travel through Ray, as tasks that run on its node."""
    import ray

    options = on_node()

    def read(path: Path, offset: int, count: int) -> bytes:
        return ray.get(ray.remote(**options)(read_bytes).remote(path, offset, count))

    return partial(receive, read=read)

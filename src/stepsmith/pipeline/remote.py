"""Sharing a workspace through its default DVC remote: DVC's outputs, and the whole response cache.

Responses lie beside DVC's objects as archives that are named by their content and never changed. A push adds
one archive with the keys that the remote lacks, so people who push at the same time cannot overwrite each other.
"""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from dvc.config import NoRemoteError
from dvc.data_cloud import Remote
from dvc.exceptions import DvcException, FileTransferError, NotDvcRepoError
from dvc.fs import RemoteMissingDepsError
from dvc.lock import LockError
from dvc.repo import Repo

from stepsmith.errors import Outage, UserError
from stepsmith.hashing import digest_path
from stepsmith.models.inference.archives import SUFFIX, read_archive, write_archive
from stepsmith.models.inference.cache import ResponseCache
from stepsmith.workspace import Workspace

_FOLDER = "stepsmith-responses"
_LASTING = (DvcException, RemoteMissingDepsError, PermissionError, FileNotFoundError)


@contextmanager
def _connected(parent: Workspace) -> Iterator[tuple[Repo, Remote]]:
    try:
        with Repo(str(parent.root)) as repo:
            yield repo, repo.cloud.get_remote()
    except NotDvcRepoError as error:
        raise UserError(f"{parent.root.resolve()} is not a workspace; `stepsmith init DIR` makes one") from error
    except NoRemoteError as error:
        raise UserError("there is no default DVC remote; add one with `dvc remote add -d NAME URL`") from error
    except UserError:
        raise
    except Exception as error:  # Each kind of storage has exceptions of its own for not answering.
        lasting = isinstance(error, _LASTING) and not isinstance(error, FileTransferError | LockError)
        raise (UserError if lasting else Outage)(f"sharing through the DVC remote failed: {error}") from error


def require(parent: Workspace) -> None:
    """Refuse a workspace without a default remote, or without the package that DVC needs for it."""
    with _connected(parent):
        pass


def _merge_archives(remote: Remote, parent: Workspace, cache: ResponseCache) -> list[Path]:
    """Merge the remote's archives into the cache, and give their local copies. Each is downloaded once."""
    folder = remote.fs.join(remote.path, _FOLDER)
    remote.fs.fs.invalidate_cache()
    _copies(parent).mkdir(parents=True, exist_ok=True)
    copies, added = [], 0
    for source in sorted(path for path in remote.fs.find(folder) if path.endswith(SUFFIX)):
        copy = _copies(parent) / remote.fs.name(source)
        if not copy.exists():
            with TemporaryDirectory(dir=copy.parent) as scratch:
                download = Path(scratch, "archive")
                remote.fs.get_file(source, str(download))
                if _name(download) != copy.name:
                    print(f"Skipped {source}, which is damaged or still being written.", file=sys.stderr)
                    continue
                download.replace(copy)
        added += cache.merge(copy.name.removesuffix(SUFFIX), read_archive(copy))
        copies.append(copy)
    print(f"Responses new to this cache: {added:,}")
    return copies


def _copies(parent: Workspace) -> Path:
    return parent.cache / "archives"


def _name(archive: Path) -> str:
    return digest_path(archive) + SUFFIX


def _push_responses(remote: Remote, parent: Workspace) -> None:
    with closing(ResponseCache(parent.responses)) as cache:
        held = {key for copy in _merge_archives(remote, parent, cache) for key, _ in read_archive(copy)}
        if lacking := cache.keys() - held:
            with TemporaryDirectory(dir=_copies(parent)) as scratch:
                archive = Path(scratch, "archive")
                write_archive(archive, cache, lacking)
                folder, name = remote.fs.join(remote.path, _FOLDER), _name(archive)
                remote.fs.makedirs(folder, exist_ok=True)
                remote.fs.put_file(str(archive), remote.fs.join(folder, name))
                archive.replace(_copies(parent) / name)
    print(f"Responses new to the remote: {len(lacking):,}")


def push(parent: Workspace, workspace: Workspace) -> None:
    """Send the response cache, then the outputs and DVC's run cache of `workspace`, to the parent's remote.

    `workspace` is the parent or a run derived from it, finished or not.
    """
    with _connected(parent) as (repo, remote):
        _push_responses(remote, parent)
        # A derived run borrows the settings in memory, so that no credential is copied.
        config = {"core": {"remote": remote.name}, "remote": repo.config["remote"]}
        with Repo(str(workspace.root), config=config) as pushed:
            print(f"Files new to the remote: {pushed.push(run_cache=True):,}")


def pull_responses(parent: Workspace) -> None:
    """Add to the cache every response that was pushed. No file of the workspace changes."""
    with _connected(parent) as (_, remote), closing(ResponseCache(parent.responses)) as cache:
        _merge_archives(remote, parent, cache)


def pull(parent: Workspace) -> None:
    """Fetch every pushed response, then the outputs that dvc.lock names and DVC's run cache."""
    pull_responses(parent)
    with _connected(parent) as (repo, _):
        print(f"Files fetched: {repo.pull(run_cache=True, allow_missing=True)['stats']['fetched']:,}")

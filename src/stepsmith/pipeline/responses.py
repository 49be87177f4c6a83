"""The cache entries that a stage used, as one of its outputs, so that `dvc push` and `dvc pull` carry them.

DVC deletes a stage's outputs before the stage runs. `resolve` comes first, and moves them into the cache.
"""

from contextlib import closing
from pathlib import Path

from stepsmith.hashing import digest_path
from stepsmith.models.inference.archives import SUFFIX, read_archive, write_archive
from stepsmith.models.inference.cache import ResponseCache
from stepsmith.workspace import Workspace


def _archive(workspace: Workspace, stage: str) -> Path:
    return workspace.root / "data/responses" / f"{stage}{SUFFIX}"


def keep_responses(workspace: Workspace, stage: str, cache: ResponseCache) -> None:
    write_archive(_archive(workspace, stage), cache, cache.used)


def restore_responses(workspace: Workspace) -> None:
    """Fill the cache from the workspace's outputs, whoever made them."""
    archives = sorted(_archive(workspace, "*").parent.glob(f"*{SUFFIX}"))
    if not archives:
        return
    with closing(ResponseCache(workspace.responses)) as cache:
        for path in archives:
            if path == _archive(workspace, "generate"):
                # These pin the worked examples. With any others, no prompt would match the responses beside them.
                for key, pinned in read_archive(path):
                    cache.put(key, pinned)
            else:
                cache.merge(digest_path(path), read_archive(path))

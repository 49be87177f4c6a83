"""Models by hub name or folder, and hub datasets' commits. What is already on disk needs no network."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, snapshot_download
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    LocalEntryNotFoundError,
    RevisionResolutionError,
)

from stepsmith.errors import Outage, UserError
from stepsmith.hashing import digest_path

_SMALL_FILES = ["*.json", "*.jinja", "*.model", "*.py", "merges.txt", "vocab.txt"]
_SUBFOLDERS_AND_COPIES = ["*/*", "consolidated*"]
# Older repositories, such as Orca-2's, hold their weights in PyTorch's own format only.
_WEIGHTS = ["*.safetensors", "pytorch_model*.bin"]
_NOT_ON_DISK = (LocalEntryNotFoundError, RevisionResolutionError)


@contextmanager
def _explained(name: str, revision: str | None, kind: str) -> Iterator[None]:
    try:
        yield
    except GatedRepoError as error:
        raise UserError(f"{name} is gated: accept its terms on huggingface.co and set HF_TOKEN") from error
    except (HFValidationError, HfHubHTTPError, httpx2.TransportError, *_NOT_ON_DISK) as error:
        cause = error.__cause__ or error if isinstance(error, _NOT_ON_DISK) else error
        status = cause.response.status_code if isinstance(cause, HfHubHTTPError) else None
        if isinstance(cause, HFValidationError) or status in (400, 401, 403, 404):
            at = f" at revision {revision}" if revision else ""
            raise UserError(
                f"{name}{at} is neither a folder nor a {kind} that the hub offers you. "
                "Check its spelling; a private one needs HF_TOKEN"
            ) from error
        raise Outage(
            f"{name} is not on this machine, and the hub did not supply it ({cause}). "
            "Without a network, name a folder that holds its files"
        ) from error


def _holds(folder: Path, patterns: list[str]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _snapshot(name: str, revision: str | None, patterns: list[str], needed: list[str]) -> Path:
    """Another program may have fetched only part of a model, so a copy on disk must hold one of `needed`."""
    fetch = partial(
        snapshot_download, name, revision=revision, allow_patterns=patterns, ignore_patterns=_SUBFOLDERS_AND_COPIES
    )
    with _explained(name, revision, "model"):
        with suppress(*_NOT_ON_DISK):
            if _holds(folder := Path(fetch(local_files_only=True)), needed):
                return folder
        return Path(fetch())


def download(name: str, revision: str | None = None, *, weights: bool = True) -> Path:
    """The local folder of a model. Without `weights` it may hold only the tokenizer and configuration."""
    if Path(name).is_dir():
        return Path(name)
    if not weights:
        return _snapshot(name, revision, _SMALL_FILES, ["tokenizer*", "vocab*", "adapter_config.json"])
    safetensors, older = _WEIGHTS
    folder = _snapshot(name, revision, [*_SMALL_FILES, safetensors], _WEIGHTS)
    return folder if _holds(folder, [safetensors]) else _snapshot(name, folder.name, [older], [older])


def version(name: str, revision: str | None = None) -> str:
    """A hub model's commit, or a hash of a folder's files."""
    if Path(name).is_dir():
        return digest_path(Path(name))
    return download(name, revision, weights=False).name


def dataset_commit(name: str, revision: str | None = None) -> str:
    """The commit that `revision` stood for when this machine last asked the hub. Nothing is downloaded."""
    resolve = partial(HfApi().resolve_revision, name, repo_type="dataset", revision=revision)
    with _explained(name, revision, "dataset"):
        with suppress(*_NOT_ON_DISK):
            return resolve(local_files_only=True).resolved
        return resolve().resolved

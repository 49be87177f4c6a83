"""Models by hub name or folder. A model that is already on disk needs no network."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    LocalEntryNotFoundError,
)

from stepsmith.errors import UserError
from stepsmith.hashing import digest_path

_SMALL_FILES = ["*.json", "*.jinja", "*.model", "*.py", "merges.txt", "vocab.txt"]
_SUBFOLDERS_AND_COPIES = ["*/*", "consolidated*"]


def _snapshot(name: str, revision: str | None, patterns: list[str]) -> Path:
    def fetch(local: bool) -> Path:
        return Path(
            snapshot_download(
                name,
                revision=revision,
                allow_patterns=patterns,
                ignore_patterns=_SUBFOLDERS_AND_COPIES,
                local_files_only=local,
            )
        )

    try:
        with suppress(LocalEntryNotFoundError):
            return fetch(local=True)
        return fetch(local=False)
    except GatedRepoError as error:
        raise UserError(f"{name} is gated: accept its terms on huggingface.co and set HF_TOKEN") from error
    except (HFValidationError, HfHubHTTPError) as error:
        at = f" at revision {revision}" if revision else ""
        raise UserError(f"{name}{at} is neither a folder nor a model that the hub offers you") from error
    except LocalEntryNotFoundError as error:
        raise UserError(f"{name} is not on this machine, and the hub did not supply it: {error}") from error


def download(name: str, revision: str | None = None, *, weights: bool = True) -> Path:
    """The local folder of a model. Without `weights` it may hold only the tokenizer and configuration."""
    if Path(name).is_dir():
        return Path(name)
    if not weights:
        return _snapshot(name, revision, _SMALL_FILES)
    folder = _snapshot(name, revision, [*_SMALL_FILES, "*.safetensors"])
    # Older repositories, such as Orca-2's, hold their weights in PyTorch's own format only.
    return folder if any(folder.glob("*.safetensors")) else _snapshot(name, folder.name, ["pytorch_model*.bin"])


def version(name: str, revision: str | None = None) -> str:
    """A hub model's commit, or a hash of a folder's files."""
    if Path(name).is_dir():
        return digest_path(Path(name))
    return download(name, revision, weights=False).name

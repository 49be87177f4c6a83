"""The error that a user can act on."""

from pathlib import Path


class UserError(Exception):
    """A mistake in a user's input. Commands and stages print its message without a traceback."""


class Outage(UserError):
    """A service did not answer. The same work may succeed later, so flows retry it."""


def require_known_format(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise UserError(f"{path} has format {version}, from a newer Stepsmith; upgrade to read it")

"""The login of a workspace's local servers. Whoever has it can run code as the workspace's owner."""

import os
import re
import secrets
from pathlib import Path
from typing import TextIO

from filelock import FileLock

from stepsmith.errors import UserError
from stepsmith.workspace import Workspace

_OWNER_ONLY = 0o600


def login_file(workspace: Workspace) -> Path:
    return workspace.cache.resolve() / "ui-login"


def login(workspace: Workspace) -> str:
    """`user:password`, made at the first call."""
    path = login_file(workspace)
    with (
        FileLock(path.with_suffix(".lock")),
        os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, _OWNER_ONLY), "r+", encoding="utf-8-sig") as file,
    ):
        path.chmod(_OWNER_ONLY)
        if not (text := file.read().strip()):
            path.write_text(text := f"admin:{secrets.token_hex(16)}", encoding="utf-8")
    # Prefect's server fails on other characters.
    if not re.fullmatch(r"\w+:[!-~]+", text, re.ASCII):
        raise UserError(f"{path} must hold user:password in ASCII, without spaces. Delete it to get a new password")
    return text


def announce(workspace: Workspace, output: TextIO) -> None:
    """Only a terminal is shown the password, since any other output may be a log."""
    shown = f"{login(workspace)}, kept " if output.isatty() else ""
    print(f"Login:     {shown}in {login_file(workspace)}", file=output, flush=True)

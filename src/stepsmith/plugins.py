"""Loading a user's own Python file: a task, a grader or a model."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

from stepsmith.errors import UserError
from stepsmith.hashing import digest_path


def load_attribute(path: Path, name: str) -> Any:
    """What the Python file at `path` defines as `name`. Each version of a file runs once."""
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    module_name = f"stepsmith_plugin_{digest_path(path)}"
    if module_name not in sys.modules:
        spec = importlib.util.spec_from_file_location(module_name, path)
        if spec is None:
            raise UserError(f"{path}: expected a Python file, ending in .py")
        module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
        try:
            # Compiled from source: cached bytecode would hide an edit made within the same second.
            exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
        except Exception as error:
            del sys.modules[module_name]
            raise UserError(f"{path}: {type(error).__name__}: {error}") from error
    if not hasattr(sys.modules[module_name], name):
        raise UserError(f"{path} does not define `{name}`")
    return getattr(sys.modules[module_name], name)

"""Loading a user's own Python file: a task, a grader or a model."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from stepsmith.answers.verifiers import Grader, Verifier, simple_grader
from stepsmith.errors import UserError
from stepsmith.hashing import digest_path

_PREFIX = "stepsmith_plugin_"


def load_module(path: Path) -> ModuleType:
    """Each version of a file runs once."""
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    name = _PREFIX + digest_path(path)
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        if spec is None:
            raise UserError(f"{path}: expected a Python file, ending in .py")
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            # Compiled from source: cached bytecode would hide an edit made within the same second.
            exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
        except Exception as error:
            del sys.modules[name]
            raise UserError(f"{path}: {type(error).__name__}: {error}") from error
    return sys.modules[name]


def load_attribute(path: Path, name: str) -> Any:
    """What the Python file at `path` defines as `name`."""
    if not hasattr(module := load_module(path), name):
        raise UserError(f"{path} does not define `{name}`")
    return getattr(module, name)


def load_grader(path: Path) -> Grader:
    """The grader in a user's file. `grade` comes first, since its file may import another library's `verify`."""
    defined = vars(load_module(path))
    try:
        if "grade" in defined:
            return simple_grader(defined["grade"])
        if "verify" in defined:
            return Verifier(defined["verify"], defined.get("ballot"))
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    raise UserError(f"{path} does not define `grade` or `verify`")


def loaded_files() -> list[Path]:
    """The files that have been loaded, and are still as they were."""
    files = {name: Path(str(module.__file__)) for name, module in list(sys.modules.items()) if name.startswith(_PREFIX)}
    return [path for name, path in files.items() if path.is_file() and name == _PREFIX + digest_path(path)]

"""A digest of the code that a stage runs, found by following its imports."""

import re
from functools import cache
from pathlib import Path

from stepsmith.hashing import digest, digest_path

_PACKAGE = Path(__file__).parent.parent
# Parsing the whole package would take longer than the rest of `resolve`. The formatter keeps imports regular.
_IMPORT = re.compile(r"^\s*from stepsmith([\w.]*) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)
# This imports every section's settings, whose effective values stand in the stage's file already.
_NOT_FOLLOWED = _PACKAGE / "pipeline/inputs.py"


@cache
def _needed_by(file: Path) -> frozenset[Path]:
    if file.suffix != ".py" or file == _NOT_FOLLOWED:
        return frozenset()
    source = file.read_text(encoding="utf-8")
    needed = {path for pattern in ("*.html", "*.css") for path in file.parent.glob(pattern)}
    if re.search(r"\bimport_module\(", source):
        needed.update(file.parent.rglob("*.py"))
    for module, listed, inline in _IMPORT.findall(source):
        base = _PACKAGE.joinpath(*module.split(".")[1:])
        names = re.findall(r"\w+", listed or inline.partition("#")[0])
        needed.update([base.with_suffix(".py"), base / "__init__.py", *(base / f"{name}.py" for name in names)])
    return frozenset(path for path in needed if path.is_file())


def stage_files(stage: str) -> list[Path]:
    found: set[Path] = set()
    pending = {_PACKAGE / "pipeline" / f"{stage}.py"}
    while pending:
        found |= pending
        pending = {needed for file in pending for needed in _needed_by(file)} - found
    return sorted(found)


def stage_digest(stage: str) -> str:
    return digest({file.relative_to(_PACKAGE).as_posix(): digest_path(file) for file in stage_files(stage)})

"""A run with overrides is a workspace under `runs/`, which shares its parent's inputs, caches and MLflow store.

Overrides are changes to params.yaml, as values for dotted keys.
"""

import os
import shutil
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from difflib import get_close_matches
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dvc.config import Config
from dvc.repo import Repo
from ruamel.yaml import YAML, YAMLError

from stepsmith.errors import UserError
from stepsmith.params import NAME, RUNTIME_SECTIONS, Params, read_params
from stepsmith.settings import checked
from stepsmith.tables import replacing, write_json
from stepsmith.workspace import RUN_FILE, Derivation, Workspace

Overrides = Mapping[str, Any]

DECISION_FILE = "decision.json"
_COPIED = ("dvc.yaml", ".dvcignore", "stages")
_OWN = {*_COPIED, "params.yaml", "dvc.lock", RUN_FILE, DECISION_FILE, ".git", ".dvc"}


def parse_overrides(assignments: Iterable[str], brackets: str = "{}") -> dict[str, Any]:
    """`KEY=VALUE` texts, with each value read as YAML once it is put into `brackets`."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals and text):
            raise UserError(f"'{assignment}' is not of the form KEY=VALUE")
        if key in overrides:
            raise UserError(f"{key} is given twice")
        try:
            overrides[key] = YAML(typ="safe", pure=True).load(brackets.format(text))
        except YAMLError as error:
            raise UserError(f"{key}: {error}") from error
    return overrides


def _with(values: Any, key: str, value: Any, whole: str) -> dict[Any, Any]:
    """A changed copy, since YAML's aliases make several maps one object."""
    if not isinstance(values, dict | None):
        raise UserError(f"{whole}: {whole.removesuffix(f'.{key}')} is {values!r}, which has no key '{key}'")
    values = values or {}
    # Names may hold dots, as `smollm2-1.7b` does, and levels are numbers.
    known = [name for name in values if f"{key}.".startswith(f"{name}.")]
    name = max(known, key=lambda name: len(str(name)), default=key.partition(".")[0])
    rest = key[len(str(name)) + 1 :]
    return values | {name: _with(values.get(name), rest, value, whole) if rest else value}


def merged(params: dict[str, Any], overrides: Overrides) -> dict[str, Any]:
    """`params` with each key's value replaced whole."""
    known = list(params.get("teachers") or {})
    for key, value in overrides.items():
        params = _with(params, key, value, key)
    # Every key of a teacher has a default, so a misspelt name would hire a new one.
    teachers = params.get("teachers") if "teachers" not in overrides else None
    for name, teacher in teachers.items() if isinstance(teachers, dict) else ():
        if name not in known and f"teachers.{name}" not in overrides and not {"model", "backend"} & set(teacher or ()):
            nearest = "".join(f"; the nearest is '{n}'" for n in get_close_matches(name, known, n=1, cutoff=0))
            raise UserError(f"teachers.{name}: there is no such teacher{nearest}. To add one, give its `model` too")
    return params


def _anchored(value: Any, root: Path) -> Any:
    """Paths that lead out of the workspace would lead elsewhere from a run's folder, so they are given in full."""
    if isinstance(value, dict):
        return {key: _anchored(item, root) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_anchored(item, root) for item in value]
    # `Path.exists` raises on a text that is too long for a path, such as a prompt.
    outside = isinstance(value, str) and Path(value).parts[:1] == ("..",) and os.path.exists(root / value)  # noqa: PTH110
    return str((root / value).resolve()) if outside else value


def _link_inputs(source: Path, target: Path, outputs: Collection[Path]) -> None:
    """Link all but the pipeline's outputs, so that paths in params mean the same and DVC's cache applies."""
    for entry in source.iterdir():
        link = target / entry.name
        if entry.name in _OWN or entry.suffix == ".dvc" or entry in outputs or link.is_symlink():
            continue
        if any(entry in output.parents for output in outputs):
            link.mkdir(exist_ok=True)
            _link_inputs(entry, link, outputs)
        elif not link.exists():
            link.symlink_to(os.path.relpath(entry, target))


def _write_params(params: dict[str, Any], path: Path) -> None:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = None
    yaml.width = sys.maxsize  # Folding a chat template's long line can break an escape in it.
    yaml.representer.sort_base_mapping_type_on_output = False  # Teachers teach in their order.
    with replacing(path) as scratch:
        yaml.dump(params, scratch)


def _refresh(parent: Workspace, run: Workspace, overrides: Overrides) -> None:
    """Caps and addresses are today's, so that a run that one of them stopped can go on."""
    own = read_params(run.params)
    given = {key: value for key, value in overrides.items() if key.partition(".")[0] in RUNTIME_SECTIONS}
    today = _anchored(merged(read_params(parent.params), given), parent.root)
    fresh = {name: today.get(name) or {} for name in RUNTIME_SECTIONS}
    fresh["endpoints"] = (own.get("endpoints") or {}) | fresh["endpoints"]
    for name, endpoint in fresh["endpoints"].items():  # This one key shapes the responses.
        earlier = (own.get("endpoints") or {}).get(name, endpoint)
        kept = {"extra_body": earlier["extra_body"]} if "extra_body" in earlier else {}
        fresh["endpoints"][name] = {key: value for key, value in endpoint.items() if key != "extra_body"} | kept
    if any(fresh[name] != (own.get(name) or {}) for name in RUNTIME_SECTIONS):
        checked(Params, own | fresh, str(parent.params))
        _write_params(own | fresh, run.params)


def _lay_out(root: Path, folder: Path, params: dict[str, Any], cache: str) -> None:
    for name in _COPIED:
        (shutil.copytree if (root / name).is_dir() else shutil.copyfile)(root / name, folder / name)
    _write_params(params, folder / "params.yaml")
    (folder / ".dvc").mkdir()
    with Config.init(str(folder / ".dvc")).edit() as config:
        config["core"] |= {"no_scm": True, "analytics": False, "check_update": False}
        config["cache"]["dir"] = os.path.relpath(cache)


def overridden(parent: Workspace, overrides: Overrides) -> dict[str, Any]:
    """The parent's params with the overrides, checked."""
    params = _anchored(merged(read_params(parent.params), overrides), parent.root)
    checked(Params, params, f"{parent.params} with its overrides")
    return params


def derive(parent: Workspace, name: str, overrides: Overrides, label: str | None = None) -> Workspace:
    """The workspace `runs/NAME`. One that exists keeps the params that decide its results, and goes on."""
    if not NAME.fullmatch(name):
        raise UserError(f"a run's name may hold only letters, digits, '.', '_' and '-', up to 64, not '{name}'")
    run, root = Workspace(parent.runs / name), parent.root.resolve()
    params = None if run.root.exists() else overridden(parent, overrides)
    for shared in (parent.runs, parent.mlruns, parent.cache):
        shared.mkdir(exist_ok=True)
    with Repo(str(root)) as repo:
        outputs = {Path(out.fs_path) for stage in repo.index.stages if stage.cmd for out in stage.outs}
        cache, commit = repo.cache.local_cache_dir, None if repo.scm.no_commits else repo.scm.get_rev()
    if params is not None:
        # A sibling, so that relative paths hold once it is renamed.
        with TemporaryDirectory(dir=parent.runs, prefix=".") as scratch:
            _lay_out(root, Path(scratch), params, cache)
            record = Derivation(label or name, dict(overrides), commit, version("stepsmith"))
            write_json(Path(scratch, RUN_FILE), asdict(record))
            shutil.copymode(parent.runs, scratch)
            Path(scratch).rename(run.root)
    else:
        _refresh(parent, run, overrides)
    _link_inputs(root, run.root.resolve(), outputs)
    return run

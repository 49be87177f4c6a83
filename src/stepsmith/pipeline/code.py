"""A digest of the code that a stage runs, found by following its imports.

A module counts by its syntax tree, less its imports from the package, and each of those by what it leads to. So the
digest stays as it is when files move, imports are sorted anew or comments change.
"""

import ast
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple, get_args

from platformdirs import user_cache_path
from pydantic import BaseModel

import stepsmith
from stepsmith.hashing import digest, digest_path
from stepsmith.pipeline import inputs
from stepsmith.workspace import TEMPLATE

_PACKAGE = stepsmith.__name__
_IMPORTERS = {"import_module", "__import__", "resolve_name"}
_PARSER = digest_path(Path(__file__))


class _Source(NamedTuple):
    digest: str | None
    """None if the file holds nothing but a docstring."""
    imports: list[tuple[int, str, str, str]]
    """The block that each stands in, the name that it binds, its module as written and the name that it takes."""
    computed: list[str]
    """What is known of each name that is imported as the program runs: how it begins."""
    defined: list[str]


def _is_own(module: str) -> bool:
    return module.partition(".")[0] in ("", _PACKAGE)


def _take_imports(tree: ast.Module) -> Iterator[tuple[int, str, str, str]]:
    """Remove the package's own imports from `tree`."""
    fields = (getattr(node, field, None) for node in list(ast.walk(tree)) for field in ("body", "orelse", "finalbody"))
    for place, block in enumerate(field for field in fields if isinstance(field, list)):
        for statement in list(block):
            if isinstance(statement, ast.ImportFrom):
                if _is_own(module := "." * statement.level + (statement.module or "")):
                    block.remove(statement)
                    yield from ((place, each.asname or each.name, module, each.name) for each in statement.names)
            elif isinstance(statement, ast.Import):
                yield from ((place, n.asname or n.name, n.name, "") for n in statement.names if _is_own(n.name))
                statement.names = [each for each in statement.names if not _is_own(each.name)]
                if not statement.names:
                    block.remove(statement)


def _beginning(call: ast.Call) -> str:
    match call.args:
        case [ast.Constant(str(text)) | ast.JoinedStr([ast.Constant(str(text)), *_]), *_] if not text.startswith("."):
            return text.partition(":")[0]
    return ""


def _parse(path: Path) -> _Source:
    tree = ast.parse(path.read_bytes(), path)
    # A module's `__getattr__` serves users alone: `_target` refuses the names that only it would give.
    tree.body = [statement for statement in tree.body if getattr(statement, "name", None) != "__getattr__"]
    inert = len(tree.body) == (ast.get_docstring(tree) is not None)
    computed, defined = [], set()
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) if name in _IMPORTERS:
                computed.append(_beginning(node))
            case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                defined.add(name)
            case ast.alias(name, other):
                defined.add(other or name)
    imports = sorted(_take_imports(tree))
    return _Source(None if inert else digest(ast.dump(tree)), imports, computed, sorted(defined))


def _read(path: Path) -> _Source:
    """Parsing the whole package would take longer than the rest of `resolve`, so each text is parsed once."""
    note = user_cache_path("stepsmith") / "modules" / digest(_PARSER, digest_path(path))
    with suppress(OSError, ValueError):
        return _Source(*json.loads(note.read_bytes()))
    source = _parse(path)
    with suppress(OSError):  # A home that cannot be written costs only time.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(json.dumps(source), encoding="ascii")
    return source


class Code:
    """The package's files as they now lie in `root`. The imports of `unfollowed` modules lead nowhere."""

    def __init__(self, root: Path, unfollowed: Collection[str] = ()) -> None:
        self._unfollowed = unfollowed
        self._paths: dict[str, Path] = {}
        self._data: dict[Path, list[Path]] = defaultdict(list)
        """Templates and the like, under the nearest package that holds them."""
        owners = {root.parent: root}
        for folder, inner, names in root.walk():
            inner[:] = [name for name in inner if not name.startswith((".", "__")) and folder / name != TEMPLATE]
            owners[folder] = folder if "__init__.py" in names else owners[folder.parent]
            for path in (folder / name for name in names if not name.startswith(".")):
                if path.suffix == ".py":
                    parts = path.with_suffix("").relative_to(root).parts
                    self._paths[".".join([_PACKAGE, *parts]).removesuffix(".__init__")] = path
                elif path.suffix != ".pyi":
                    self._data[owners[folder]].append(path)
        self._source, self._links, self._content = cache(_read), cache(self._links_of), cache(digest_path)

    def _found(self, module: str, importer: str) -> str:
        if module not in self._paths:
            raise ModuleNotFoundError(f"{importer} needs {module}, which does not exist", name=module)
        return module

    def _target(self, importer: str, module: str, name: str) -> tuple[str, str]:
        """The module that an import leads to, and the name that it takes from there."""
        is_package = self._paths[importer].stem == "__init__"
        module = resolve_name(module, importer if is_package else importer.rpartition(".")[0])
        if name and f"{module}.{name}" in self._paths:
            return f"{module}.{name}", ""
        path = self._paths[self._found(module, importer)]
        if path.stem == "__init__" and name not in ("", "*", *self._source(path).defined):
            self._found(f"{module}.{name}", importer)
        return module, name

    def _links_of(self, module: str) -> list[tuple[Any, str]]:
        """The modules that `module` leads to, each after a label that does not say where it lies."""
        source, links = self._source(self._paths[module]), list[tuple[Any, str]]()
        parent = module
        while parent := parent.rpartition(".")[0]:
            if parent in self._paths and self._source(self._paths[parent]).digest:
                links.append(("parent", parent))
        if module in self._unfollowed:
            return links
        for block, bound, written, name in source.imports:
            target, taken = self._target(module, written, name)
            links.append(((block, bound, taken), target))
        for beginning in source.computed:
            # Here a module's name decides whether it runs.
            possible = [(name, name) for name in sorted(self._paths) if name.startswith(beginning)]
            if not possible and _is_own(beginning):
                self._found(beginning, module)
            links += possible
        return links

    def _reached(self, roots: Iterable[str]) -> list[str]:
        """In an order that follows from the labels alone."""
        modules = [self._found(root, "a stage") for root in dict.fromkeys(roots)]
        seen = set(modules)
        for module in modules:
            for _, target in self._links(module):
                if target not in seen:
                    seen.add(target)
                    modules.append(target)
        return modules

    def _beside(self, modules: Iterable[str]) -> dict[Path, list[Path]]:
        return {folder: sorted(self._data[folder]) for folder in (self._paths[name].parent for name in modules)}

    def files(self, roots: Iterable[str]) -> set[Path]:
        modules = self._reached(roots)
        return {self._paths[name] for name in modules}.union(*self._beside(modules).values())

    def digest(self, roots: Iterable[str]) -> str:
        place = {name: index for index, name in enumerate(self._reached(roots))}
        modules = [
            (self._source(self._paths[name]).digest, [(label, place[target]) for label, target in self._links(name)])
            for name in place
        ]
        data = [
            (path.relative_to(folder).as_posix(), self._content(path))
            for folder, paths in self._beside(place).items()
            for path in paths
        ]
        return digest(modules, sorted(data))


def installed() -> Code:
    """`inputs` imports every section's settings, so a stage follows only those that `stage_roots` finds it to hold."""
    return Code(Path(stepsmith.__file__).parent, unfollowed={inputs.__name__})


def _held(annotation: Any) -> Iterator[str]:
    """The modules of the types that a value may hold."""
    parts = get_args(getattr(annotation, "__value__", annotation))
    if isinstance(annotation, type) and _is_own(annotation.__module__):
        yield annotation.__module__
        if issubclass(annotation, BaseModel) and annotation.__module__ == inputs.__name__:
            parts = (*annotation.__bases__, *(field.annotation for field in annotation.model_fields.values()))
    for part in parts:
        yield from _held(part)


def stage_roots(kind: type[inputs.Inputs]) -> list[str]:
    """The stage's module, and those of its settings, whose methods it may call without importing them."""
    return [f"{__package__}.{kind.stage}", *_held(kind)]

"""Changes to params.yaml, as values for dotted keys."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from ruamel.yaml import YAML, YAMLError

from stepsmith.errors import UserError

Overrides = Mapping[str, Any]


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


def _with(section: Any, key: str, value: Any, whole: str) -> dict[Any, Any]:
    """A changed copy, since YAML's aliases make several sections one object."""
    if not isinstance(section, dict | None):
        raise UserError(f"{whole}: {whole.removesuffix(f'.{key}')} is {section!r}, which has no key '{key}'")
    section = section or {}
    # Names may hold dots, as `smollm2-1.7b` does, and levels are numbers.
    known = [name for name in section if f"{key}.".startswith(f"{name}.")]
    name = max(known, key=lambda name: len(str(name)), default=key.partition(".")[0])
    rest = key[len(str(name)) + 1 :]
    return section | {name: _with(section.get(name), rest, value, whole) if rest else value}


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

"""What commands share: the options that read a user's file, and those that name and prompt a model."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stepsmith.errors import UserError
from stepsmith.records import KINDS

if TYPE_CHECKING:
    from stepsmith.importing.settings import SourceSettings

_LAYOUT: dict[str, dict[str, Any]] = {
    "column": {"multiple": True, "metavar": "ROLE=NAME", "help": "A column with an unusual name, or a dotted path."},
    "no-header": {"is_flag": True, "help": "The first row is data, and columns go by their numbers."},
    "encoding": {"help": "Of a text file that is not Unicode, as in cp1252."},
    "sheet": {"help": "Of a workbook that has several."},
}
_GOLDS: dict[str, dict[str, Any]] = {
    "kind": {"type": click.Choice(KINDS), "help": "The kind of the answers.  [default: inferred]"},
    "gold-is": {"metavar": "HOW", "help": "How golds name options: label, text, index0 or index1."},
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark of the golds."},
    "grader": {"type": click.Path(path_type=Path), "help": "A Python file that defines grade or verify."},
    "max-bad-share": {"type": float, "help": "The share of rows that may be set aside.  [default: 0.01]"},
}
_MODEL: dict[str, dict[str, Any]] = {
    "endpoint": {"metavar": "URL|NAME", "help": "An OpenAI-compatible server, or one in params.yaml."},
    "key-env": {"metavar": "VARIABLE", "help": "The environment variable that holds that server's key."},
    "revision": {"help": "A hub branch, tag or commit; or your name for the weights that a server has now."},
    "reuse/--no-reuse": {
        "default": None,
        "help": "Take a server's stored responses although its weights may have changed, or pay for new ones.",
    },
    "precision": {"type": click.Choice(["auto", "bf16", "fp32"])},
    "engine": {"type": click.Choice(["vllm", "llama.cpp"]), "help": "Start this server to draw the samples."},
    "system": {"help": "A system message."},
    "temperature": {"type": float},
    "max-tokens": {"type": int, "help": "The most tokens in a sample.  [default: 512, or what the model needs]"},
    "code": {"type": click.Path(path_type=Path), "help": "A Python file that loads your own architecture."},
    "trust-remote-code": {"is_flag": True, "default": None, "help": "Run Python that comes with a hub model."},
}


def _with(options: dict[str, dict[str, Any]], command: Callable[..., None]) -> Callable[..., None]:
    for name, settings in reversed(options.items()):
        command = click.option(f"--{name}", **settings)(command)
    return command


def model_options(command: Callable[..., None]) -> Callable[..., None]:
    return _with(_MODEL, command)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    return _with(_LAYOUT | _GOLDS, command)


def against_options(command: Callable[..., None]) -> Callable[..., None]:
    options = {
        f"against-{name}": how | {"help": f"As --{name}, for the evaluation sets."} for name, how in _LAYOUT.items()
    }
    return _with(options, command)


def source_from(options: dict[str, Any], prefix: str = "", **more: Any) -> SourceSettings:
    """Takes the reading options out of `options`."""
    from stepsmith.importing.settings import SourceSettings
    from stepsmith.settings import checked

    names = (name.replace("-", "_") for name in _LAYOUT | _GOLDS)
    given = {name: options.pop(prefix + name, None) for name in names} | more
    columns: dict[str, list[str]] = {}
    for column in given.pop("column"):
        role, equals, name = column.partition("=")
        if not equals:
            raise UserError("--column takes ROLE=NAME, as in --column question=Prompt")
        columns.setdefault(role, []).append(name)
    given |= {"columns": columns, "header": not given.pop("no_header")}
    return checked(SourceSettings, {name: value for name, value in given.items() if value is not None}, "options")


def check_output(out: Path, inputs: Iterable[Path | None]) -> None:
    """Before any work is done."""
    if out.suffix not in (".jsonl", ".parquet"):
        raise UserError(f"{out}: the output's name must end in .parquet or .jsonl")
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise UserError(f"{out} is an input; give --out another name")


def harmless(text: str) -> str:
    """A terminal would obey control characters, and a model's text is only to be shown."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)

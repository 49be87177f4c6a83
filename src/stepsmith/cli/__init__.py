"""The `stepsmith` command. Each subcommand imports the library only when it runs, so help is instant."""

from importlib import import_module
from typing import Any

import click

from stepsmith.errors import UserError

# A command loads only its own subject's module, where it is called NAME_command.
_SUBJECTS = {
    "tasks": ("tasks", "generate", "puzzle", "probes"),
    "files": ("import", "clean", "grade"),
    "models": ("ask", "evaluate", "compare", "lm-eval", "export"),
    "workspace": ("init", "upgrade", "plan", "show", "publish", "push", "pull", "ui"),
    "experiments": ("sweep", "improve", "promote"),
}
_MODULES = {command: subject for subject, commands in _SUBJECTS.items() for command in commands}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        return getattr(import_module(f"{__name__}.{_MODULES[cmd_name]}"), f"{cmd_name.replace('-', '_')}_command")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (UserError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands)
@click.version_option(package_name="stepsmith")
def main() -> None:
    """Teach a small language model to reason, and see whether it worked."""

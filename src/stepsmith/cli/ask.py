"""`stepsmith ask`."""

import sys
from typing import Any

import click

from stepsmith.cli._models import harmless, model_options, open_model


@click.command()
@click.argument("question")
@click.option(
    "--model", help="A hub name, folder, served name or alias such as champion.  [default: the trained student]"
)
@model_options
def command(question: str, model: str | None, **options: Any) -> None:
    """Stream a model's reasoning about QUESTION. With -, it is read from standard input."""
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from stepsmith.models.inference.sampling import Request
    from stepsmith.models.rendering import conversation
    from stepsmith.records import Problem
    from stepsmith.workspace import Workspace

    if not model and not any(Workspace().student.glob("*.json")):
        raise click.ClickException(f"{Workspace().student} holds no student; run `dvc repro`, or give --model")
    question = sys.stdin.read() if question == "-" else question
    options["temperature"] = options["temperature"] or 0
    with TemporaryDirectory() as scratch:
        settings, services = open_model(model or str(Workspace().student), options, Path(scratch))
        problem = Problem("asked", "asked", "test", 1, question.strip(), "", "text", "")
        messages = conversation(problem, settings.instruction, settings.system)
        request = Request(problem.id, messages, 0, 0, settings.temperature, settings.max_tokens)
        services.tell(settings, request, lambda text: click.echo(harmless(text), nl=False))
    click.echo()

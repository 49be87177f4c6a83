"""Commands that make a workspace, look into it, and share or serve what it holds."""

import json
from pathlib import Path
from typing import Any

import click

from stepsmith.cli.options import harmless
from stepsmith.orchestration import PREFECT_PORT
from stepsmith.tracking import MLFLOW_PORT, MLFLOW_PORT_VARIABLE

_COUNT = 3
_PORT = click.IntRange(1, 65535)


@click.command("init")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--recipe", metavar="NAME", help="Start from recipes/NAME.yaml instead of the default params.")
def init_command(folder: Path, recipe: str | None) -> None:
    """Make a new workspace, ready for `dvc repro`."""
    from shlex import quote

    from stepsmith.workspace import create

    create(folder, recipe)
    click.echo(f"Edit {folder / 'params.yaml'} if you like, then: cd {quote(str(folder))} && dvc repro")


@click.command("upgrade")
def upgrade_command() -> None:
    """Bring a workspace of an earlier release up to date, keeping your edits."""
    from stepsmith.pipeline.upgrade.workspace import upgrade
    from stepsmith.workspace import Workspace

    click.echo("\n".join(upgrade(Workspace())) or "This workspace is up to date.")


@click.command("plan")
def plan_command() -> None:
    """Check params.yaml and show what a run would take."""
    from stepsmith.evaluation.comparison import as_text
    from stepsmith.pipeline.plan import plan
    from stepsmith.workspace import Workspace

    click.echo("\n\n".join(f"{title}\n{as_text(rows)}" for title, rows in plan(Workspace()).items()))


@click.command("show")
@click.option("--count", type=click.IntRange(min=1), help=f"How many.  [default: {_COUNT}, or all with --json]")
@click.option("--json", "as_json", is_flag=True, help="One object to a line.")
@click.option("--teacher", is_flag=True, help="What each teacher would be sent. Nothing is spent.")
def show_command(count: int | None, as_json: bool, teacher: bool) -> None:
    """Print the rows exactly as the student is trained on them."""
    from stepsmith.pipeline.show import teacher_requests, trained_rows
    from stepsmith.workspace import Workspace

    count = count or (None if as_json else _COUNT)
    for row in (teacher_requests if teacher else trained_rows)(Workspace(), count):
        click.echo(json.dumps(row) if as_json else (_request if teacher else _row)(row))


def _heading(text: str) -> str:
    return click.style(f"── {harmless(text)}", bold=True)


def _row(row: dict[str, Any]) -> str:
    counts = f"{row['prompt_tokens']:,} tokens of prompt, then {row['response_tokens']:,} trained, in ⟦ ⟧"
    trained = click.style(f"⟦{harmless(row['response'])}⟧", fg="green")
    return f"{_heading(f'{row["problem_id"]}: {counts}')}\n{harmless(row['prompt'])}{trained}\n"


def _request(row: dict[str, Any]) -> str:
    title, messages, prompt = (
        f"{row.pop('teacher')}, {row.pop('problem_id')}",
        row.pop("messages"),
        row.pop("prompt", 0),
    )
    text = prompt or "\n".join(f"[{message['role']}]\n{message['content']}" for message in messages)
    return f"{_heading(f'{title}: {json.dumps(row)}')}\n{harmless(text)}\n"


@click.command("publish")
def publish_command() -> None:
    """Add to MLflow whatever it lacks of the finished run."""
    from stepsmith.pipeline.finished import require_finished
    from stepsmith.pipeline.report import publish_finished
    from stepsmith.tracking.addresses import directions
    from stepsmith.workspace import Workspace

    workspace = Workspace()
    require_finished(workspace)
    published = publish_finished(workspace)
    click.echo("\n".join(published.done) or "MLflow was up to date.")
    click.echo(f"The run: {directions(workspace.mlruns, published.run)}")


@click.command("push")
def push_command() -> None:
    """Send outputs and every cached response to the DVC remote."""
    from stepsmith.pipeline.remote import push
    from stepsmith.workspace import Workspace

    push(Workspace(), Workspace())


@click.command("pull")
def pull_command() -> None:
    """Fetch outputs and everyone's responses from the DVC remote."""
    from stepsmith.pipeline.remote import pull
    from stepsmith.workspace import Workspace

    pull(Workspace())


@click.command("ui")
@click.option("--prefect-port", type=_PORT, metavar="PORT", default=PREFECT_PORT, show_default=True)
@click.option(
    "--mlflow-port", type=_PORT, metavar="PORT", default=MLFLOW_PORT, show_default=True, envvar=MLFLOW_PORT_VARIABLE
)
def ui_command(prefect_port: int, mlflow_port: int) -> None:
    """Serve Prefect, MLflow and this workspace's flows until Ctrl-C.

    Both servers listen on 127.0.0.1, and ask for the login in .cache/ui-login.
    Set PREFECT_API_URL or MLFLOW_TRACKING_URI to use a team's server instead.
    """
    from stepsmith.orchestration.servers import serve
    from stepsmith.workspace import Workspace, is_outdated

    if is_outdated(Workspace().root):
        raise click.ClickException("an earlier Stepsmith made this workspace's flows; run `stepsmith upgrade` first")
    serve(Workspace(), prefect_port, mlflow_port)

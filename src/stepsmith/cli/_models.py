"""How `evaluate`, `ask` and `export` name a model on the command line."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from stepsmith.evaluation.settings import EvaluatedModel
    from stepsmith.models.inference.serving import Services
    from stepsmith.tracking.settings import TrackingSettings
    from stepsmith.workspace import Workspace

_ALIAS = re.compile(r"(?P<marked>(?:models:/(?P<name>[^/@]+))?@)?(?P<alias>[\w-]+)")
_VERSION = re.compile(r"models:/(?P<name>[^/@]+)/(?P<version>[^/]+)/?")
_OPTIONS = [
    click.option("--endpoint", metavar="URL|NAME", help="An OpenAI-compatible server, or one in params.yaml."),
    click.option("--key-env", metavar="VARIABLE", help="The environment variable that holds that server's key."),
    click.option("--revision", help="A hub branch, tag or commit; or your name for the weights that a server has now."),
    click.option(
        "--reuse/--no-reuse",
        default=None,
        help="Take a server's stored responses although its weights may have changed, or pay for new ones.",
    ),
    click.option("--precision", type=click.Choice(["auto", "bf16", "fp32"])),
    click.option("--system", help="A system message."),
    click.option("--temperature", type=float),
    click.option(
        "--max-tokens", type=int, help="The most tokens in a sample.  [default: 512, or what the model needs]"
    ),
    click.option("--code", type=click.Path(path_type=Path), help="A Python file that loads your own architecture."),
    click.option("--trust-remote-code", is_flag=True, default=None, help="Run Python that comes with a hub model."),
]


def harmless(text: str) -> str:
    """A terminal would obey control characters, and a model's text is only to be shown."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def model_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def registered(model: str) -> Workspace | None:
    """The student that `model` names in MLflow's registry, by alias or version, or None if it names something else."""
    from stepsmith.errors import UserError
    from stepsmith.tracking.registry import CHAMPION, fetch
    from stepsmith.tracking.settings import TrackingSettings
    from stepsmith.tracking.store import store_uri, without_password
    from stepsmith.workspace import Workspace

    if named := _VERSION.fullmatch(model):
        settings = TrackingSettings(experiment=named["name"])
        if student := fetch(named["version"], Workspace(), settings, by_alias=False):
            return student
        raise UserError(f"MLflow at {without_password(store_uri(Workspace().mlruns))} has no student {model}")
    if not (named := _ALIAS.fullmatch(model)):
        if model.startswith("models:"):
            raise UserError(f"'{model}' is neither of the form models:/NAME/VERSION nor models:/NAME@ALIAS")
        return None
    alias, workspace = named["alias"], Workspace()
    if Path(model).is_dir():
        if model == CHAMPION:
            click.echo(f"Using the folder {model}. For the registry's, write @{model}.", err=True)
        return None
    # Any other bare word may be a hub name, such as gpt2, which must work whatever the state of MLflow.
    surely = named["marked"] or alias == CHAMPION
    try:
        settings = TrackingSettings(experiment=named["name"]) if named["name"] else _tracking(workspace)
        student = fetch(alias, workspace, settings)
    except UserError as error:
        if surely:
            raise
        click.echo(f"{error}. Taking '{model}' for a hub name.", err=True)
        return None
    if surely and not student:
        how = "`stepsmith promote` or `stepsmith improve` makes one" if alias == CHAMPION else "MLflow's pages set it"
        raise UserError(f"no student of the registered model '{settings.experiment}' has the alias '{alias}'; {how}")
    return student


def _tracking(workspace: Workspace) -> TrackingSettings:
    from stepsmith.params import load_params
    from stepsmith.tracking.settings import TrackingSettings

    return load_params(workspace.params).tracking if workspace.params.is_file() else TrackingSettings()


def open_model(model: str, options: dict[str, Any], store: Path) -> tuple[EvaluatedModel, Services]:
    """The model's settings, and services that use the workspace's cache and ledger, or else those in `store`."""
    from stepsmith.errors import UserError
    from stepsmith.evaluation.settings import EvaluatedModel
    from stepsmith.hashing import digest
    from stepsmith.models.inference.endpoints.settings import EndpointSettings
    from stepsmith.models.inference.serving import Services
    from stepsmith.models.sources import trained_format
    from stepsmith.settings import checked
    from stepsmith.workspace import Workspace

    given = {name: value for name, value in options.items() if value is not None}
    key_env, reuse = given.pop("key_env", None), given.pop("reuse", None)
    if _is_url(model):
        if "#" not in model:
            raise UserError(f"name the model that {model} serves: MODEL --endpoint {model}, or {model}#MODEL")
        given["endpoint"], _, model = model.partition("#")
    workspace = Workspace() if Workspace().params.is_file() else Workspace(store)
    endpoints = {}
    if _is_url(name := given.get("endpoint", "")):
        endpoints[name] = checked(EndpointSettings, {"url": name, "key_env": key_env}, "--endpoint")
    elif name:
        from stepsmith.params import load_params

        endpoints = load_params(Workspace().params).endpoints
        if name not in endpoints:
            raise UserError(f"--endpoint: '{name}' is neither an http address nor in params.yaml's `endpoints`")
    elif student := registered(model):
        model = student.student.as_posix()
    # Options that are typed for one command are no accident, so they may buy again.
    chosen = {"buy_again": True} | ({} if reuse is None else {"reuse": reuse})
    endpoints = {name: endpoint.model_copy(update=chosen) for name, endpoint in endpoints.items()}
    evaluated = checked(EvaluatedModel, {"model": model, **trained_format(model), **given}, "options").with_own_needs()
    run = digest(evaluated.model_dump(mode="json"), str(store))
    return evaluated, Services(workspace.responses, workspace.ledger, endpoints, run)


def _is_url(text: str) -> bool:
    return text.startswith(("http://", "https://"))

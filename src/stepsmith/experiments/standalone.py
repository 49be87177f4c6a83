"""One model outside the pipeline, by any name that a user has for it. The commands and the API share this."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stepsmith.distributed.cluster import ClusterSettings
from stepsmith.distributed.work import Distributor, distributing
from stepsmith.errors import UserError
from stepsmith.evaluation.settings import EvaluatedModel
from stepsmith.hashing import digest
from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.models.inference.sampling import REFUSED, Backlog, Request, Sampler
from stepsmith.models.inference.serving import Services
from stepsmith.models.rendering import conversation
from stepsmith.models.sources import lineage, trained_format
from stepsmith.reasoning import combine
from stepsmith.records import Message, Problem
from stepsmith.settings import checked
from stepsmith.tracking.settings import TrackingSettings
from stepsmith.workspace import Workspace

if TYPE_CHECKING:
    from stepsmith.evaluation.evaluate import EvaluationSet
    from stepsmith.evaluation.results import Evaluation
    from stepsmith.models.inference.local.model import LocalModel

_ALIAS = re.compile(r"(?P<marked>(?:models:/(?P<name>[^/@]+))?@)?(?P<alias>[\w-]+)")
_VERSION = re.compile(r"models:/(?P<name>[^/@]+)/(?P<version>[^/]+)/?")
_SMALL_MODEL_BYTES = 10**9
_waiting: list[LocalModel] = []


def registered(model: str) -> Workspace | None:
    """The student that `model` names in MLflow's registry, by alias or version, or None if it names something else."""
    from stepsmith.tracking.registry import CHAMPION, fetch
    from stepsmith.tracking.store import store_uri, without_password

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
            print(f"Using the folder {model}. For the registry's, write @{model}.", file=sys.stderr)
        return None
    # Any other bare word may be a hub name, such as gpt2, which must work whatever the state of MLflow.
    surely = named["marked"] or alias == CHAMPION
    try:
        settings = TrackingSettings(experiment=named["name"]) if named["name"] else _tracking(workspace)
        student = fetch(alias, workspace, settings)
    except UserError as error:
        if surely:
            raise
        print(f"{error}. Taking '{model}' for a hub name.", file=sys.stderr)
        return None
    if surely and not student:
        how = "`stepsmith promote` or `stepsmith improve` makes one" if alias == CHAMPION else "MLflow's pages set it"
        raise UserError(f"no student of the registered model '{settings.experiment}' has the alias '{alias}'; {how}")
    return student


def _tracking(workspace: Workspace) -> TrackingSettings:
    from stepsmith.params import load_params

    return load_params(workspace.params).tracking if workspace.params.is_file() else TrackingSettings()


def open_model(
    model: str, options: Mapping[str, Any], store: Path, distributor: Distributor | None = None
) -> tuple[EvaluatedModel, Services]:
    """The model's settings, and services that use the workspace's cache and ledger, or else those in `store`."""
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
    return evaluated, Services(workspace.responses, workspace.ledger, endpoints, run, distributor)


def is_served(model: str, options: Mapping[str, Any]) -> bool:
    return _is_url(model) or bool(options.get("endpoint"))


def score_model(
    model: str, options: Mapping[str, Any], evaluation_set: EvaluationSet, out: Path, name: str | None, store: Path
) -> Evaluation:
    """Evaluate the model that a user names, and write the evaluation to `out`."""
    from stepsmith.evaluation.evaluate import evaluate

    with ExitStack() as ending:
        evaluated, services = open_model(model, options, store, ending.enter_context(distributing(ClusterSettings())))
        ending.callback(services.cache.close)
        if evaluated.endpoint and not evaluation_set.scored_by("generation"):
            raise UserError("an endpoint gives no likelihoods; add --score-by generation")
        name = name or Path(evaluated.model if evaluated.endpoint else model).name or model
        ending.callback(services.unload)
        evaluation = evaluate(name, evaluated, evaluation_set, services, out)
        services.editions.finish()
    return evaluation


def write_responses(model: EvaluatedModel, services: Services, requests: Sequence[Request]) -> list[str]:
    """The text of each request, past the cache: a server's weights may change from one call to the next."""
    opened = nullcontext(services.remote(model)) if model.endpoint else _borrowed(services.local(model))
    texts, refusals = {}, []
    with closing(services.cache), opened as sampler:
        for request, done in sampler.sample(Backlog(requests).pull):
            if done.finish_reason == "context":
                raise UserError(
                    f"prompt {request.problem_id} has {done.prompt_tokens:,} tokens, more than {model.model} reads"
                )
            refused = done.finish_reason == REFUSED
            refusals += [done.text] * refused
            texts[request.problem_id] = "" if refused else str(combine(done.reasoning, done.text))
    if refusals:
        message = f"{model.model} refused {len(refusals):,} of {len(requests):,} prompts: {refusals[-1]}"
        if len(refusals) == len(requests):
            raise UserError(message)
        print(f"{message}\nTheir responses are empty.", file=sys.stderr)
    return [texts[request.problem_id] for request in requests]


@contextmanager
def _borrowed(local: LocalModel) -> Iterator[Sampler]:
    """Loading takes seconds, so a small model on a CPU waits for the next call. Any other gives its memory back."""
    from stepsmith.models.hardware import best_device

    if _waiting:
        earlier = _waiting.pop()
        if (earlier.identity, earlier.settings) == (local.identity, local.settings):
            local = earlier
        else:
            earlier.unload()
    try:
        yield local
        weights = (
            path for folder in lineage(local.settings.model, local.settings.revision) for path in folder.iterdir()
        )
        here = best_device().type == "cpu" and not local.settings.engine
        if here and sum(path.stat().st_size for path in weights) <= _SMALL_MODEL_BYTES:
            _waiting.append(local)
    finally:
        if local not in _waiting:
            local.unload()


def asked(question: str, model: EvaluatedModel) -> tuple[Message, ...]:
    """A bare question, as the model is asked a problem."""
    problem = Problem("asked", "asked", "test", 1, question.strip(), "", "text", "")
    return conversation(problem, model.instruction, model.system)


def _is_url(text: str) -> bool:
    return text.startswith(("http://", "https://"))

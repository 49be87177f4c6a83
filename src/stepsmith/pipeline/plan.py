"""What a run would do and cost, worked out without calling a model or writing a stage's outputs."""

from collections import Counter
from collections.abc import Iterable
from heapq import nlargest
from math import ceil
from typing import Any, NamedTuple

from stepsmith.evaluation.settings import TOKEN_LIMIT, WITH_EXAMPLES
from stepsmith.evaluation.voting import possible_requests
from stepsmith.models.inference.cache import CachedSampler
from stepsmith.models.inference.sampling import Request
from stepsmith.models.inference.serving import Services
from stepsmith.models.settings import ModelSettings
from stepsmith.models.tokenizer import load_renderer
from stepsmith.params import Params, load_params
from stepsmith.pipeline.evaluate_references import base_with_examples
from stepsmith.pipeline.fitting import LONGEST_MEASURED, Fit, StudentTokens
from stepsmith.pipeline.generate import Gathered, gather
from stepsmith.pipeline.inputs import CleanInputs, GenerateInputs, ReferenceInputs, TeachInputs
from stepsmith.pipeline.opening import open_graders
from stepsmith.pipeline.resolve import resolve
from stepsmith.pipeline.responses import restore_responses
from stepsmith.records import SPLITS, Problem, Trace
from stepsmith.reporting.outcome import Rows
from stepsmith.tasks.collect import problems_to_generate
from stepsmith.teaching.asking import Asker
from stepsmith.teaching.settings import ModelTeacher
from stepsmith.teaching.teach import assigned, written
from stepsmith.training.memory import weights_gb, worker_memory_gb
from stepsmith.training.rl.practice import require_same_vocabulary
from stepsmith.training.rl.settings import RlSettings
from stepsmith.workspace import Workspace

_HERE, _CLUSTER = "this machine", "the cluster"


def _runs_on(model: ModelSettings, params: Params) -> str:
    return model.endpoint or model.engine or (_CLUSTER if params.cluster.distributes() else _HERE)


def _places(params: Params, references: ReferenceInputs, traces: int) -> Rows:
    """Where each stage's heavy work will run. `traces` is the most that teaching can give."""
    cluster = params.cluster

    def by_size(rows: int, what: str) -> tuple[str, str]:
        if not cluster.distributes():
            return _HERE, ""
        if cluster.distributes(rows):
            return _CLUSTER, f"a worker for each CPU; {what}"
        return _HERE, f"{what}, fewer than cluster.min_rows"

    def by_models(models: Iterable[object]) -> tuple[str, str]:
        places = dict.fromkeys(_runs_on(model, params) for model in models if isinstance(model, ModelSettings))
        copies = "a copy of the model for each GPU, or for each node without any" if _CLUSTER in places else ""
        return ", ".join(places) or _HERE, copies

    problems = problems_to_generate(params.tasks)
    trains = params.train.enabled
    places = {
        "generate": by_size(problems, f"{problems:,} generated problems"),
        "teach": by_models(params.teaching().values()),
        "clean": by_size(traces, f"at most {traces:,} traces"),
        "validate": (_HERE, ""),
        "train": (_CLUSTER if cluster.address and trains else _HERE, "" if trains else "switched off"),
        "evaluate_references": by_models(references.models.values()),
        "evaluate_student": by_models([params.student] if trains else []),
        "report": (_HERE, ""),
    }
    return [{"stage": stage, "runs on": place, "note": note} for stage, (place, note) in places.items()]


def _demand(
    who: str,
    model: ModelSettings,
    sampler: CachedSampler,
    requests: Iterable[Request],
    params: Params,
    services: Services,
) -> dict[str, str]:
    wanted = list(requests)
    missing = [request for request in wanted if not services.cache.has(sampler.key(request))]
    prompts = Counter(request.messages for request in missing)
    # An endpoint's tokenizer is unknown, so the student's stands in for it.
    counter = params.student if model.endpoint else model
    if counter.endpoint:  # There is no tokenizer at all, and a token is about four characters.
        lengths = [sum(len(message.content) for message in messages) // 4 for messages in prompts]
    else:
        lengths = list(map(len, load_renderer(counter).prompt_ids(list(prompts))))
    prompt_tokens = sum(length * count for length, count in zip(lengths, prompts.values(), strict=True))
    tokens = sum(request.max_tokens for request in missing)
    cost = params.endpoints[model.endpoint].cost(prompt_tokens, tokens) if model.endpoint else None
    return {
        "model": who,
        "runs on": _runs_on(model, params),
        "requests": f"{len(wanted):,}",
        "not cached": f"{len(missing):,}",
        "prompt tokens": f"{prompt_tokens:,}",
        "most output tokens": f"{tokens:,}",
        "most cost": "" if cost is None else f"{cost:,.2f}",
    }


class Foreseen(NamedTuple):
    """A run up to the point where it would ask a model."""

    params: Params
    resolved: dict[type, Any]
    found: Gathered
    services: Services
    askers: list[tuple[Asker, list[Problem]]]
    """Each model teacher, with its problems."""


def foresee(workspace: Workspace) -> Foreseen:
    params = load_params(workspace.params)
    resolved: dict[type, Any] = {type(inputs): inputs for inputs in resolve(params, workspace)}
    restore_responses(workspace)
    services = Services(workspace.responses, workspace.ledger, params.endpoints, "")
    found = gather(resolved[GenerateInputs], services.cache)
    graders = open_graders(resolved[TeachInputs].graders)
    askers = [
        (Asker(name, teacher, found.examples, params.seed, services, graders), assigned(teacher, found.splits["train"]))
        for name, teacher in resolved[TeachInputs].teachers.items()
        if isinstance(teacher, ModelTeacher)
    ]
    for asker, problems in askers:
        if asker.thinks is None:
            asker.audition(problems, send=False)
    return Foreseen(params, resolved, found, services, askers)


def _manner(asker: Asker) -> dict[str, str]:
    manner = asker.manner
    unknown = f"its first replies will tell; if so, {asker.teacher.manner(True).max_tokens:,} tokens"
    return {
        "teacher": asker.name,
        "style": manner.style,
        "examples": str(manner.shots),
        "temperature": "{:g} to {:g}".format(*manner.temperature),
        "token limit": f"{manner.max_tokens:,}",
        "early stop": "yes" if manner.stop else "no",
        "reasons": unknown if asker.thinks is None else "yes" if asker.thinks else "no",
    }


def _expected_fit(foreseen: Foreseen, written_traces: list[Trace]) -> Fit:
    """The most room that the traces can call for. Cleaning measures what they do."""
    cleaning: CleanInputs = foreseen.resolved[CleanInputs]
    askers = [asker for asker, problems in foreseen.askers if problems]
    if cleaning.student.endpoint or not (askers or written_traces):
        return Fit()
    thinks = any(asker.thinks for asker in askers) or any(trace.reasoning for trace in written_traces)
    tokens = StudentTokens(cleaning.student, cleaning.reasoning)
    fit = tokens.let_think() if thinks and cleaning.reasoning else Fit()
    longest = nlargest(LONGEST_MEASURED, (trace.whole for trace in written_traces), key=len)
    limits = [tokens.limit(longest), *(asker.manner.max_tokens for asker in askers)]
    return fit.model_copy(update={"max_tokens": min(max(limits), max(cleaning.max_tokens, TOKEN_LIMIT))})


def _own_samples(params: Params, rl: RlSettings, fit: Fit) -> dict[str, str]:
    if rl.teacher:
        require_same_vocabulary(load_renderer(params.student), load_renderer(rl.teacher), rl.teacher.model)
    samples, limit = rl.steps * rl.batch_size * rl.group, rl.max_tokens or fit.max_tokens
    further = sum(weights_gb(model) for model in (params.student, rl.teacher) if model)
    return {
        "objective": rl.objective,
        "most steps": f"{rl.steps:,}",
        "most samples": f"{samples:,}",
        "token limit": f"{limit:,}",
        "most tokens": f"{samples * limit:,}",
        "further GB of weights for each worker": f"{further:.1f}",
    }


def plan(workspace: Workspace) -> dict[str, Rows]:
    """Tables of problems, teachers, requests, limits, training and where each stage runs, by title."""
    params, resolved, found, services, askers = foreseen = foresee(workspace)
    references: ReferenceInputs = resolved[ReferenceInputs]

    counts: dict[str, Counter[str]] = {
        split: Counter(problem.task for problem in found.splits[split]) for split in SPLITS
    }
    if rl := params.practising():
        counts["rl"] = Counter(problem.task for problem in found.practised)
    counts["contaminated"] = Counter(problem.task for problem in found.contaminated)
    problems = [{"task": task, **{name: f"{counts[name][task]:,}" for name in counts}} for task in params.tasks]

    demands = []
    for asker, mine in askers:
        cases = {f"teacher {asker.name}": asker}
        if asker.thinks is None and asker.if_it_reasons().manner.max_tokens > asker.manner.max_tokens:
            cases[f"or {asker.name}, if it reasons"] = asker.if_it_reasons()
        for who, case in cases.items():
            requests = (request for problem in mine for request in case.requests(problem))
            demands.append(_demand(who, case.teacher, case.sampler, requests, params, services))
    written_traces = [
        trace
        for name, teacher in resolved[TeachInputs].teachers.items()
        if not isinstance(teacher, ModelTeacher)
        for trace in written(name, teacher, assigned(teacher, found.splits["train"]), params.teaching().values())
    ]
    traces = len(written_traces) + sum(len(mine) * asker.teacher.samples for asker, mine in askers)
    taught = not any(demand["not cached"] != "0" for demand in demands) and workspace.fit.is_file()
    fit = Fit.read(workspace) if taught else _expected_fit(foreseen, written_traces)
    asked = [problem for problem in found.splits[references.split] if "generation" in references.methods[problem.task]]
    limits = [{"tokens in": "a training row, with its prompt", "at most": f"{resolved[CleanInputs].max_tokens:,}"}]
    for name, given in references.models.items():
        model = fit.scored(name, given, references.follows)
        votes = possible_requests(asked, model, found.examples, open_graders(references.graders), params.seed)
        demands.append(_demand(f"evaluated {name}", model, services.foreseen(model), votes, params, services))
        who = "base and student" if name == "base" and params.train.enabled else name
        limits.append({"tokens in": f"a sample of {who}", "at most": f"{model.max_tokens:,}"})
    if prompted := base_with_examples(references, fit, asked, found.examples):
        model, shown = prompted
        votes = possible_requests(shown, model, found.examples, open_graders(references.graders), params.seed)
        demands.append(_demand(f"evaluated {WITH_EXAMPLES}", model, services.foreseen(model), votes, params, services))

    manners = [_manner(asker) for asker, _ in askers]
    tables = {"Problems": problems, "Teachers": manners, "Requests": demands, "Limits": limits}
    if params.train.enabled:
        rows = traces + sum(sum(probe.counts("train").values()) for probe in params.probes.values())
        longest = min(resolved[CleanInputs].max_tokens, fit.max_tokens + TOKEN_LIMIT)  # A response and a prompt.
        training = {
            "most rows": f"{rows:,}",
            "most steps": f"{params.train.epochs * ceil(rows / params.train.batch_size):,}",
            "workers": f"{params.train.workers} on {params.cluster.address or _HERE}",
            "GB for each, roughly": f"{worker_memory_gb(params.student, params.train, longest):.1f}",
        }
        tables["Training"] = [training]
    if rl:
        tables["Learning from its own samples"] = [_own_samples(params, rl, fit)]
    tables["Stages"] = _places(params, references, traces)
    return {title: rows for title, rows in tables.items() if rows}

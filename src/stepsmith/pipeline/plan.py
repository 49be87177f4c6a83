"""What a run would do and cost, worked out without calling a model or writing a stage's outputs."""

from collections import Counter
from collections.abc import Iterable
from math import ceil

from stepsmith.evaluation.voting import requests_for as votes_for
from stepsmith.evaluation.voting import shots_for
from stepsmith.models.cache import request_key
from stepsmith.models.loading import load_renderer
from stepsmith.models.sampling import Request
from stepsmith.models.serving import Services
from stepsmith.models.settings import ModelSettings
from stepsmith.params import Params, load_params
from stepsmith.pipeline.generate import gather
from stepsmith.pipeline.inputs import GenerateInputs, ReferenceInputs
from stepsmith.pipeline.resolve import resolve
from stepsmith.pipeline.responses import restore_responses
from stepsmith.records import SPLITS
from stepsmith.tasks.collect import problems_to_generate
from stepsmith.teaching.prompts import requests_for
from stepsmith.teaching.settings import ModelTeacher
from stepsmith.teaching.teach import assigned, written
from stepsmith.training.memory import worker_memory_gb
from stepsmith.workspace import Workspace

Rows = list[dict[str, str]]
_HERE, _CLUSTER = "this machine", "the cluster"


def _runs_on(model: ModelSettings, params: Params) -> str:
    return model.endpoint or (_CLUSTER if params.cluster.spreads() else _HERE)


def _places(params: Params, exam: ReferenceInputs, traces: int) -> Rows:
    """Where each stage's heavy work will run. `traces` is the most that teaching can give."""
    cluster = params.cluster

    def by_size(rows: int, what: str) -> tuple[str, str]:
        if not cluster.spreads():
            return _HERE, ""
        if cluster.spreads(rows):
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
        "teach": by_models(params.teachers.values()),
        "clean": by_size(traces, f"at most {traces:,} traces"),
        "validate": (_HERE, ""),
        "train": (_CLUSTER if cluster.address and trains else _HERE, "" if trains else "switched off"),
        "evaluate_references": by_models(exam.models.values()),
        "evaluate_student": by_models([params.student] if trains else []),
        "report": (_HERE, ""),
    }
    return [{"stage": stage, "runs on": place, "note": note} for stage, (place, note) in places.items()]


def _demand(
    who: str, model: ModelSettings, requests: Iterable[Request], params: Params, services: Services
) -> dict[str, str]:
    identity = services.sampler(model).identity
    wanted = list(requests)
    missing = [request for request in wanted if services.cache.get(request_key(identity, request)) is None]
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


def plan(workspace: Workspace) -> dict[str, Rows]:
    """Tables of problems, requests, training and where each stage runs, by title."""
    params = load_params(workspace.params)
    resolved = resolve(params, workspace)
    (generation,) = (inputs for inputs in resolved if isinstance(inputs, GenerateInputs))
    (exam,) = (inputs for inputs in resolved if isinstance(inputs, ReferenceInputs))
    restore_responses(workspace)
    services = Services(workspace.responses, workspace.ledger, params.endpoints, "")
    found = gather(generation, services.cache)

    counts: dict[str, Counter[str]] = {
        split: Counter(problem.task for problem in found.splits[split]) for split in SPLITS
    }
    counts["contaminated"] = Counter(problem.task for problem in found.contaminated)
    problems = [{"task": task, **{name: f"{counts[name][task]:,}" for name in counts}} for task in params.tasks]

    demands = []
    traces = 0
    for name, teacher in params.teachers.items():
        mine = assigned(teacher, found.splits["train"])
        if isinstance(teacher, ModelTeacher):
            requests = (r for p in mine for r in requests_for(p, name, teacher, found.examples, params.seed))
            demands.append(_demand(f"teacher {name}", teacher, requests, params, services))
            traces += len(mine) * teacher.samples
        else:
            traces += len(written(name, teacher, mine))
    asked = [problem for problem in found.splits[exam.split] if "generation" in exam.methods[problem.task]]
    for name, model in exam.models.items():
        shots = shots_for(asked, found.examples, model.shots)
        votes = (r for p in asked for r in votes_for(p, model, shots[p.task], range(model.samples), params.seed))
        demands.append(_demand(f"evaluated {name}", model, votes, params, services))

    tables = {"Problems": problems, "Requests": demands}
    if params.train.enabled:
        rows = traces + sum(sum(probe.counts("train").values()) for probe in params.probes.values())
        training = {
            "most rows": f"{rows:,}",
            "most steps": f"{params.train.epochs * ceil(rows / params.train.batch_size):,}",
            "workers": f"{params.train.workers} on {params.cluster.address or _HERE}",
            "GB for each, roughly": f"{worker_memory_gb(params.student, params.train):.1f}",
        }
        tables["Training"] = [training]
    tables["Stages"] = _places(params, exam, traces)
    return {title: rows for title, rows in tables.items() if rows}

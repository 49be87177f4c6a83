"""Scoring one model on a set of problems and probes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa

from stepsmith.answers.grading import Grader
from stepsmith.errors import UserError
from stepsmith.evaluation.choices import score_choices
from stepsmith.evaluation.mistakes import read_responses, write_mistakes
from stepsmith.evaluation.probes import score_probes, summarise_probes
from stepsmith.evaluation.results import Evaluation, Score, blank_score, by_task, summarise
from stepsmith.evaluation.settings import EvaluatedModel
from stepsmith.evaluation.voting import possible_requests, sample_responses, tally
from stepsmith.hashing import digest
from stepsmith.importing.loading import Loaded, load
from stepsmith.importing.plugins import load_grader
from stepsmith.importing.settings import SourceSettings, benchmark_name
from stepsmith.models.inference.serving import Services
from stepsmith.records import Problem, Response, Split
from stepsmith.tables import write_table
from stepsmith.tasks.settings import Method, TaskSettings


@dataclass(frozen=True)
class Probes:
    rows: pa.Table
    answers: pa.Table
    """What the blind guesser knows."""
    as_text: Sequence[Problem]
    key: str
    """Names the rows and answers in the cache."""


@dataclass(frozen=True)
class EvaluationSet:
    """What every model in a comparison faces."""

    problems: Sequence[Problem]
    methods: Mapping[str, Sequence[Method]]
    """How each task is scored."""
    examples: Sequence[Problem] = ()
    graders: Mapping[str, Grader] = field(default_factory=dict)
    probes: Probes | None = None
    seed: int = 0

    def scored_by(self, method: Method) -> list[Problem]:
        return [problem for problem in self.problems if method in self.methods[problem.task]]


def load_evaluation_set(
    source: str,
    reading: Callable[..., SourceSettings] = SourceSettings,
    *,
    split: Split | None = None,
    limit: int | None = None,
    score_by: Sequence[Method] = (),
    seed: int = 0,
) -> EvaluationSet:
    """An evaluation set of all of a file's problems, or of the test split of a folder or a benchmark by name.

    `reading` gives the settings with which a `path` is read.
    """
    loaded = load_named(source, reading)
    split = split or (None if Path(source).is_file() else "test")
    return evaluation_set_of(loaded, source, split=split, limit=limit, score_by=score_by, seed=seed)


def load_named(source: str, reading: Callable[..., SourceSettings], *, validation: bool = False) -> Loaded:
    """The problems of a file, of a folder, or else of the benchmark of that name."""
    known = None if Path(source).exists() else benchmark_name(source)
    return load(known, reading(path=None if known else Path(source)), validation=validation)


def evaluation_set_of(
    loaded: Loaded, source: str, *, split: Split | None, limit: int | None, score_by: Sequence[Method], seed: int
) -> EvaluationSet:
    """The first `limit` problems of `split`, or of all splits. Training problems that are left serve as examples."""
    scored = loaded.scorable([problem for problem in loaded.problems if split in (None, problem.split)])[:limit]
    if not scored:
        raise UserError(f"{source} has no {f'{split} ' if split else ''}problems with a gold answer")
    methods = {problem.task: tuple(score_by) or TaskSettings().methods(problem.task) for problem in scored}
    ids = {problem.id for problem in scored}
    examples = [p for p in loaded.problems if p.split == "train" and p.verifiable and p.id not in ids]
    graders = dict.fromkeys(methods, load_grader(loaded.source.grader)) if loaded.source.grader else {}
    return EvaluationSet(scored, methods, examples, graders, seed=seed)


def _generate(
    name: str, model: EvaluatedModel, problems: Sequence[Problem], evaluation_set: EvaluationSet, services: Services
) -> tuple[dict[str, Score], list[Response]]:
    if not problems:
        return {}, []
    possible = partial(
        possible_requests, problems, model, evaluation_set.examples, evaluation_set.graders, evaluation_set.seed
    )
    sampler = services.examined(name, model, possible)
    responses = sample_responses(
        name,
        model,
        sampler,
        problems,
        evaluation_set.examples,
        evaluation_set.graders,
        evaluation_set.seed,
        lambda: services.spending(model),
    )
    groups = groupby(responses, lambda response: response.problem_id)
    return {
        p.id: tally(p, list(own), model, evaluation_set.graders.get(p.task))
        for p, (_, own) in zip(problems, groups, strict=True)
    }, responses


def _token_probes(model: EvaluatedModel, probes: Probes, services: Services, out: Path) -> list[dict[str, Any]]:
    local = services.local(model)
    key = digest(local.identity, "probes", probes.key)
    if (rows := services.cache.get(key)) is None:
        try:
            rows = score_probes(probes.rows, probes.answers, local, local.apply).to_pylist()
        except UserError as error:
            raise UserError(f"{model.model}: {error}") from error
        services.cache.put(key, rows)
    results = pa.Table.from_pylist(rows)
    write_table(out / "probes.parquet", results)
    return summarise_probes(results)


def evaluate(
    name: str, model: EvaluatedModel, evaluation_set: EvaluationSet, services: Services, out: Path
) -> Evaluation:
    """Score `model` and write the evaluation to `out`. An endpoint has no likelihoods, and skips what needs them."""
    likely: dict[str, Score] = {}
    if not model.endpoint and (problems := evaluation_set.scored_by("likelihood")):
        likely = score_choices(name, services.local(model), problems, services.cache)
    # Likelihoods are taken together, since a cluster loads its copies anew when it turns to sampling.
    probes = (
        _token_probes(model, evaluation_set.probes, services, out)
        if evaluation_set.probes and not model.endpoint
        else []
    )
    voted, responses = _generate(name, model, evaluation_set.scored_by("generation"), evaluation_set, services)
    scores = [blank_score(p) | likely.get(p.id, {}) | voted.get(p.id, {}) for p in evaluation_set.problems]

    as_text = []
    if evaluation_set.probes and model.endpoint:
        greedy = model.model_copy(update={"temperature": 0, "shots": 0})
        matched, more = _generate(name, greedy, evaluation_set.probes.as_text, evaluation_set, services)
        groups = by_task([blank_score(p) | matched[p.id] for p in evaluation_set.probes.as_text])
        as_text = [{"name": task, **summarise(group)} for task, group in groups.items()]
        responses += more

    settings = model.model_dump(mode="json")
    if not model.endpoint:
        local = services.local(model)
        settings |= {
            "revision": local.settings.revision,
            "precision": local.precision,
            "template": local.renderer.template,
        }
    evaluation = Evaluation(name, settings, scores, responses, probes, as_text)
    evaluation.write(out)
    write_mistakes(out, read_responses(evaluation_set.problems, responses))
    return evaluation

"""Scoring multiple-choice problems by the likelihood of each option, with lm-eval's zero-shot conventions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.importing.benchmarks import likelihood_prompt
from stepsmith.models.inference.cache import ResponseCache
from stepsmith.records import Problem

if TYPE_CHECKING:
    from stepsmith.models.inference.local.model import LocalModel

# Problems scored between two writes to the cache.
_BATCH = 256


def option_likelihoods(model: LocalModel, problems: Sequence[Problem]) -> list[list[float] | None]:
    """Each option's log-likelihood, or None for a problem that does not fit the model's context."""
    prompts = [likelihood_prompt(problem) for problem in problems]
    encode = model.renderer.document_ids
    contexts = encode([context.rstrip() for context, _ in prompts])
    # An option is encoded with its context, since tokens may join across the boundary.
    wholes = iter(encode([f"{context} {option}" for context, options in prompts for option in options]))
    rows = [
        [(ids, next(wholes)[len(ids) :]) for _ in options] for ids, (_, options) in zip(contexts, prompts, strict=True)
    ]
    fits = [all(len(ids) + len(option) <= model.context + 1 for ids, option in pairs) for pairs in rows]
    scores = iter(model.score([pair for pairs, fit in zip(rows, fits, strict=True) if fit for pair in pairs]))
    return [[sum(next(scores).logprobs) for _ in pairs] if fit else None for pairs, fit in zip(rows, fits, strict=True)]


def judge(problem: Problem, likelihoods: Sequence[float] | None) -> dict[str, Any]:
    """`acc` takes the likeliest option, and `acc_norm` the likeliest for each of its characters."""
    if likelihoods is None:
        return {}
    options = likelihood_prompt(problem)[1]
    normalised = [value / max(1, len(option)) for value, option in zip(likelihoods, options, strict=True)]
    raw, norm = (problem.choices[list(values).index(max(values))].label for values in (likelihoods, normalised))
    return {
        "answer": norm,
        "correct": norm == problem.answer,
        "acc": raw == problem.answer,
        "acc_norm": norm == problem.answer,
        "likelihoods": list(likelihoods),
    }


def score_choices(
    name: str, model: LocalModel, problems: Sequence[Problem], cache: ResponseCache
) -> dict[str, dict[str, Any]]:
    """Each problem's scores, by its id."""
    if other := next((problem for problem in problems if not problem.choices), None):
        raise UserError(f"{other.id} has no options, so it cannot be scored by likelihood")
    keys = {problem.id: digest(model.identity, "likelihood", likelihood_prompt(problem)) for problem in problems}
    missing = [problem for problem in problems if cache.get(keys[problem.id]) is None]
    batches = (missing[start : start + _BATCH] for start in range(0, len(missing), _BATCH))
    with tqdm(desc=name, total=len(problems), initial=len(problems) - len(missing), unit="problem") as progress:
        for batch, scored in model.apply(option_likelihoods, batches):
            for problem, likelihoods in zip(batch, scored, strict=True):
                cache.put(keys[problem.id], likelihoods)
            progress.update(len(batch))
    return {problem.id: judge(problem, cache.get(keys[problem.id])) for problem in problems}

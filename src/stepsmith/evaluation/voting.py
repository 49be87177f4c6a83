"""Scoring by generation: samples for each problem, until its majority vote is decided."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from tqdm import tqdm

from stepsmith.answers.grading import Grader, grade_problem
from stepsmith.answers.stopping import may_stop
from stepsmith.answers.voting import ballots, still_needed, support, vote
from stepsmith.errors import UserError
from stepsmith.evaluation.results import NOT_RUN
from stepsmith.evaluation.settings import EvaluatedModel
from stepsmith.hashing import seed_of
from stepsmith.models.inference.sampling import Backlog, Request, Sampler, Stop
from stepsmith.models.rendering import conversation, known_solution
from stepsmith.reasoning import combine
from stepsmith.records import Problem, Response, closing_line

Shots = list[tuple[Problem, str]]


def shots_for(problems: Sequence[Problem], examples: Sequence[Problem], count: int) -> dict[str, Shots]:
    """The worked examples to show for each of the problems' tasks."""
    shots = {}
    for task in dict.fromkeys(problem.task for problem in problems):
        mine = [example for example in examples if example.task == task][:count]
        if len(mine) < count:
            raise UserError(f"{count} shots are asked for, and task {task} has {len(mine)} worked examples")
        shots[task] = [(example, known_solution(example) or closing_line(example.answer)) for example in mine]
    return shots


def requests_for(
    problem: Problem, model: EvaluatedModel, shots: Shots, samples: range, seed: int, grader: Grader | None = None
) -> Iterator[Request]:
    messages = conversation(problem, model.instruction, model.system, shots)
    stop = Stop(problem.kind, problem.choices) if model.stop and may_stop(problem, grader) else None
    for sample in samples:
        own_seed = seed_of(seed, problem.fingerprint, "evaluate", sample)
        yield Request(problem.id, messages, sample, own_seed, model.temperature, model.max_tokens, model.top_p, stop)


def possible_requests(
    problems: Sequence[Problem],
    model: EvaluatedModel,
    examples: Sequence[Problem],
    graders: Mapping[str, Grader],
    seed: int,
) -> Iterator[Request]:
    """Every sample that an evaluation could draw, if no vote were decided early."""
    shots, samples = shots_for(problems, examples, model.shots), range(model.samples)
    return (r for p in problems for r in requests_for(p, model, shots[p.task], samples, seed, graders.get(p.task)))


def _next_count(
    problem: Problem, answers: Sequence[str | None], model: EvaluatedModel, grader: Grader | None = None
) -> int:
    if model.all_votes or len(answers) == model.samples:
        return model.samples - len(answers)
    cast, kind = ballots(answers, problem, grader)
    return still_needed(cast, model.samples, kind)


def sample_responses(
    name: str,
    model: EvaluatedModel,
    sampler: Sampler,
    problems: Sequence[Problem],
    examples: Sequence[Problem] = (),
    graders: Mapping[str, Grader] | None = None,
    seed: int = 0,
    note: Callable[[], str] = str,
) -> list[Response]:
    """Graded samples, ordered by problem and sample. `note` adds to the progress bar."""
    graders = graders or {}
    by_id = {problem.id: problem for problem in problems}
    shots = shots_for(problems, examples, model.shots)
    drawn: dict[str, list[Response | None]] = {problem.id: [] for problem in problems}

    # No fresh problems follow the last ones, so their rounds would run in a nearly empty batch. A local model
    # is done sooner if it draws all that is left of such a vote at once.
    last = set() if model.endpoint else {problem.id for problem in problems[-(model.batch_size // 4 or 1) :]}

    def requests(problem: Problem, count: int) -> Iterator[Request]:
        first = len(drawn[problem.id])
        drawn[problem.id] += [None] * count
        return requests_for(
            problem, model, shots[problem.task], range(first, first + count), seed, graders.get(problem.task)
        )

    backlog = Backlog(request for p in problems for request in requests(p, _next_count(p, [], model)))
    with tqdm(desc=name, total=len(problems), unit="problem") as progress:
        for request, done in sampler.sample(backlog.pull):
            problem, slots = by_id[request.problem_id], drawn[request.problem_id]
            text = str(combine(done.reasoning, done.text))
            grader = graders.get(problem.task)
            verdict = grade_problem("" if done.finish_reason in NOT_RUN else text, problem, grader)
            slots[request.sample] = Response(
                problem.id, name, request.sample, text, done.finish_reason, done.tokens, *verdict, verdict.score
            )
            if all(slots):
                count = _next_count(problem, [response.extracted for response in slots if response], model, grader)
                if all(response.finish_reason in NOT_RUN for response in slots if response):
                    count = 0
                count = model.samples - len(slots) if count and problem.id in last else count
                backlog.add(requests(problem, count))
                progress.set_postfix_str(note().lstrip(", "), refresh=False)
                progress.update(not count)
    return [response for slots in drawn.values() for response in slots if response]


def tally(
    problem: Problem, responses: Sequence[Response], model: EvaluatedModel, grader: Grader | None = None
) -> dict[str, Any]:
    """One problem's scores. Empty if its prompt does not fit the model's context, or its endpoint refused it."""
    if not (responses := [response for response in responses if response.finish_reason not in NOT_RUN]):
        return {}
    cast, kind = ballots([response.extracted for response in responses], problem, grader)
    elected = vote(cast, kind)
    # The first to give the winning answer speaks for it. A verifier may think better of a later one.
    winner = responses[cast.index(elected)]
    # Later samples are drawn only where the model disagrees with itself, so rates over them would be biased.
    always = responses[: _next_count(problem, [], model)]
    return {
        "answer": winner.extracted,
        "votes": support(cast, kind),
        "correct": winner.correct,
        "score": fmean(r.correct if r.score is None else r.score for r in always) if grader else None,
        "pass_at_1": fmean(r.correct for r in always),
        "pass_at_k": any(r.correct for r in responses) if len(always) == model.samples else None,
        "no_answer": fmean(r.extracted is None for r in always),
        "cut_off": fmean(r.finish_reason == "length" for r in always),
    }

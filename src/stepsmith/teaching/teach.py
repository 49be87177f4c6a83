"""Collecting traces from each teacher in turn."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from tqdm import tqdm

from stepsmith.answers.verifiers import Grader
from stepsmith.errors import UserError
from stepsmith.models.inference.sampling import REFUSED, Backlog, Completion, Request
from stepsmith.models.inference.serving import Services
from stepsmith.reasoning import combine
from stepsmith.records import BARE_STYLE, Problem, Trace
from stepsmith.teaching.asking import Asker, orders
from stepsmith.teaching.rewriting import in_small_steps
from stepsmith.teaching.settings import ModelTeacher, Teacher, WrittenTeacher

_TRIAL_TRACES = 100


class Screen(NamedTuple):
    """What cleaning will make of traces, so that teachers are paid for those that can be trained on."""

    fault: Callable[[Trace, Problem], str | None]
    """The reason for which a trace will be rejected, whatever the others are."""
    repeats: Callable[[Trace, Sequence[Trace]], bool]
    """Whether it adds nothing to these others of its problem."""
    graders: Mapping[str, Grader] = {}


def assigned(teacher: Teacher, problems: Sequence[Problem]) -> list[Problem]:
    """The problems of the teacher's tasks, up to its limit for each."""
    taken: Counter[str] = Counter()
    chosen = []
    for problem in problems:
        taken[problem.task] += 1
        wanted = teacher.tasks is None or problem.task in teacher.tasks
        if wanted and taken[problem.task] <= (teacher.problems or len(problems)):
            chosen.append(problem)
    return chosen


def _parted(reasoning: str | None, text: str, finish_reason: str) -> tuple[str, str | None, str]:
    """A trace's reply, reasoning and finish reason. One that ends while it is thinking was cut off."""
    parts = combine(reasoning, text)
    return parts.reply, parts.reasoning or None, "length" if parts.unfinished else finish_reason


def written(
    name: str, teacher: WrittenTeacher, problems: Sequence[Problem], staff: Iterable[Teacher] = ()
) -> list[Trace]:
    """A task without a solver has bare answers, which would undo what a model of the `staff` teaches of it."""
    models = [other for other in staff if isinstance(other, ModelTeacher)]

    def texts(problem: Problem) -> Sequence[tuple[str, str]]:
        if teacher.style == "small_steps":
            return [(teacher.backend, in_small_steps(reference, problem)) for reference in problem.references]
        if teacher.backend == "reference":
            return [(teacher.backend, text) for text in problem.references]
        if not problem.solution:
            return []
        if problem.worked:
            return [(teacher.backend, problem.solution)]
        explained = any(model.tasks is None or problem.task in model.tasks for model in models)
        return [] if explained else [(BARE_STYLE, problem.solution)]

    return [
        Trace(problem.id, name, style, sample, None, *_parted(None, text, "stop"))
        for problem in problems
        for sample, (style, text) in enumerate(texts(problem))
    ]


def _trace(asker: Asker, request: Request, done: Completion) -> Trace:
    return Trace(
        request.problem_id,
        asker.name,
        asker.manner.style,
        request.sample,
        done.temperature,
        *_parted(done.reasoning, done.text, done.finish_reason),
        done.prompt_tokens,
        done.tokens,
        done.version,
        done.reasoning_tokens,
    )


def _sampled(asker: Asker, problems: Sequence[Problem], screen: Screen, services: Services) -> list[Trace]:
    name, teacher = asker.name, asker.teacher
    if asker.thinks is None:
        asker.audition(problems)
        if asker.thinks:
            services.purchases.note(orders([(asker, problems)]), check=False)
    by_id = {problem.id: problem for problem in problems}
    unasked = {problem.id: asker.requests(problem) for problem in problems}
    # With `enough`, each unusable trace is replaced by the next sample, so none is drawn needlessly.
    backlog = Backlog(request for p in problems for request in islice(unasked[p.id], teacher.enough))
    traces: dict[str, list[Trace]] = {problem.id: [] for problem in problems}
    usable: dict[str, list[Trace]] = {problem.id: [] for problem in problems}
    faults: Counter[str | None] = Counter()
    asked = drawn = 0

    def pull() -> Request | None:
        # Nothing beyond the trial is paid for until the trial's traces are all back.
        nonlocal asked
        request = None if asked == _TRIAL_TRACES > drawn else backlog.pull()
        asked += request is not None
        return request

    first = min(teacher.samples, teacher.enough or teacher.samples)
    with tqdm(desc=name, total=first * len(problems), unit="trace") as progress:
        for request, done in asker.sampler.sample(pull):
            trace = _trace(asker, request, done)
            traces[trace.problem_id].append(trace)
            drawn += 1
            faults[fault := screen.fault(trace, by_id[trace.problem_id])] += 1
            if teacher.enough and not (fault or screen.repeats(trace, usable[trace.problem_id])):
                usable[trace.problem_id].append(trace)
            elif teacher.enough and fault != REFUSED and (another := next(unasked[trace.problem_id], None)):
                backlog.add([another])
                progress.total += 1
            progress.set_postfix_str(f"{faults[None] / drawn:.0%} usable{services.spending(teacher)}", refresh=False)
            progress.update()
            if drawn == _TRIAL_TRACES and faults[None] < teacher.min_yield * drawn:
                reasons = ", ".join(f"{fault}: {count}" for fault, count in faults.most_common() if fault)
                raise UserError(
                    f"teachers.{name}: {faults[None]} of its first {drawn} traces would survive cleaning ({reasons}), "
                    "so it was stopped. They are cached. Change its model, `reasoning`, `max_tokens` or prompt, "
                    f"or lower `min_yield`. The last one ends: {trace.whole[-300:]!r}"
                )
    found = [trace for own in traces.values() for trace in sorted(own, key=lambda t: t.sample)]
    if refused := [trace for trace in found if trace.finish_reason == REFUSED]:
        print(f"{name}: {len(refused):,} requests were refused, the first with {refused[0].text!r}", file=sys.stderr)
    return found


def teach(
    teachers: Mapping[str, Teacher],
    problems: Sequence[Problem],
    examples: Sequence[Problem],
    seed: int,
    screen: Screen,
    services: Services,
) -> list[Trace]:
    """Every teacher's traces, ordered by teacher, problem and sample."""
    by_id = {problem.id: problem for problem in problems}
    hired = {
        name: Asker(name, teacher, examples, seed, services, screen.graders)
        for name, teacher in teachers.items()
        if isinstance(teacher, ModelTeacher) and teacher.endpoint
    }
    services.purchases.note(orders((a, assigned(a.teacher, problems)) for a in hired.values()), check=True)
    traces: list[Trace] = []
    for name, teacher in teachers.items():
        mine = assigned(teacher, problems)
        if teacher.only_unsolved:
            solved = {t.problem_id for t in traces if not screen.fault(t, by_id[t.problem_id])}
            mine = [problem for problem in mine if problem.id not in solved]
        if isinstance(teacher, WrittenTeacher):
            traces += written(name, teacher, mine, teachers.values())
        elif mine:
            asker = hired.get(name) or Asker(name, teacher, examples, seed, services, screen.graders)
            traces += _sampled(asker, mine, screen, services)
    return traces

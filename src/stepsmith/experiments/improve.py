"""Rounds in which the champion practises what it is weak at, and is replaced only by a better student.

Each step is a run under `runs/` that keeps its params once it exists, so starting again after a crash goes on.
"""

from collections.abc import Mapping
from itertools import count
from typing import Any

from stepsmith.errors import UserError
from stepsmith.evaluation.comparison import gain, percent, points
from stepsmith.evaluation.results import by_level, read_evaluation, summarise
from stepsmith.evaluation.settings import TOKEN_LIMIT
from stepsmith.experiments.derive import derive
from stepsmith.experiments.promotion import challenge, champion_of, judge
from stepsmith.experiments.scoring import (
    UNTRAINED,
    Levels,
    Values,
    as_model,
    counts,
    evaluation_tasks,
    fresh,
    promotion_tasks,
    scoring,
    tasks_of,
    trained_levels,
)
from stepsmith.experiments.series import FINDINGS_FILE, Findings, Runner
from stepsmith.hashing import digest
from stepsmith.models.sources import trained_format
from stepsmith.params import RUNTIME_SECTIONS, Params, load_params, read_params
from stepsmith.pipeline.report import publish_run
from stepsmith.reporting.outcome import Rows
from stepsmith.tasks.catalog import find_task
from stepsmith.tasks.settings import TaskSettings
from stepsmith.workspace import Workspace

Accuracies = Mapping[tuple[str, int], float]

# A level with no right answer is still within reach if this much of the level below is right.
_FOOTHOLD = 0.5
_OWN_TEMPERATURE = 0.6


def to_practise(accuracies: Accuracies, mastered: float) -> Levels:
    """The levels at which the champion is weak, but not hopeless."""
    return {
        (task, level)
        for (task, level), accuracy in accuracies.items()
        if accuracy < mastered and (accuracy > 0 or accuracies.get((task, level - 1), 0) >= _FOOTHOLD)
    }


def _within_sight(parent: Workspace, tasks: Mapping[str, TaskSettings], trained: Levels) -> Levels:
    """The generated levels that the champion was trained on, and the next one up."""
    levels = set()
    for name, level in trained:
        if name in tasks and (task := tasks[name]).is_generated(name):
            known = find_task(parent.root / task.code if task.code else task.generator or name, name).levels
            levels |= {(name, near) for near in (level, level + 1) if near in known}
    return levels


def _survey(parent: Workspace, champion: Workspace, name: str, run: Runner) -> tuple[Values, Accuracies]:
    """The champion as it was when this round began, and its accuracy by task and level."""
    tasks = tasks_of(champion, parent)
    if not (levels := _within_sight(parent, tasks, trained_levels(champion))):
        raise UserError("the champion was trained on no generated task, so there are no fresh problems to practise")
    problems = evaluation_tasks(tasks, levels, "validation", load_params(parent.params).improve.survey)
    survey = derive(parent, name, UNTRAINED | scoring({"champion": as_model(champion)}, "validation", problems))
    run(survey, "evaluate_references")
    groups = by_level(read_evaluation(survey.references / "champion").scores)
    accuracies = {level: summarise(scores)["accuracy"] for level, scores in groups.items()}
    return read_params(survey.params)["evaluate"]["references"]["champion"], accuracies


def _teachers(params: Params, champion: Workspace, tasks: Mapping[str, Values]) -> dict[str, Values]:
    """The champion, prompted as it was trained; then the params' teachers, for what it has not solved."""
    own, student = as_model(champion), load_params(champion.params).student
    own.pop("instruction", None)
    trained = trained_format(str(champion.student))
    own |= {
        "style": "template",
        "prompt": student.instruction + ("" if "{question}" in student.instruction else "\n\n{question}"),
        "shots": 0,
        "samples": params.improve.samples,
        "enough": 1,
        "temperature": [_OWN_TEMPERATURE] * 2,
        "max_tokens": params.evaluate.max_tokens or trained.get("max_tokens", TOKEN_LIMIT),
        "template_options": trained.get("template_options", {}),
        "reasoning": False,
        "min_yield": 0,
    }
    teachers = {"own": own}
    for name, teacher in params.teachers.items():
        if taught := [task for task in teacher.tasks or tasks if task in tasks]:
            given = teacher.model_dump(mode="json", exclude_unset=True)
            teachers[name] = given | {"tasks": taught, "only_unsolved": True}
    return teachers


def _lesson(parent: Workspace, champion: Workspace, weak: Levels) -> dict[str, Any]:
    """The overrides that train a challenger from the champion, and score both on fresh validation problems."""
    params, earlier, model = load_params(parent.params), load_params(champion.params), as_model(champion)
    settings, lora = params.improve, earlier.train.lora
    known = tasks_of(champion, parent)
    tasks = promotion_tasks(known, trained_levels(champion) | weak, settings.validation)
    imitates = bool(params.teachers) or not params.rl
    for name in {name for name, _ in weak} if imitates else ():
        tasks[name]["train"] = counts(weak, name, settings.problems)
    # The levels that it knows stay among those practised, against forgetting.
    levels = {(name, level) for name, level in trained_levels(champion) | weak if known[name].is_generated(name)}
    practised = {name: counts(levels, name, settings.problems) for name, _ in sorted(levels)}
    return scoring({"champion": model}, "validation", tasks) | {
        "teachers": _teachers(params, champion, tasks) if imitates else {},
        **({"rl.problems": practised} if params.rl else {}),
        "replay": [f"runs/{champion.root.name}"],
        "replay_problems": settings.replay,
        "student": earlier.student.model_dump(mode="json", exclude_defaults=True) if lora else model,
        "train.enabled": True,
        "train.keep": "last",  # The validation problems decide the promotion, so they may choose nothing else.
        "train.lora": lora and lora.model_dump(mode="json"),
        "train.start_from": model["model"] if lora else None,
        # The champion's yield is low where it is weak, and teachers get only what it could not solve.
        "gates.min_yield": 0,
        # A small task's problems recur among a round's fresh ones, under that round's seed.
        **{f"endpoints.{name}.buy_again": True for name in params.endpoints},
    }


def _closing_test(parent: Workspace, before: Values, champion: Workspace, name: str, run: Runner) -> Rows:
    models, count = {"before": before, "after": as_model(champion)}, load_params(parent.params).improve.test
    tasks = evaluation_tasks(tasks_of(champion, parent), trained_levels(champion), "test", count)
    test = derive(parent, name, UNTRAINED | scoring(models, "test", tasks))
    run(test, "report")
    publish_run(test)
    old, new = (by_level(read_evaluation(test.references / model).scores) for model in models)
    return [
        {
            "task": task,
            "level": str(level),
            "problems": str(len(scores)),
            "before %": percent(summarise(scores)),
            "after %": percent(summarise(new[task, level])),
            "gain": points(gain(scores, new[task, level])),
        }
        for (task, level), scores in old.items()
    ]


def _champion(parent: Workspace, run: Runner) -> Workspace:
    """If there is none yet, the workspace's own student is trained and challenges its base."""
    if champion := champion_of(parent):
        return champion
    run(parent, "report")
    decision = challenge(parent, parent, run)
    if champion := champion_of(parent):
        return champion
    raise UserError(f"there is no champion, and this workspace's student is no better than its base. {decision.reason}")


def series_name(parent: Workspace) -> str:
    """That of the unfinished series with these settings, or a new one. A raised cap must not abandon a paid round."""
    params = load_params(parent.params)
    settings = digest(params.model_dump_json(exclude={*RUNTIME_SECTIONS, "sweep", "schedules"}), params.extra_bodies())
    names = (f"improve-{settings[:6]}-{number}" for number in count(1))
    return next(name for name in names if not (parent.runs / name / FINDINGS_FILE).exists())


def improve(parent: Workspace, run: Runner, rounds: int | None = None) -> Findings:
    """Go on with the last series of rounds if it was interrupted and its settings are unchanged, or begin one."""
    params = load_params(parent.params)
    if "own" in params.teachers:
        raise UserError("teachers: the name 'own' is taken, for the champion's own traces")
    name = series_name(parent)
    rows: Rows = []
    champions, promoted, ending = [], 0, ""
    for number in range(1, (rounds or params.improve.rounds) + 1):
        champion = _champion(parent, run)
        surveyed, accuracies = _survey(parent, champion, f"{name}-survey-{number}", run)
        champions.append(surveyed)
        if not (weak := to_practise(accuracies, params.improve.mastered)):
            ending = " No level is left that the champion finds hard but not hopeless."
            break
        lesson = f"{name}-round-{number}"
        trial = derive(parent, lesson, _lesson(parent, champion, weak) | fresh(lesson))
        run(trial, "report")
        decision = judge(parent, trial, trial, trial.student_evaluation)
        promoted += decision.promoted
        practised = ", ".join(f"{task} {level} ({accuracies[task, level]:.0%})" for task, level in sorted(weak))
        rows.append({"round": str(number), "levels practised (champion's score)": practised, "result": decision.reason})
    tables = {"Rounds": rows} if rows else {}
    if promoted:
        scores = _closing_test(parent, champions[0], _champion(parent, run), f"{name}-test", run)
        tables["Test problems, which decided nothing, with 95% intervals"] = scores
    findings = Findings(parent.runs / name, tables, f"{promoted} of {len(rows)} challengers became champion.{ending}")
    findings.write()
    return findings

"""A student challenges the champion, and takes its alias only by the promotion rule."""

import shutil
from dataclasses import asdict
from pathlib import Path

from stepsmith.errors import UserError
from stepsmith.evaluation.results import read_evaluation
from stepsmith.experiments.derive import derive
from stepsmith.experiments.promotion import Decision, decide
from stepsmith.experiments.repro import Runner
from stepsmith.experiments.scoring import (
    UNTRAINED,
    as_model,
    fresh,
    own_base,
    own_decoding,
    own_params,
    own_room,
    own_tasks,
    promotion_tasks,
    scoring,
    trained_levels,
)
from stepsmith.hashing import digest_path
from stepsmith.params import load_params
from stepsmith.pipeline.finished import require_finished
from stepsmith.pipeline.report import publish_run
from stepsmith.records import Problem
from stepsmith.reporting.origin import require_same_base
from stepsmith.tables import read_json, read_records, read_table, write_json
from stepsmith.tracking import registry
from stepsmith.workspace import Workspace

_DECISION = "decision.json"


def champion_of(parent: Workspace) -> Workspace | None:
    return registry.fetch(registry.CHAMPION, parent, load_params(parent.params).tracking)


def _used(parent: Workspace, trial: Workspace) -> set[str]:
    """The ids of the trial's problems on which another run has scored a model, and so may have chosen one."""
    earlier = set()
    for other in (parent, *map(Workspace, parent.runs.iterdir())):
        asked, problems = other.resolved("evaluate_references"), other.problems("validation")
        scored = asked.is_file() and read_json(asked)["split"] == "validation"
        trained = other.resolved("train")
        chose_weights = trained.is_file() and read_json(trained)["train"].get("keep") == "best"
        if (scored or chose_weights) and problems.is_file() and not other.root.samefile(trial.root):
            earlier.update(read_table(problems, ["fingerprint"])["fingerprint"].to_pylist())
    return {p.id for p in read_records(trial.problems("validation"), Problem) if p.fingerprint in earlier}


def judge(parent: Workspace, trial: Workspace, challenger: Workspace, evaluation: Path) -> Decision:
    """Decide once between the trial's baseline and the challenger, whose scores are in `evaluation`."""
    if (record := trial.root / _DECISION).is_file():
        return Decision(**read_json(record))
    evaluate = load_params(trial.params).evaluate
    incumbent = read_evaluation(trial.references / evaluate.baseline)
    decision = decide(incumbent.scores, read_evaluation(evaluation).scores, _used(parent, trial))
    if decision.promoted:
        # The alias may be a team's, and may have moved while this ran.
        holder = champion_of(parent)
        moved = holder and as_model(holder)["model"] != evaluate.references[evaluate.baseline].model
        if holder and moved and digest_path(holder.student) != digest_path(challenger.student):
            decision = Decision(False, "Refused: another student became champion while this one was being scored.")
        else:
            publish_run(challenger)
            registry.promote(challenger, load_params(challenger.params).tracking, decision.reason)
    write_json(record, asdict(decision))
    return decision


def challenge(parent: Workspace, challenger: Workspace, run: Runner) -> Decision:
    """Score a finished run's student against the champion, or against its base if there is none.

    Each has the base, prompt and token limit of its own run, and both vote as the challenger's run did.
    The same two students meet only once, so that running this again cannot win by luck.
    """
    if not any(challenger.student.glob("*.json")):
        raise UserError(f"{challenger.student} holds no student to promote")
    require_finished(challenger)
    champion, key = champion_of(parent), digest_path(challenger.student)
    if champion and digest_path(champion.student) == key:
        return Decision(False, "This student is the champion already.")
    name = f"challenge-{digest_path(champion.student)[:8] if champion else 'base'}-{key[:8]}"
    # A workspace's own student changes with its next run.
    copy = Path("runs", name, "models/challenger")
    base = own_base(challenger)
    incumbent = as_model(champion) | own_room(champion) if champion else base | own_room(challenger)
    models = {"champion": incumbent, "challenger": as_model(challenger, copy) | own_room(challenger)}
    students = [champion, challenger] if champion else [challenger]
    levels = {level for student in students for level in trained_levels(student)}
    tasks = promotion_tasks(own_tasks(parent, *students), levels, load_params(parent.params).improve.validation)
    own = {"student": base, "evaluate": own_decoding(challenger)}
    trial = derive(parent, name, own | UNTRAINED | fresh(name) | scoring(models, "validation", tasks))
    if not (trial.root / _DECISION).is_file():
        for student in students:
            require_same_base(own_params(student)["student"])
        shutil.copytree(challenger.student, parent.root / copy, dirs_exist_ok=True)
        run(trial, "evaluate_references")
    return judge(parent, trial, challenger, trial.references / "challenger")

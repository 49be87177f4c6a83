"""A student challenges the champion, and takes its alias only by the promotion rule."""

import shutil
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from stepsmith.errors import UserError
from stepsmith.evaluation.comparison import finding, gain, points
from stepsmith.evaluation.results import Score, read_evaluation
from stepsmith.experiments.derive import DECISION_FILE, derive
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
from stepsmith.experiments.series import Runner
from stepsmith.hashing import digest_path
from stepsmith.params import load_params
from stepsmith.pipeline.finished import require_finished, require_same_base
from stepsmith.pipeline.report import publish_run
from stepsmith.records import Problem
from stepsmith.tables import read_json, read_records, read_table, write_json
from stepsmith.tracking import registry
from stepsmith.workspace import Workspace


@dataclass(frozen=True)
class Decision:
    promoted: bool
    reason: str


def _worsened(champion: Sequence[Score], challenger: Sequence[Score]) -> list[str]:
    """A gain at one level can hide a task's collapse at another, so its levels are checked too."""
    groups: dict[str, list[tuple[Score, Score]]] = {}
    for old, new in zip(champion, challenger, strict=True):
        for name in (old["task"], f"{old['task']} level {old['level']}"):
            groups.setdefault(name, []).append((old, new))
    changes = {name: gain(*zip(*pairs, strict=True)) for name, pairs in groups.items()}
    return [
        f"{name} clearly worsened, by {points(change)} points"
        for name, change in changes.items()
        if change and finding(change) == "worse"
    ]


def decide(champion: Sequence[Score], challenger: Sequence[Score], used: Collection[str] = ()) -> Decision:
    """Promote on a significant paired gain, unless a task has clearly worsened.

    The scores are of the same problems, in the same order. Those whose ids are in `used` have guided an earlier
    choice: they can still show a loss, but a gain on them could be the luck of trying again.
    """
    if fallen := _worsened(champion, challenger):
        return Decision(False, f"Refused: {fallen[0]}.")
    before, after = ([s for s in scores if s["problem_id"] not in used] for scores in (champion, challenger))
    if not (change := gain(before, after)):
        return Decision(False, "Refused: other runs have used every one of these validation problems; add new ones.")
    ran = sum(None not in (old["correct"], new["correct"]) for old, new in zip(before, after, strict=True))
    found = f"{points(change)} points on {ran:,} fresh validation problems (p = {change['p_value']:.2g})"
    if finding(change) == "better":
        return Decision(True, f"Promoted: {found}, and no task has clearly worsened.")
    return Decision(False, f"Refused: {found} is no significant gain.")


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
    if (record := trial.root / DECISION_FILE).is_file():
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
    if not (trial.root / DECISION_FILE).is_file():
        for student in students:
            require_same_base(own_params(student)["student"])
        shutil.copytree(challenger.student, parent.root / copy, dirs_exist_ok=True)
        run(trial, "evaluate_references")
    return judge(parent, trial, challenger, trial.references / "challenger")

"""resolve: check params.yaml, and write for each stage everything that its result depends on."""

import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from stepsmith.errors import UserError
from stepsmith.evaluation.settings import Decoding
from stepsmith.hashing import digest, digest_path
from stepsmith.importing.graders import grader_of
from stepsmith.models.settings import ModelSettings
from stepsmith.models.sources import pin, stated_context
from stepsmith.params import RUNTIME_SECTIONS, Params, load_params
from stepsmith.pipeline import inputs
from stepsmith.pipeline.code import installed, stage_roots
from stepsmith.pipeline.responses import restore_responses
from stepsmith.tasks.pinning import pin_datasets
from stepsmith.teaching.settings import ModelTeacher
from stepsmith.training.continuing import require_continuable
from stepsmith.workspace import Workspace, is_outdated

_LONGEST_ROW = 32_768


def _pinned(params: Params) -> Params:
    """The params with every model's and hub dataset's revision filled in, and the longest row."""
    models = {}
    for key, model in params.models().items():
        try:
            extra = params.endpoints[model.endpoint].extra_body if model.endpoint else {}
            models[key] = pin(model.model_copy(update={"extra_body": extra | model.extra_body}) if extra else model)
        except UserError as error:
            raise type(error)(f"{key}.model: {error}") from error
    references = {name: models[f"evaluate.references.{name}"] for name in params.evaluate.references}
    longest = params.train.max_tokens or min(stated_context(models["student"]) or _LONGEST_ROW, _LONGEST_ROW)
    return params.model_copy(
        update={
            "train": params.train.model_copy(update={"max_tokens": longest, "seed": params.training_seed}),
            "tasks": pin_datasets("tasks", params.tasks),
            "probes": pin_datasets("probes", params.probes),
            "student": models["student"],
            "rl": (rl := params.practising()) and rl.model_copy(update={"teacher": models.get("rl.teacher")}),
            "teachers": {name: models.get(f"teachers.{name}", teacher) for name, teacher in params.teachers.items()},
            "evaluate": params.evaluate.model_copy(update={"references": references}),
        }
    )


def _model_code(models: Iterable[object]) -> list[Path | None]:
    return [model.code for model in models if isinstance(model, ModelSettings)]


def _refuse_output(key: str, path: Path, workspace: Workspace) -> None:
    if workspace.overwrites(path):
        raise UserError(
            f"{key}: {path} is an output of this pipeline, which DVC deletes before it writes the next. "
            "Copy it to a folder of your own, and name the copy"
        )


def _paid_work(params: Params) -> str:
    """Names a run in the ledger by what it asks of endpoints, so that no other change restarts `run_cap`."""
    asked = {key: model.model_dump(mode="json") for key, model in params.models().items() if model.endpoint}
    decoding = params.evaluate.model_dump(mode="json", include={*Decoding.model_fields, "max_tokens", "split"})
    scored = any(not key.startswith("teachers.") for key in asked)
    return digest(params.model_dump(mode="json", include={"seed", "tasks", "probes"}), asked, scored and decoding)


def resolve(given: Params, workspace: Workspace) -> list[inputs.Inputs]:
    for key, model in given.models().items():
        if not model.endpoint:
            _refuse_output(f"{key}.model", Path(model.model), workspace)
    if given.train.start_from:
        _refuse_output("train.start_from", given.train.start_from, workspace)
    params = _pinned(given)
    if params.train.enabled:
        require_continuable(params.student, params.train)  # Before any teacher is paid.

    @cache
    def hashed(path: Path) -> str:
        _refuse_output("params.yaml", path, workspace)
        if not path.exists():
            raise UserError(f"{path}: no such file")
        return digest_path(path)

    code = installed()

    def stage[StageInputs: inputs.Inputs](
        kind: type[StageInputs], reads: Iterable[Path | None] = (), **values: Any
    ) -> StageInputs:
        files = {path.as_posix(): hashed(path) for path in reads if path}
        return kind(code=code.digest(stage_roots(kind)), files=files, **values)

    tasks, student, evaluate = params.tasks, params.student, params.evaluate
    graders = {name: grader for name, task in tasks.items() if (grader := grader_of(task))}
    sources = [path for task in tasks.values() for path in (*task.files(), task.code)]
    sources += [path for probe in params.probes.values() for path in probe.files()]
    replayed = [path for root in params.replay for path in (Workspace(root).kept, Workspace(root).problems("train"))]
    train, teachers = params.train, params.teaching()
    # How its samples are drawn has no bearing on what is kept or learnt.
    drawing = ("batch_size", "cache_gb", "engine", "engine_args")
    pupil = student.model_copy(update={key: type(student).model_fields[key].default for key in drawing})
    cleaning: dict[str, Any] = {
        "clean": params.clean,
        "student": pupil,
        "max_tokens": train.max_tokens,
        "reasoning": train.reasoning,
    }
    screened = any(isinstance(teacher, ModelTeacher) or teacher.only_unsolved for teacher in teachers.values())
    scoring = {
        "seed": params.seed,
        "split": evaluate.split,
        "methods": {name: task.methods(name) for name, task in tasks.items() if task.wants(evaluate.split)},
        "graders": graders,
    }
    choosing = [name for name, task in tasks.items() if train.keep == "best" and task.wants("validation")]
    rl = params.rl
    judging = {name: grader for name, grader in graders.items() if name in choosing or rl}
    scored = {name: evaluate.evaluated(m) for name, m in {"base": student, **evaluate.references}.items()}
    # An endpoint's paid responses stay good whatever the student is taught.
    follows = [name for name, m in scored.items() if not (m.endpoint or "max_tokens" in m.model_fields_set)]
    references = {n: m if n == "base" and train.enabled else m.with_own_needs() for n, m in scored.items()}
    # The student learns to use all of the room that its own samples have.
    if rl and rl.max_tokens:
        for name in follows:
            room = max(references[name].max_tokens, rl.max_tokens)
            references[name] = references[name].model_copy(update={"max_tokens": room})
    base = references["base"]
    trained = base.model_copy(update={"model": workspace.student.as_posix(), "revision": None})
    if not evaluate.base:
        del references["base"]
    effective = params.model_dump(mode="json", exclude={*RUNTIME_SECTIONS, "sweep", "improve", "schedules"})
    return [
        inputs.Runtime(
            endpoints=params.endpoints,
            cluster=params.cluster,
            tracking=params.tracking,
            run=_paid_work(params),
        ),
        stage(
            inputs.GenerateInputs,
            sources + replayed,
            seed=params.seed,
            tasks=tasks,
            probes=params.probes,
            tokenizer=(student.model, student.revision) if params.probes else None,
            replay=params.replay,
            replay_problems=params.replay_problems,
            rl=rl.problems if rl else None,
        ),
        stage(
            inputs.TeachInputs,
            [*graders.values(), *replayed, *_model_code(teachers.values())],
            seed=params.seed,
            teachers=teachers,
            graders=graders,
            replay=params.replay,
            cleaning=inputs.Cleaning(**cleaning) if screened else None,
        ),
        stage(inputs.CleanInputs, graders.values(), graders=graders, **cleaning),
        stage(
            inputs.ValidateInputs,
            graders.values(),
            gates=params.gates,
            temperatures={
                n: t.manner(False).temperature for n, t in params.teachers.items() if isinstance(t, ModelTeacher)
            },
            trains_reasoning=train.enabled and train.reasoning and train.objective == "traces",
            graders=graders,
            **cleaning,
        ),
        stage(
            inputs.TrainInputs,
            [student.code, params.train.start_from, *judging.values(), *_model_code([rl and rl.teacher])],
            seed=params.training_seed,
            student=pupil,
            train=params.train,
            rl=rl,
            methods={name: tasks[name].methods(name) for name in choosing},
            graders=judging,
        ),
        stage(
            inputs.ReferenceInputs,
            [*graders.values(), *_model_code(references.values())],
            models=references,
            with_examples=evaluate.base_with_examples(base) if train.enabled else None,
            follows=follows,
            **scoring,
        ),
        stage(
            inputs.StudentInputs,
            [*graders.values(), student.code],
            models={"student": trained} if params.train.enabled else {},
            follows=["student"] * ("base" in follows),
            **scoring,
        ),
        stage(inputs.ReportInputs, split=evaluate.split, baseline=evaluate.baseline, params=effective),
    ]


def run(workspace: Workspace) -> None:
    if is_outdated(workspace.root):
        print("An earlier Stepsmith made this workspace. `stepsmith upgrade` brings it up to date.", file=sys.stderr)
    restore_responses(workspace)
    params = load_params(workspace.params)
    if params.practising() and is_outdated(workspace.root):
        raise UserError("rl needs today's dvc.yaml; run `stepsmith upgrade`")
    if idle := [name for name in params.teachers if name not in params.teaching()]:
        print(
            f"Training is off, so {', '.join(idle)} will not teach; `train.collect_traces` has them.", file=sys.stderr
        )
    for resolved in resolve(params, workspace):
        path = workspace.resolved(resolved.stage)
        path.parent.mkdir(exist_ok=True)
        path.write_text(resolved.model_dump_json(indent=2) + "\n", encoding="utf-8")

"""All of params.yaml, checked as a whole before any stage works."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from pydantic import PositiveInt, field_validator, model_validator
from ruamel.yaml import YAML, YAMLError

from stepsmith.cleaning.settings import CleaningSettings
from stepsmith.distributed.cluster import ClusterSettings
from stepsmith.errors import UserError
from stepsmith.evaluation.settings import BEFORE_RL, WITH_EXAMPLES, EvaluateSettings
from stepsmith.gates.settings import GateSettings
from stepsmith.importing.settings import BENCHMARKS
from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.models.settings import ExtraBody, ModelSettings, PromptedModel
from stepsmith.params.series import ImproveSettings, Schedule, SweepSettings
from stepsmith.records import SPLITS, Split
from stepsmith.settings import Section, checked
from stepsmith.tasks.catalog import NAMES, get_task
from stepsmith.tasks.probes.settings import ProbeSettings
from stepsmith.tasks.settings import TaskSettings, whole
from stepsmith.tasks.task import GYM
from stepsmith.teaching.settings import ModelTeacher, Teacher
from stepsmith.tracking.settings import TrackingSettings
from stepsmith.training.rl.settings import RlSettings
from stepsmith.training.settings import TrainSettings

RUNTIME_SECTIONS = ("endpoints", "cluster", "tracking")
"""Addresses, concurrency and budgets, which change no result."""
# Names become folders and MLflow's metric names.
NAME = re.compile(r"\w[\w.-]{0,63}")


def _require(key: str, name: str, known: list[str], what: str) -> None:
    if name not in known:
        nearest = "".join(f"; the nearest is '{n}'" for n in get_close_matches(name, known, n=1, cutoff=0))
        raise ValueError(f"{key}: '{name}' is not {what}{nearest}")


class Params(Section):
    seed: int = 0
    """Every random choice follows from this."""
    tasks: dict[str, TaskSettings] = {}
    """Problems to train and score on, by name: a generated task, a benchmark or your own file."""
    probes: dict[str, ProbeSettings] = {}
    """Long-context probes as token rows, by name."""
    replay: tuple[Path, ...] = ()
    """Earlier workspaces whose kept traces are cleaned, gated and trained on again."""
    replay_problems: PositiveInt | None = None
    """The most problems of each task and level to take from those. By default, all."""
    teachers: dict[str, Teacher] = {}
    """They teach in this order."""
    clean: CleaningSettings = CleaningSettings()
    """Which traces are kept."""
    gates: GateSettings = GateSettings()
    """What the kept traces must meet before anything trains."""
    student: PromptedModel = PromptedModel(model="HuggingFaceTB/SmolLM2-135M-Instruct")
    """The model to train, and its prompt. Untrained, it is the base."""
    train: TrainSettings = TrainSettings()
    """How the student is trained."""
    rl: RlSettings | None = None
    """Learning from the student's own samples, after any traces. `rl: {}` switches it on."""
    evaluate: EvaluateSettings = EvaluateSettings()
    """Which models are scored, and how they are sampled."""
    endpoints: dict[str, EndpointSettings] = {}
    """OpenAI-compatible servers, by name."""
    cluster: ClusterSettings = ClusterSettings()
    """Where the work runs."""
    tracking: TrackingSettings = TrackingSettings()
    """Where MLflow keeps the runs."""
    sweep: SweepSettings = SweepSettings()
    """The runs of `stepsmith sweep`."""
    improve: ImproveSettings = ImproveSettings()
    """The rounds of `stepsmith improve`, and the problems that decide a promotion."""
    schedules: dict[str, Schedule] = {}
    """Runs that `stepsmith ui` starts by itself, by name."""

    @field_validator("tasks", "probes", "teachers", "endpoints", "schedules", mode="before")
    @classmethod
    def _emptied_sections_are_empty(cls, given: Any) -> Any:
        return {} if given is None else given

    @field_validator("tasks", mode="before")
    @classmethod
    def _a_benchmark_is_used_whole(cls, given: Any) -> Any:
        entries = given.items() if isinstance(given, dict) else ()
        named = {name: task or {} for name, task in entries if name in BENCHMARKS and isinstance(task, dict | None)}
        return given | {name: whole(task, name) for name, task in named.items()} if named else given

    def teaching(self) -> dict[str, Teacher]:
        """The teachers that teach. No model is paid for traces that nothing would use."""
        wanted = self.train.enabled or self.train.collect_traces
        return {name: t for name, t in self.teachers.items() if wanted or not isinstance(t, ModelTeacher)}

    def practising(self) -> RlSettings | None:
        """The `rl` section, if it is to run, with no teacher that it would not use."""
        if not (self.rl and self.train.enabled):
            return None
        return self.rl if self.rl.objective == "distill" else self.rl.model_copy(update={"teacher": None})

    @property
    def training_seed(self) -> int:
        return self.seed if self.train.seed is None else self.train.seed

    def extra_bodies(self) -> dict[str, ExtraBody]:
        """The one part of the runtime sections that shapes results."""
        return {name: endpoint.extra_body for name, endpoint in self.endpoints.items()}

    def models(self) -> dict[str, ModelSettings]:
        """Every model in the run, by its key."""
        teachers = {f"teachers.{n}": t for n, t in self.teachers.items() if isinstance(t, ModelTeacher)}
        references = {f"evaluate.references.{n}": model for n, model in self.evaluate.references.items()}
        scorer = {"rl.teacher": rl.teacher} if (rl := self.practising()) and rl.teacher else {}
        return {"student": self.student, **scorer, **teachers, **references}

    @model_validator(mode="after")
    def _names_refer_to_something(self) -> Self:
        tasks = (name.removeprefix(GYM) for name in self.tasks)
        for name in (*tasks, *self.probes, *self.teachers, *self.evaluate.references):
            if not NAME.fullmatch(name):
                raise ValueError(f"the name '{name}' may hold only letters, digits, '.', '_' and '-', up to 64")
        practised = self.rl.problems if self.rl else {}
        for name in practised:
            _require("rl.problems", name, list(self.tasks), "in `tasks`")
        for name, task in self.tasks.items():
            if task.is_generated(name) and (task.generator or name).startswith(GYM):
                get_task(task.generator or name)
            elif task.is_generated(name) and not task.code:
                known = list(NAMES) if task.generator else [*NAMES, *BENCHMARKS]
                _require("tasks", task.generator or name, known, "a built-in task, and has no `path` or `code`")
            if not (name in practised or any(map(task.wants, SPLITS))):
                raise ValueError(f"tasks.{name} asks for no problems; give `train`, `validation` or `test`")
        for name, teacher in self.teachers.items():
            for taught in teacher.tasks or ():
                _require(f"teachers.{name}.tasks", taught, list(self.tasks), "in `tasks`")
        for key, model in self.models().items():
            if model.endpoint:
                _require(f"{key}.endpoint", model.endpoint, list(self.endpoints), "in `endpoints`")
        if taken := {"base", "student", WITH_EXAMPLES, BEFORE_RL} & {name.lower() for name in self.evaluate.references}:
            raise ValueError(f"evaluate.references: the name '{min(taken)}' is taken")
        scored = ["base"] * self.evaluate.base + list(self.evaluate.references)
        _require("evaluate.baseline", self.evaluate.baseline, scored, "a model that is scored")
        return self

    def _has(self, split: Split) -> bool:
        return any(t.wants(split) for t in self.tasks.values()) or any(p.counts(split) for p in self.probes.values())

    @model_validator(mode="after")
    def _the_run_has_work_to_do(self) -> Self:
        split = self.evaluate.split
        if not self._has(split):
            raise ValueError(f"no task or probe has `{split}` problems to evaluate on")
        if not self.train.enabled:
            return self
        if self.student.endpoint:
            raise ValueError("student.endpoint: a model behind an endpoint cannot be trained")
        if self.train.keep == "best" and not self._has("validation"):
            raise ValueError("train.keep: the best weights are chosen on `validation` problems, and no task has any")
        trained = [name for name, task in self.tasks.items() if task.wants("train")]
        if self.rl and not (trained or self.replay or self.rl.problems):
            raise ValueError("rl has no problems to draw from; give a task `train` problems, or set rl.problems")
        if self.rl and not self.teachers:
            return self
        if not (trained or self.replay or self.rl or any(probe.counts("train") for probe in self.probes.values())):
            raise ValueError("nothing has `train` problems; give some, or set train.enabled to false")
        for name in trained:
            useless = "reference" if self.tasks[name].is_generated(name) else "solver"
            teachers = [t for t in self.teachers.values() if t.tasks is None or name in t.tasks]
            if all(t.backend == useless for t in teachers) and not (teachers and self.tasks[name].path):
                fitting = "solver" if useless == "reference" else "reference"
                raise ValueError(f"no teacher can teach {name}; add one with `backend: {fitting}`, or a model")
        return self


def read_params(path: Path) -> Any:
    """The file is read as YAML 1.2, as DVC reads it, so `2e-5` is a number."""
    try:
        given = YAML(typ="safe", pure=True).load(path)
    except FileNotFoundError as error:
        raise UserError(f"{path}: no such file; `stepsmith init DIR` makes a workspace") from error
    except YAMLError as error:
        # Text pasted from a web page often has these, and the parser trips only some lines later.
        odd = [number for number, line in enumerate(path.read_bytes().splitlines(), 1) if "\xa0".encode() in line]
        hint = f"\nLine {odd[0]} has a no-break space, which YAML does not take for a space" if odd else ""
        raise UserError(f"{path}: {error}{hint}") from error
    return {} if given is None else given


def load_params(path: Path) -> Params:
    return checked(Params, read_params(path), str(path))

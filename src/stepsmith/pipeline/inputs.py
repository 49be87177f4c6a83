"""What each stage may know of params.yaml. `resolve` writes these, and a stage reruns when its own changes."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from stepsmith.cleaning.settings import CleaningSettings
from stepsmith.distributed.cluster import ClusterSettings
from stepsmith.errors import UserError
from stepsmith.evaluation.settings import EvaluatedModel
from stepsmith.gates.settings import GateSettings
from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.models.settings import PromptedModel
from stepsmith.settings import Section
from stepsmith.tasks.probes.settings import ProbeSettings
from stepsmith.tasks.settings import Count, Method, TaskSettings
from stepsmith.teaching.settings import Teacher
from stepsmith.tracking.settings import TrackingSettings
from stepsmith.training.rl.settings import RlSettings
from stepsmith.training.settings import TrainSettings
from stepsmith.workspace import Workspace


class Inputs(Section):
    stage: ClassVar[str]
    code: str = ""
    """A digest of the code that the stage runs."""
    files: dict[str, str] = {}
    """Hashes of the user's files that it reads."""

    @classmethod
    def read(cls, workspace: Workspace) -> Self:
        path = workspace.resolved(cls.stage)
        if not path.is_file():
            raise UserError(f"{path} is missing; `dvc repro` writes it")
        return cls.model_validate_json(path.read_bytes())


class Runtime(Inputs):
    """Addresses, concurrency and budgets. No stage depends on this file."""

    stage = "runtime"
    endpoints: dict[str, EndpointSettings]
    cluster: ClusterSettings
    tracking: TrackingSettings
    run: str
    """Names the run in the spending ledger."""


class GenerateInputs(Inputs):
    stage = "generate"
    seed: int
    tasks: dict[str, TaskSettings]
    probes: dict[str, ProbeSettings]
    tokenizer: tuple[str, str | None] | None
    """The model and revision that probe rows are made for, if there are any."""
    replay: tuple[Path, ...]
    replay_problems: int | None
    rl: dict[str, Count] | None = None
    """The problems for reinforcement learning, if there is any. Empty for the training problems."""


class Cleaning(Section):
    """What decides whether a trace is kept."""

    clean: CleaningSettings
    student: PromptedModel
    max_tokens: int
    reasoning: bool = True


class TeachInputs(Inputs):
    stage = "teach"
    seed: int
    teachers: dict[str, Teacher]
    graders: dict[str, Path]
    replay: tuple[Path, ...]
    cleaning: Cleaning | None = None
    """None if no teacher's work depends on which traces are usable."""


class CleanInputs(Inputs, Cleaning):
    stage = "clean"
    graders: dict[str, Path]


class ValidateInputs(CleanInputs):
    stage = "validate"
    gates: GateSettings
    temperatures: dict[str, tuple[float, float]]
    trains_reasoning: bool = True


class TrainInputs(Inputs):
    stage = "train"
    seed: int
    student: PromptedModel
    train: TrainSettings
    rl: RlSettings | None = None
    methods: dict[str, tuple[Method, ...]] = {}
    graders: dict[str, Path] = {}
    """For rewards, and for validation problems if they choose the weights."""


class EvaluateInputs(Inputs):
    seed: int
    split: Literal["validation", "test"]
    methods: dict[str, tuple[Method, ...]]
    graders: dict[str, Path]
    models: dict[str, EvaluatedModel]
    follows: tuple[str, ...] = ()
    """The models whose token limit follows the kept traces."""


class ReferenceInputs(EvaluateInputs):
    stage = "evaluate_references"
    with_examples: EvaluatedModel | None = None
    """The base again, for the tasks that have worked examples to show it."""


class StudentInputs(EvaluateInputs):
    stage = "evaluate_student"


class ReportInputs(Inputs):
    stage = "report"
    split: Literal["validation", "test"]
    baseline: str
    params: dict[str, Any]
    """Every effective setting, but for those in `Runtime`."""

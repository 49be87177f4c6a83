"""Students in MLflow's model registry: one version for each set of weights, and aliases such as `champion`.

A version's files belong to a logged model, which `mlflow gc` spares, and not to a run. The student lies there beside
the files that it was made from, so the registry is all that a colleague needs.
"""

import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from filelock import FileLock

from stepsmith.errors import UserError
from stepsmith.hashing import digest_path
from stepsmith.tracking.settings import TrackingSettings
from stepsmith.tracking.store import Tracker, tracker, tracks
from stepsmith.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities import Run
    from mlflow.entities.model_registry import ModelVersion
    from mlflow.store.artifact.artifact_repo import ArtifactRepository

CHAMPION = "champion"
DIGEST = "stepsmith.student"
LOGGED_MODEL = "stepsmith.logged_model"
CONTINUES = "stepsmith.continues"
_FLAVOUR = "MLmodel"


def _model_name(store: Tracker) -> str:
    # An experiment's name may hold these, and a model's may not.
    return re.sub(r"[/:]", "-", store.settings.experiment)


def address(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"


def versions(store: Tracker, key: str | None = None) -> list[ModelVersion]:
    """The versions that Stepsmith registered, or those of the student with this hash, oldest first."""
    found = store.client.search_model_versions(f"tags.`{DIGEST}` LIKE '{key or '%'}'")
    return sorted((v for v in found if v.name == _model_name(store)), key=lambda v: int(v.version))


def files_of(store: Tracker, version: ModelVersion) -> ArtifactRepository:
    """The folder that holds `student`, `evaluation` and `workspace`."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    student = store.client.get_model_version_download_uri(version.name, version.version)
    return get_artifact_repository(student.removesuffix("/student"), tracking_uri=store.client.tracking_uri)


def has_files(store: Tracker, version: ModelVersion) -> bool:
    return bool(files_of(store, version).list_artifacts("student"))


def version_of(store: Tracker, key: str) -> ModelVersion | None:
    """The newest version that still has the files of the student with this hash."""
    return next((version for version in reversed(versions(store, key)) if has_files(store, version)), None)


def aliases(store: Tracker) -> dict[str, str] | None:
    """The version that each alias names, or None before the first student is registered."""
    from mlflow.exceptions import MlflowException

    try:
        return {alias: str(n) for alias, n in store.client.get_registered_model(_model_name(store)).aliases.items()}
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None


def add_flavour(files: ArtifactRepository) -> None:
    """What `mlflow.pyfunc.load_model` needs, for the version and for its logged model. The base is not copied."""
    from mlflow.models import Model, ModelSignature
    from mlflow.pyfunc import add_to_model
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    texts = Schema([ColSpec("string")])
    # A limit of 0 stands for the student's own, since MLflow's params have no null.
    options = [
        ParamSpec("temperature", "double", 0.0),
        ParamSpec("max_tokens", "long", 0),
        ParamSpec("seed", "long", 0),
    ]
    loading = {"precision": "auto", "code": None, "trust_remote_code": False}
    for place, student in (("student", None), (None, "student")):
        model = Model(signature=ModelSignature(texts, texts, ParamSchema(options)))
        add_to_model(model, "stepsmith.tracking.pyfunc", data=student, model_config=loading)
        with TemporaryDirectory() as scratch:
            model.save(Path(scratch, _FLAVOUR))
            files.log_artifact(str(Path(scratch, _FLAVOUR)), place)


def add_version(store: Tracker, run: Run, key: str, upload: Callable[[ArtifactRepository], None]) -> ModelVersion:
    """A version with the files that `upload` writes. It takes the aliases and tags of the student's others."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    client, name, label = store.client, _model_name(store), f"student-{key[:12]}"
    # One is left by a publishing that was cut short, and by a version that was deleted.
    left = client.search_logged_models([store.experiment], f"name = '{label}'")
    model = left[0] if left else client.create_logged_model(store.experiment, label, run.info.run_id)
    files = get_artifact_repository(model.artifact_location, tracking_uri=client.tracking_uri)
    upload(files)
    add_flavour(files)
    client.finalize_logged_model(model.model_id, "READY")
    if (named := aliases(store)) is None:
        client.create_registered_model(name, description="Students trained with Stepsmith.")
    earlier = {str(version.version): version.tags for version in versions(store, key)}
    tags = {tag: value for found in earlier.values() for tag, value in found.items()}
    tags |= {tag: value for tag, value in run.data.tags.items() if tag == CONTINUES}
    # This comes after the files, so that every version is whole.
    version = client.create_model_version(
        name,
        f"{model.artifact_location}/student",
        model.source_run_id,
        tags=tags | {DIGEST: key, LOGGED_MODEL: model.model_id},
        description=run.info.run_name,
        model_id=model.model_id,
    )
    for alias, number in (named or {}).items():
        if number in earlier:
            client.set_registered_model_alias(name, alias, version.version)
    store.done.append(f"Registered {address(version)}.")
    return version


def _origins(workspace: Workspace) -> list[Path]:
    """What exporting the student and training it further need, but for the student and its evaluation."""
    files = [
        *map(workspace.resolved, ("report", "evaluate_student")),
        *map(workspace.problems, ("train", "validation", "test")),
        workspace.kept,
        workspace.rejected,
        workspace.gate_report,
        workspace.history,
    ]
    return files + sorted(workspace.references.glob("*/*")) + sorted(workspace.before_rl_evaluation.glob("[!.]*"))


def register(store: Tracker, run: Run, student: Workspace, params: str) -> ModelVersion:
    """The student's version, which is made if it has none that outlives its run. `params` is YAML."""

    def upload(files: ArtifactRepository) -> None:
        files.log_artifacts(str(student.student), "student")
        files.log_artifacts(str(student.student_evaluation), "evaluation")
        for file in _origins(student):
            files.log_artifact(str(file), f"workspace/{file.parent.relative_to(student.root)}")
        with TemporaryDirectory() as scratch:
            Path(scratch, "params.yaml").write_text(params, encoding="utf-8")
            files.log_artifacts(scratch, "workspace")

    key = digest_path(student.student)
    version = version_of(store, key)
    return version if version and LOGGED_MODEL in version.tags else add_version(store, run, key, upload)


def _download(store: Tracker, named: ModelVersion, target: Workspace) -> None:
    if not (version := version_of(store, named.tags[DIGEST])):
        raise UserError(
            f"the files of {address(named)} have been deleted; "
            "`stepsmith publish` in the workspace that trained it stores them again"
        )
    with TemporaryDirectory(prefix=".fetching-", dir=target.root.parent) as scratch:
        for part in ("workspace", "student", "evaluation"):
            files_of(store, version).download_artifacts(part, scratch)
        fetched = Workspace(Path(scratch, "workspace"))
        Path(scratch, "student", _FLAVOUR).unlink(missing_ok=True)
        Path(scratch, "student").rename(fetched.student)
        Path(scratch, "evaluation").rename(fetched.student_evaluation)
        if digest_path(fetched.student) != version.tags[DIGEST]:
            raise UserError(f"the files of {address(version)} have changed since it was made")
        fetched.mlruns.symlink_to("../../mlruns")
        (fetched.root / ".gitignore").write_text("*\n", encoding="utf-8")
        fetched.root.rename(target.root)


def _named(store: Tracker, name: str, by_alias: bool) -> ModelVersion | None:
    if not by_alias:
        known = versions(store)
        return next((version for version in reversed(known) if name in ("latest", str(version.version))), None)
    if (number := (aliases(store) or {}).get(name)) is None:
        return None
    version = store.client.get_model_version(_model_name(store), number)
    if DIGEST not in version.tags:
        raise UserError(f"'{name}' names {address(version)}, which Stepsmith did not register")
    return version


def fetch(name: str, workspace: Workspace, settings: TrackingSettings, by_alias: bool = True) -> Workspace | None:
    """The student with this alias or version, as part of a workspace under `runs/` that is only to be read."""
    if not tracks(workspace.mlruns):
        return None
    with tracker(workspace.mlruns, settings) as store:
        if not (version := _named(store, name, by_alias)):
            return None
        target = Workspace(workspace.runs / f"student-{version.tags[DIGEST][:12]}")
        target.root.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.root.parent / ".fetching.lock"):
            if not target.root.exists():
                _download(store, version, target)
        return target


def promote(student: Workspace, settings: TrackingSettings, reason: str) -> None:
    """Make a published workspace's student the champion. A current champion keeps the reason that it has."""
    if not any(student.student.glob("*.json")):
        raise UserError(f"{student.student} holds no student")
    with tracker(student.mlruns, settings) as store:
        version = version_of(store, digest_path(student.student))
        if not version:
            raise UserError(f"{student.student} is not registered; run `stepsmith publish` in {student.root.resolve()}")
        current = (aliases(store) or {}).get(CHAMPION)
        if current == str(version.version):
            return
        store.client.set_model_version_tag(version.name, version.version, "stepsmith.crowned", reason)
        if current:
            store.client.set_model_version_tag(version.name, version.version, "stepsmith.replaced", current)
        store.client.set_registered_model_alias(version.name, CHAMPION, version.version)

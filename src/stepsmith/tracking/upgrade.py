"""Bringing up to date the runs and registered students that an earlier release stored in MLflow. Nothing is removed."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from stepsmith.evaluation.results import read_evaluation, summarise
from stepsmith.reporting.page import with_linked_pages
from stepsmith.tables import read_table
from stepsmith.tracking import registry
from stepsmith.tracking.entries import headline_set
from stepsmith.tracking.settings import TrackingSettings
from stepsmith.tracking.store import Tracker, tracker
from stepsmith.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities import Run
    from mlflow.entities.model_registry import ModelVersion

Levels = set[tuple[str, int]]


def _trained(store: Tracker, version: ModelVersion) -> Levels:
    with TemporaryDirectory() as scratch:
        stored = Workspace(Path("workspace")).kept.as_posix()
        kept = registry.files_of(store, version).download_artifacts(stored, scratch)
        return {(row["task"], row["level"]) for row in read_table(Path(kept), ["task", "level"]).to_pylist()}


def _upgrade_run(store: Tracker, run: Run, trained: Levels | None) -> None:
    """Give it the headline, over the `trained` levels or else all, and a report whose links work."""
    from mlflow.entities import Metric
    from mlflow.utils.time import get_current_time_millis

    client, run_id = store.client, run.info.run_id
    with TemporaryDirectory() as scratch:
        scores = read_evaluation(Path(client.download_artifacts(run_id, "evaluation", scratch))).scores
        if "stepsmith.report" in run.data.tags:
            reports = Path(client.download_artifacts(run_id, "reports", scratch))
            if (reports / "index.html").is_file():
                client.log_text(run_id, with_linked_pages(reports), "reports/index.html")
    scores = [score for score in scores if trained is None or (score["task"], score["level"]) in trained]
    client.log_batch(run_id, [Metric(k, v, get_current_time_millis(), 0) for k, v in summarise(scores).items()])
    client.set_tag(run_id, "stepsmith.headline_set", headline_set(scores))


def _upgrade_runs(store: Tracker, versions: list[ModelVersion]) -> None:
    """A base that several students shared gets the headline of the first. Publishing gives the others their own."""
    runs = [run for run in reversed(store.runs()) if "stepsmith.published" in run.data.tags]
    older = [run for run in runs if "stepsmith.headline_set" not in run.data.tags]
    by_address = {registry.address(version): version for version in versions}
    students = [run for run in runs if run.data.tags.get("stepsmith.role") == "student"]
    upgraded = 0
    for run in older:
        problems = run.data.tags.get("stepsmith.problem_set")
        met = [run] if run in students else [s for s in students if s.data.tags["stepsmith.problem_set"] == problems]
        version = by_address.get(met[0].data.tags.get("stepsmith.model", "")) if met else None
        if version or not met:
            _upgrade_run(store, run, _trained(store, version) if version else None)
            upgraded += 1
    if upgraded:
        store.done.append(f"Gave {upgraded:,} of MLflow's runs the report's headline, as the metric `accuracy`.")


def _upgrade_version(store: Tracker, version: ModelVersion, aliased: bool) -> None:
    """Its files are a run's, which `mlflow gc` may delete, and MLflow cannot move a version. So aliases get a copy."""
    files = registry.files_of(store, version)
    if "student/MLmodel" not in {file.path for file in files.list_artifacts("student")}:
        registry.add_flavour(files)
        store.done.append(f"{registry.address(version)} now loads in MLflow.")
    if aliased:
        with TemporaryDirectory() as scratch:
            for part in ("workspace", "student", "evaluation"):
                files.download_artifacts(part, scratch)
            key = version.tags[registry.DIGEST]
            registry.add_version(
                store, store.client.get_run(str(version.run_id)), key, lambda copy: copy.log_artifacts(scratch)
            )
        store.done.append(f"Moved the aliases of {registry.address(version)} to that copy, which outlives its run.")


def upgrade_store(mlruns: Path, settings: TrackingSettings) -> list[str]:
    """What was done, in sentences. Raises TrackingUnavailable if a server is down."""
    with tracker(mlruns, settings) as store, store.alone("publishing"):
        versions = [version for version in registry.versions(store) if registry.has_files(store, version)]
        _upgrade_runs(store, versions)
        aliased = (registry.aliases(store) or {}).values()
        for version in versions:
            if registry.LOGGED_MODEL not in version.tags:
                _upgrade_version(store, version, str(version.version) in aliased)
        return store.done

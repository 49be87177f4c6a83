"""Pinning a hub dataset to a commit, so that a run records its data and reruns when the data changes."""

from pathlib import Path

from stepsmith import hub
from stepsmith.errors import UserError
from stepsmith.importing.settings import BENCHMARKS
from stepsmith.tasks.probes.settings import ProbeSettings
from stepsmith.tasks.settings import TaskSettings


def _dataset(name: str, entry: TaskSettings | ProbeSettings) -> str | None:
    if entry.hub:
        return None if Path(entry.hub).is_dir() else entry.hub
    by_name = isinstance(entry, TaskSettings) and entry.path is None and not entry.is_generated(name)
    return BENCHMARKS[name].dataset if by_name else None


def pin_datasets[Entry: (TaskSettings, ProbeSettings)](section: str, entries: dict[str, Entry]) -> dict[str, Entry]:
    """The entries of `tasks` or `probes`, with a commit as the `revision` of those that come from the hub."""
    pinned = dict(entries)
    for name, entry in entries.items():
        if dataset := _dataset(name, entry):
            try:
                pinned[name] = entry.model_copy(update={"revision": hub.dataset_commit(dataset, entry.revision)})
            except UserError as error:
                raise type(error)(f"{section}.{name}: {error}") from error
    return pinned

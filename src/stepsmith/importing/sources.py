"""The tables behind a task: local files, or the splits of a hub dataset."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from stepsmith import hub
from stepsmith.errors import Outage, UserError
from stepsmith.importing.folders import data_files, split_in
from stepsmith.importing.reading import read_rows
from stepsmith.importing.settings import BENCHMARKS, SourceSettings
from stepsmith.records import Split

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Part:
    path: Path
    """What messages call it: the file, or the hub dataset and its split."""
    split: Split | None
    table: pa.Table


def read_parts(task: str | None, source: SourceSettings) -> list[Part]:
    if source.path is None:
        return _hub_parts(task, source)
    files = source.data()
    if isinstance(source.path, Path) and source.path.is_dir():
        read = {file for _, file in files}
        left = [str(file.relative_to(source.path)) for file in data_files(source.path) if file not in read]
        if left:
            log.warning("%s: not read, as no split of the data: %.500s", source.path, ", ".join(left))
    return [Part(file, split, read_rows(file, source)) for split, file in files]


def _hub_parts(task: str | None, source: SourceSettings) -> list[Part]:
    if not source.hub and task not in BENCHMARKS:
        raise UserError(f"task '{task}' needs a `path` or a `hub`; only {', '.join(BENCHMARKS)} need neither")
    name = source.hub or BENCHMARKS[str(task)].dataset
    subset = source.subset or next((known.subset for known in BENCHMARKS.values() if known.dataset == name), None)

    import datasets  # Takes a second, which local files should not pay.
    from datasets.packaged_modules.cache.cache import Cache

    try:
        builder = datasets.load_dataset_builder(name, subset, revision=source.revision)
        if isinstance(builder, Cache) and source.revision:
            builder = _copy_of(builder, name, hub.dataset_commit(name, source.revision))
        builder.download_and_prepare()
        splits = builder.as_dataset()
    except (OSError, ValueError, RuntimeError, datasets.exceptions.DatasetsError) as error:
        raise (Outage if isinstance(error, ConnectionError) else UserError)(
            f"cannot load the hub dataset '{name}': {error.__cause__ or error}\n"
            "Without a network, name a folder that holds its files in its place, or as a task's `path`."
        ) from error
    return [
        Part(Path(name, str(split)), split_in(str(split)), _with_class_names(rows)) for split, rows in splits.items()
    ]


def _copy_of(latest: Any, name: str, commit: str) -> Any:
    """Without a network, `datasets` offers the copy that it loaded last, whichever revision was asked for."""
    if not Path(latest.cache_dir).with_name(commit).is_dir():
        raise Outage(
            f"the hub cannot be reached, and this machine has '{name}' at commit {latest.hash}, not at {commit}. "
            "To use that copy, give its commit as `revision`"
        )
    config = latest.config
    return type(latest)(
        repo_id=name,
        dataset_name=latest.dataset_name,
        config_name=config.name,
        version=str(config.version),
        hash=commit,
    )


def _with_class_names(rows: Any) -> pa.Table:
    """The hub stores a class label as its index, with -1 for none."""
    table = rows.with_format("arrow")[:]
    for position, name in enumerate(table.column_names):
        if classes := getattr(rows.features[name], "names", None):
            labels = [None if index in (None, -1) else classes[index] for index in table[name].to_pylist()]
            table = table.set_column(position, name, pa.array(labels, pa.string()))
    return table

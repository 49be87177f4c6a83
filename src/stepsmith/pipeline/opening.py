"""Opening what several stages use: users' graders, and the models' services."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from stepsmith.answers.verifiers import Grader
from stepsmith.distributed.work import distributing
from stepsmith.importing.plugins import load_grader
from stepsmith.models.inference.serving import Services
from stepsmith.pipeline.inputs import Runtime
from stepsmith.tables import read_json
from stepsmith.workspace import Workspace


def open_graders(paths: Mapping[str, Path]) -> dict[str, Grader]:
    return {task: load_grader(path) for task, path in paths.items()}


@contextmanager
def open_services(workspace: Workspace) -> Iterator[Services]:
    runtime = Runtime.read(workspace)
    with distributing(runtime.cluster) as distributor:
        services = Services(workspace.responses, workspace.ledger, runtime.endpoints, runtime.run, distributor)
        try:
            yield services
        finally:
            services.unload()
    services.editions.finish()


def read_templated(workspace: Workspace) -> set[str]:
    """Problems that an earlier release generated have no such list."""
    return set(read_json(workspace.templated)) if workspace.templated.is_file() else set()

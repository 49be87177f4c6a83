import pytest
from prefect.logging import disable_run_logger
from ruamel.yaml import YAML

from stepsmith.errors import Outage, UserError
from stepsmith.orchestration.stages import stage, stage_graph
from stepsmith.workspace import create
from tests.pipeline.conftest import STAGES

OWN = {
    "gate": {"cmd": "echo progress; echo 'Error: 1 gate failed.'; echo '  row 7'; exit 1"},
    "outage": {"cmd": "echo 'Error: the hub is down'; exit 75"},
    "killed": {"cmd": "kill -9 $$"},
    "needy": {"cmd": "true", "deps": ["absent.csv"]},
    "fine": {"cmd": "touch out", "deps": ["params.yaml"], "outs": ["out"]},
}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    made = create(tmp_path_factory.mktemp("stages"))
    pipeline = YAML().load(made.root / "dvc.yaml")
    pipeline["stages"].update(OWN)
    YAML().dump(pipeline, made.root / "dvc.yaml")
    return made


def attempt(workspace, name):
    with disable_run_logger():
        return stage(workspace, name)


def test_stages_run_in_the_order_of_the_file_and_only_as_far_as_asked(workspace):
    graph = stage_graph(workspace, "report")
    assert list(graph) == [*STAGES, *OWN]
    assert graph["train"] == ["validate"]
    assert graph["evaluate_references"] == ["clean"]
    assert list(stage_graph(workspace, "teach")) == ["resolve", "generate", "teach"]
    assert "validate" not in stage_graph(workspace, "evaluate_references")


@pytest.mark.parametrize(
    ("name", "words", "retried"),
    [
        ("gate", "Stage gate failed: 1 gate failed.\n  row 7", False),
        ("needy", "absent.csv", False),
        ("outage", "Stage outage failed: the hub is down", True),
        ("killed", "killed by signal 9", True),
    ],
)
def test_a_failure_gives_its_cause_and_is_retried_only_if_waiting_can_help(workspace, name, words, retried):
    with pytest.raises(UserError) as failure:
        attempt(workspace, name)
    assert words in str(failure.value)
    assert isinstance(failure.value, Outage) == retried


def test_a_stage_that_dvc_skips_or_restores_shows_as_cached(workspace):
    assert [attempt(workspace, "fine").name for _ in range(2)] == ["Completed", "Cached"]
    (workspace.root / "dvc.lock").unlink()
    (workspace.root / "out").unlink()
    assert attempt(workspace, "fine").name == "Cached"
    assert (workspace.root / "out").exists()

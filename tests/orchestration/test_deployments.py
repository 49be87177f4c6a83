import pytest

from stepsmith.orchestration.deployments import deployment_name, serve
from stepsmith.workspace import Workspace, create
from tests.pipeline.conftest import edit_params


def test_workspaces_of_one_name_get_deployments_of_their_own(tmp_path):
    names = {deployment_name("sweep", Workspace(tmp_path / owner / "R&D 100%")) for owner in ("a", "b")}
    assert len(names) == 2
    assert all(name.startswith("sweep@R-D-100-") for name in names)


def test_a_schedule_that_could_never_run_is_refused_at_the_start(tmp_path):
    workspace = create(tmp_path, "smoke")
    for fault, words in [({"overrides": {"train.epoch": 2}}, "'epochs'"), ({"push": True}, "no default DVC remote")]:
        edit_params(tmp_path, schedules={"nightly": {"cron": "0 2 * * *", **fault}})
        with pytest.raises(SystemExit, match=f"schedules.nightly: .*{words}"):
            serve(workspace, [])

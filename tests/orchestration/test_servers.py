import socket
import subprocess

import pytest
from filelock import FileLock

from stepsmith.workspace import create
from tests.orchestration.serving import UI, free_ports, without_servers


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return create(tmp_path_factory.mktemp("ui") / "my work", "smoke").root


def refusal(root, *arguments, **variables):
    environ = without_servers(**variables)
    result = subprocess.run([*UI, *map(str, arguments)], cwd=root, env=environ, capture_output=True, text=True)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr


@pytest.mark.parametrize(("busy", "other"), [("prefect", "mlflow"), ("mlflow", "prefect")])
def test_a_busy_port_is_named_with_the_option_that_moves_it(root, busy, other):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        message = refusal(root, f"--{busy}-port", port, f"--{other}-port", free_ports()[0])
    assert f"port {port}: address already in use. Choose another with --{busy}-port" in message


def test_a_workspace_is_served_once(root):
    with FileLock(root / ".cache/ui.lock"):
        assert "already running" in refusal(root)


def test_team_servers_replace_local_ones_and_one_that_is_down_is_named_without_its_password(root):
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as taken:
        closed.bind(("127.0.0.1", 0))
        down, port = f"127.0.0.1:{closed.getsockname()[1]}", taken.getsockname()[1]
        servers = {"PREFECT_API_URL": f"http://me:secret@{down}/api", "MLFLOW_TRACKING_URI": f"http://{down}"}
        message = refusal(root, "--prefect-port", port, "--mlflow-port", port, **servers)
    assert f"PREFECT_API_URL names http://{down}/api, which does not answer" in message
    assert "secret" not in message

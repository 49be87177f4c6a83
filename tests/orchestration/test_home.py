import io
import os
import stat
import subprocess

import pytest

from stepsmith.errors import UserError
from stepsmith.orchestration.home import announce, login, login_file, prefect_environ
from stepsmith.workspace import TEMPLATE, Workspace


def test_each_workspace_keeps_a_login_that_only_its_owner_reads_and_git_ignores(tmp_path):
    one, other = Workspace(tmp_path / "one"), Workspace(tmp_path / "other")
    assert login(one) == login(one) != login(other)
    assert stat.S_IMODE(login_file(one).stat().st_mode) == 0o600
    (one.root / ".gitignore").write_bytes((TEMPLATE / ".gitignore").read_bytes())
    subprocess.run(f"git init -q && git check-ignore -q {login_file(one)}", shell=True, cwd=one.root, check=True)


def test_a_login_can_be_chosen_but_never_left_out(tmp_path):
    workspace = Workspace(tmp_path)
    first, file = login(workspace), login_file(workspace)
    file.write_text("\ufeffme:my-own\r\n", encoding="utf-8")
    file.chmod(0o644)
    assert (login(workspace), stat.S_IMODE(file.stat().st_mode)) == ("me:my-own", 0o600)
    file.write_text("\n")
    assert len(login(workspace)) == len(first)
    file.write_text("admin:")
    with pytest.raises(UserError, match="must hold user:password"):
        login(workspace)


def test_a_terminal_is_shown_the_password_and_a_log_only_its_file(tmp_path):
    workspace, log, (screen, terminal) = Workspace(tmp_path), io.StringIO(), os.openpty()
    with os.fdopen(screen) as shown, os.fdopen(terminal, "w") as output:
        announce(workspace, output)
        assert login(workspace) in shown.readline()
    announce(workspace, log)
    assert log.getvalue() == f"Login:     in {login_file(workspace)}\n"


@pytest.mark.parametrize(
    ("url", "given", "sent", "demanded"),
    [
        ("", "", "own", "own"),
        ("http://127.0.0.1:4200/api", "", "own", None),
        ("http://localhost:4200/api", "team:secret", "team:secret", None),
        ("https://team.invalid/api", "", None, None),
    ],
)
def test_the_login_guards_temporary_servers_and_stays_on_this_machine(
    tmp_path, monkeypatch, url, given, sent, demanded
):
    monkeypatch.setenv("PREFECT_API_URL", url)
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", given)
    workspace = Workspace(tmp_path)
    found = {name: value.replace(login(workspace), "own") for name, value in prefect_environ(workspace).items()}
    assert (found.get("PREFECT_API_AUTH_STRING"), found.get("PREFECT_SERVER_API_AUTH_STRING")) == (sent, demanded)

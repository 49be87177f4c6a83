"""Colleagues who share a DVC remote: a folder in the quick tests, and an S3 server on loopback in the slow ones."""

import json
import re
import subprocess
from contextlib import closing

import pytest
from dvc.repo import Repo

from bench._fake_endpoint import FakeEndpoint, Reply
from stepsmith.errors import UserError
from stepsmith.models.inference.cache import ResponseCache
from stepsmith.pipeline import remote
from stepsmith.pipeline.plan import plan
from stepsmith.workspace import Workspace, create
from tests.pipeline.conftest import dvc, edit_params, stages_run

_STAGE = {"stages": {"copy": {"cmd": "cp in.txt out.txt", "deps": ["in.txt"], "outs": ["out.txt"]}}}


def bare(root, config):
    """A DVC repository without git, whose one stage copies a file."""
    (root / ".dvc").mkdir(parents=True)
    (root / ".dvc/config").write_text("[core]\nno_scm = true\n" + config)
    (root / "dvc.yaml").write_text(json.dumps(_STAGE))
    (root / "in.txt").write_text("text")
    return Workspace(root)


def colleague(root):
    return bare(root, 'remote = team\n[remote "team"]\nurl = ../../storage\n')


def store(workspace, **entries):
    with closing(ResponseCache(workspace.responses)) as cache:
        for key, value in entries.items():
            cache.put(key, value)


def stored(workspace):
    with closing(ResponseCache(workspace.responses)) as cache:
        return {key: cache.get(key) for key in sorted(cache.keys())}


def archives(tmp_path):
    return sorted((tmp_path / "storage/stepsmith-responses").iterdir())


def test_colleagues_who_both_push_lose_nothing_and_keep_their_own_answers(tmp_path):
    first, second, third = (colleague(tmp_path / name) for name in "abc")
    store(first, one=1, both="first's")
    store(second, two=2, both="second's")
    for workspace in (first, second, first, second):
        remote.push(workspace, workspace)
    remote.pull_responses(third)
    assert stored(first) == stored(third) == {"one": 1, "two": 2, "both": "first's"}
    assert stored(second) == {"one": 1, "two": 2, "both": "second's"}
    assert len(archives(tmp_path)) == 2, "a push with nothing new adds nothing"


def test_a_damaged_archive_is_passed_over_and_once_deleted_is_pushed_again(tmp_path, capsys):
    first, second = colleague(tmp_path / "a"), colleague(tmp_path / "b")
    store(first, one=1)
    remote.push(first, first)
    (archive,) = archives(tmp_path)
    archive.write_bytes(archive.read_bytes()[:-4])
    remote.pull_responses(second)
    assert stored(second) == {}
    assert archive.name in capsys.readouterr().err
    archive.unlink()
    remote.push(first, first)
    remote.pull_responses(second)
    assert stored(second) == {"one": 1}


def test_a_derived_run_is_pushed_with_its_parents_remote_and_dvc_gc_spares_the_responses(tmp_path):
    parent, other = colleague(tmp_path / "a"), colleague(tmp_path / "b")
    derived = bare(parent.root / "runs/1", f"[cache]\ndir = {parent.root}/.dvc/cache\n")
    config = (derived.root / ".dvc/config").read_text()
    store(parent, one=1)
    dvc(derived.root, "repro")
    remote.push(parent, derived)
    assert [path.read_text() for path in (derived.root / ".dvc").glob("config*")] == [config]

    remote.pull(other)
    assert "is cached - skipping run" in dvc(other.root, "repro", "--pull").stdout
    assert (other.root / "out.txt").read_text() == "text"
    with Repo(str(parent.root)) as repo:
        repo.gc(workspace=True, cloud=True, force=True)
    assert not [path for path in (tmp_path / "storage/files").rglob("*") if path.is_file()]
    assert len(archives(tmp_path)) == 1


@pytest.mark.parametrize("command", ["push", "pull"])
def test_without_a_default_remote_the_message_says_how_to_add_one(tmp_path, cli, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert "is not a workspace" in cli(command).output
    workspace = bare(tmp_path, '[remote "team"]\nurl = storage\n')
    assert "dvc remote add -d" in cli(command).output
    with pytest.raises(UserError, match="no default DVC remote"):
        remote.require(workspace)


@pytest.fixture
def s3(monkeypatch):
    """The address of an S3 server that has the bucket `team`."""
    import boto3
    from moto.server import ThreadedMotoServer

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    boto3.client("s3", endpoint_url=url, region_name="us-east-1").create_bucket(Bucket="team")
    yield url
    server.stop()


def asked(body):
    return re.findall(r"What is (\d+) \+ (\d+)\?", body["messages"][-1]["content"])[-1]


def add(body):
    a, b = map(int, asked(body))
    steps = f"Breakdown: We add two numbers.\nSteps: {a} + {b} = {a + b}\nSolution: The sum is {a + b}."
    return f"{steps}\n#### Final Answer : {a + b}"


def add_rows(root, split, numbers):
    with (root / "sums.csv").open("a") as file:
        file.writelines(f"What is {n} + 1?,{n + 1},{split}\n" for n in numbers)


def team_workspace(root, s3, server):
    create(root)
    (root / "params.yaml").unlink()
    (root / "sums.csv").write_text("question,answer,split\n")
    add_rows(root, "train", range(10, 16))
    add_rows(root, "test", [50, 51])
    edit_params(
        root,
        tasks={"sums": {"path": "sums.csv", "train": "all", "test": "all", "examples": 3}},
        endpoints={"paid": {"url": server.url, "concurrency": 1}},
        teachers={"paid": {"model": "large", "endpoint": "paid"}},
        student={"model": "small", "endpoint": "paid"},
        train={"enabled": False, "collect_traces": True},
        evaluate={"votes": 1},
    )
    with (root / ".dvc/config").open("a") as config:
        config.write(f'    remote = team\n[remote "team"]\nurl = s3://team/{root.parent.name}\nendpointurl = {s3}\n')
    return root


def clone(root):
    author = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
    for arguments in (["add", "."], [*author, "commit", "-m", "Run"], ["clone", ".", "../new clone"]):
        subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)
    return root.with_name("new clone")


@pytest.mark.slow
def test_after_dvc_push_a_new_clone_only_resolves_and_pays_only_for_its_new_rows(tmp_path, s3, monkeypatch):
    with FakeEndpoint(add) as server:
        root = team_workspace(tmp_path / "first", s3, server)
        dvc(root, "repro", "generate")
        # The file grows, so a clone that chose its own worked examples would choose others.
        add_rows(root, "train", range(16, 40))
        dvc(root, "repro")
        dvc(root, "push")
        assert len(server.log) == 30 + 2
        server.log.clear()

        monkeypatch.chdir(new := clone(root))
        plan(Workspace())  # Pins those other examples.
        dvc(new, "pull")
        assert [row["not cached"] for row in plan(Workspace())["Requests"]] == ["0", "0"]
        assert stages_run(dvc(new, "repro")) == ["resolve"]
        add_rows(new, "train", [40])
        add_rows(new, "test", [52])
        dvc(new, "repro", "teach", "evaluate_references")
        assert sorted((r.body["model"], asked(r.body)[0]) for r in server.log) == [("large", "40"), ("small", "52")]


@pytest.mark.slow
def test_what_a_failed_run_paid_for_reaches_a_colleague(tmp_path, s3, cli, monkeypatch):
    credit = iter(range(4))

    def until_broke(body):
        return Reply("No credit", status=402) if credit and next(credit, None) is None else add(body)

    with FakeEndpoint(until_broke) as server:
        monkeypatch.chdir(root := team_workspace(tmp_path / "first", s3, server))
        assert dvc(root, "repro", "teach", check=False).returncode
        assert cli("push").exit_code == 0
        paid = {asked(request.body) for request in server.log[:4]}
        server.log.clear()
        credit = None

        monkeypatch.chdir(new := clone(root))
        assert cli("pull").exit_code == 0
        assert stages_run(dvc(new, "repro", "teach")) == ["resolve", "teach"]
        assert len(server.log) == 2
        assert paid.isdisjoint(asked(request.body) for request in server.log)

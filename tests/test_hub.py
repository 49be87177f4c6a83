"""Models and datasets from a small hub on loopback."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, hf_hub_download

from stepsmith import hub
from stepsmith.errors import Outage, UserError
from stepsmith.tasks.pinning import pin_datasets
from stepsmith.tasks.probes.settings import ProbeSettings
from stepsmith.tasks.settings import TaskSettings

SMALL = ["config.json", "tokenizer.json"]
REPOS = {
    "team/model": [*SMALL, "model.safetensors", "pytorch_model.bin"],
    "team/older": [*SMALL, "pytorch_model.bin"],
    "team/gated": SMALL,
    "team/rows": [],
    "openai/gsm8k": [],
}
FIRST, SECOND = "1" * 40, "2" * 40


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        api, name, rest = re.fullmatch(r"/(api/\w+/)?([\w-]+/[\w-]+)([^?]*).*", self.path).groups()
        if self.server.status != 200:
            self.answer(self.server.status)
        elif name not in REPOS:
            self.answer(401, code="RepoNotFound")
        elif api and rest.startswith("/tree/"):
            files = [{"type": "file", "path": path, "size": len(path), "oid": self.oid(path)} for path in REPOS[name]]
            self.answer(200, json.dumps(files))
        elif api:
            self.answer(200, json.dumps({"id": name, "sha": self.server.commit}))
        elif name == "team/gated":
            self.answer(401, code="GatedRepo")
        else:
            self.answer(200, rest.rpartition("/")[2])

    do_HEAD = do_GET

    def oid(self, text):
        return hashlib.sha1(text.encode()).hexdigest()

    def answer(self, status, body="", code=""):
        self.send_response(status)
        headers = {"Content-Length": len(body), "ETag": self.oid(body), "X-Repo-Commit": self.server.commit}
        for name, value in (headers | {"X-Error-Code": code}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode() * (self.command == "GET"))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.commit, server.status = [], FIRST, 200
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield server
        server.shutdown()


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(("name", "weights"), [("model", "model.safetensors"), ("older", "pytorch_model.bin")])
def test_one_copy_of_the_weights_is_fetched_and_then_the_hub_is_left_alone(server, name, weights):
    assert names(hub.download(f"team/{name}", weights=False)) == SMALL
    assert names(folder := hub.download(f"team/{name}")) == sorted([*SMALL, weights])
    server.asked.clear()
    assert (hub.download(f"team/{name}"), hub.version(f"team/{name}")) == (folder, FIRST)
    assert server.asked == []


@pytest.mark.parametrize(("weights", "file"), [(False, "tokenizer.json"), (True, "model.safetensors")])
def test_a_model_of_which_another_program_fetched_a_part_is_completed(server, weights, file):
    hf_hub_download("team/model", "config.json")
    assert file in names(hub.download("team/model", weights=weights))


@pytest.mark.parametrize(
    ("name", "status", "kind", "message"),
    [
        ("team/gated", 200, UserError, "is gated: accept its terms"),
        ("team/modle", 200, UserError, "neither a folder nor a model"),
        ("team/model", 403, UserError, "neither a folder nor a model"),
        ("team/model", 501, Outage, "not on this machine, and the hub did not supply it"),
    ],
)
def test_a_refusal_is_told_from_an_outage_on_every_try(server, name, status, kind, message):
    server.status = status
    for _ in range(2):
        with pytest.raises(UserError, match=message) as raised:
            hub.version(name)
        assert raised.type is kind


def test_hub_datasets_are_pinned_and_stay_so_without_asking_again(server, tmp_path):
    tasks = {
        "gsm8k": TaskSettings(),
        "mine": TaskSettings(hub="team/rows"),
        "fixed": TaskSettings(hub="team/rows", revision=SECOND),
        "arc-challenge": TaskSettings(path=tmp_path),
        "folder": TaskSettings(hub=str(tmp_path)),
        "probe-arith": TaskSettings(),
    }
    pinned = pin_datasets("tasks", tasks)
    assert [task.revision for task in pinned.values()] == [FIRST, FIRST, SECOND, None, None, None]
    server.commit = SECOND
    server.asked.clear()
    assert pin_datasets("tasks", tasks) == pinned
    probes = {"hub": ProbeSettings(hub="team/rows"), "gsm8k": ProbeSettings(family="bits")}
    assert [probe.revision for probe in pin_datasets("probes", probes).values()] == [FIRST, None]
    assert server.asked == []
    with pytest.raises(UserError, match=r"tasks\.mine: team/rws is neither a folder nor a dataset"):
        pin_datasets("tasks", {"mine": TaskSettings(hub="team/rws")})

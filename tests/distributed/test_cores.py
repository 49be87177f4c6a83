import os
import signal
import subprocess
import sys
import threading

import pytest

from stepsmith.distributed.cores import parallel_map
from stepsmith.errors import Outage
from stepsmith.importing.plugins import load_attribute


@pytest.mark.parametrize("count", [0, 1, 256, 5000])
def test_results_keep_their_order_and_come_from_other_processes(count):
    found = list(parallel_map(lambda number: (number, os.getpid()), range(count), 2))
    assert [number for number, _ in found] == list(range(count))
    assert os.getpid() not in {process for _, process in found}


def test_workers_do_not_inherit_a_lock_that_another_thread_holds(monkeypatch):
    monkeypatch.setattr(threading, "held_by_the_parent", threading.Lock(), raising=False)
    with threading.held_by_the_parent:
        assert list(parallel_map(lambda _: hasattr(threading, "held_by_the_parent"), [0], 2)) == [False]


def test_a_script_without_a_main_guard_runs_once(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "from stepsmith.distributed.cores import parallel_map\nprint(list(parallel_map(abs, [-1], 2)))"
    )
    done = subprocess.run([sys.executable, "-W", "error", script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("[1]\n", "")


def test_a_users_file_is_loaded_by_each_worker(tmp_path):
    (code := tmp_path / "mine.py").write_text(
        "import sqlite3\nFACTOR, DB = 3, sqlite3.connect('')\n"
        "def triple(n): return FACTOR * n\ndef query(n): return DB.total_changes"
    )
    assert list(parallel_map(load_attribute(code, "triple"), [1, 2], 2)) == [3, 6]
    assert list(parallel_map(load_attribute(code, "query"), [1], 2)) == [0]


def test_a_killed_worker_is_an_outage():
    with pytest.raises(Outage, match="killed"):
        list(parallel_map(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(9), 2))


def test_workers_do_not_outlive_a_killed_parent():
    code = "from stepsmith.distributed.cores import *\n"
    code += "found = parallel_map(str, range(10**9), 3); print(next(found)); input()"
    with subprocess.Popen([sys.executable, "-uc", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        parent.kill()
        # The workers share its output, which therefore ends only when they all have.
        assert parent.communicate(timeout=60)[0] == b""

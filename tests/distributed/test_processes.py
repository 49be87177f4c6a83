import subprocess
import sys

import psutil
import pytest

from stepsmith.distributed.processes import child
from tests.orchestration.serving import until


def test_a_child_may_clean_up_when_its_block_is_interrupted(tmp_path):
    script = "trap 'sleep 0.3; touch cleaned; exit' TERM; echo ready; while :; do sleep 0.1; done"
    with pytest.raises(KeyboardInterrupt), child(["sh", "-c", script], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        raise KeyboardInterrupt
    assert (tmp_path / "cleaned").exists()


def ends(process):
    return until(lambda: process.as_dict(["status"])["status"] == "zombie" if process.is_running() else True, 30)


def test_a_grandchild_that_will_not_stop_is_killed():
    script = """sh -c 'trap "" TERM; echo $$; exec sleep 600' & wait"""
    with child(["sh", "-c", script], grace=0.2, stdout=subprocess.PIPE) as process:
        stubborn = psutil.Process(int(process.stdout.readline()))
    assert ends(stubborn)


def test_a_child_that_will_not_stop_does_not_outlive_a_parent_that_is_killed():
    code = """
from stepsmith.distributed.processes import child
with child(["sh", "-c", "trap '' TERM; echo $$; exec sleep 600"], grace=1) as process:
    print(0, flush=True)
    process.wait()
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        stubborn = psutil.Process(max(int(parent.stdout.readline()) for _ in range(2)))
        parent.kill()
    assert ends(stubborn)

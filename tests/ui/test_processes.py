import subprocess

import psutil
import pytest

from stepsmith.ui.processes import child
from tests.ui.serving import until


def test_a_child_may_clean_up_when_its_block_is_interrupted(tmp_path):
    script = "trap 'sleep 0.3; touch cleaned; exit' TERM; echo ready; while :; do sleep 0.1; done"
    with pytest.raises(KeyboardInterrupt), child(["sh", "-c", script], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        raise KeyboardInterrupt
    assert (tmp_path / "cleaned").exists()


def test_a_grandchild_that_will_not_stop_is_killed():
    script = """sh -c 'trap "" TERM; echo $$; exec sleep 600' & wait"""
    with child(["sh", "-c", script], grace=0.2, stdout=subprocess.PIPE) as process:
        stubborn = psutil.Process(int(process.stdout.readline()))
    assert until(lambda: stubborn.as_dict(["status"])["status"] == "zombie" if stubborn.is_running() else True, 30)

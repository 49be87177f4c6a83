import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

import stepsmith
from stepsmith.distributed.cluster import ClusterSettings, shipped_code
from stepsmith.errors import UserError
from stepsmith.settings import checked


def test_distribute_is_read_under_its_earlier_name_too():
    assert checked(ClusterSettings, {"spread": False}, "cluster") == ClusterSettings(distribute=False)
    with pytest.raises(UserError, match="give only `distribute`"):
        checked(ClusterSettings, {"spread": False, "distribute": True}, "cluster")


def test_a_cluster_gets_every_module_and_nothing_else_wherever_the_package_lies(tmp_path, monkeypatch):
    installed = shutil.copytree(stepsmith.__path__[0], tmp_path / "site packages/stepsmith")
    modules = {f"stepsmith/{path.relative_to(installed)}" for path in installed.rglob("*.py")}
    for extra in ("template/stages/train.py", "__pycache__/hub.cpython-314.pyc"):
        (installed / extra).parent.mkdir(parents=True, exist_ok=True)
        (installed / extra).write_text("")
    monkeypatch.setattr(stepsmith, "__path__", [str(installed)])
    ((package,), excludes), archive = shipped_code().values(), tmp_path / "shipped.zip"
    monkeypatch.undo()

    pack = "from ray._private.runtime_env.packaging import *\n"
    pack += f"create_package({package!r}, Path({str(archive)!r}), True, True, {excludes})"
    subprocess.run([sys.executable, "-c", pack], check=True)
    assert set(ZipFile(archive).namelist()) == modules
    work = "from stepsmith.tasks import catalog, drawing; catalog.get_task('physics-1d'); print(drawing.__file__)"
    ran = subprocess.check_output([sys.executable, "-c", work], env={"PYTHONPATH": archive}, text=True)
    assert Path(ran).is_relative_to(archive)

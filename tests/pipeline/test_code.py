import json
import subprocess
import sys
from pathlib import Path

import pytest

import stepsmith
from stepsmith.pipeline import code, inputs
from stepsmith.pipeline.code import Code, installed, stage_roots
from tests.pipeline.conftest import run_stages

PACKAGE = Path(stepsmith.__file__).parent
KINDS = {k.stage: k for k in vars(inputs).values() if getattr(k, "stage", "runtime") != "runtime"}
FILES = {
    "__init__.py": "SET_UP = True\ndef __getattr__(name):\n    import stepsmith.unused",
    "stage.py": "import os\nfrom stepsmith.a.one import f\nfrom stepsmith.b import two\nf(two)",
    "a/__init__.py": '"""Only words."""',
    "a/one.py": "def f(x): return 1",
    "b/__init__.py": "",
    "b/two.py": "def f(x): return 2",
    "unused.py": "",
}
STAGE = ["stepsmith.stage"]


@pytest.fixture
def package(tmp_path_factory, monkeypatch):
    """Lays out `FILES` with some changes, in a new folder each time. None removes a file."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))

    def lay_out(changes):
        root = tmp_path_factory.mktemp("package")
        for name, text in (FILES | changes).items():
            if text is not None:
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_text(text)
        return Code(root)

    return lay_out


@pytest.mark.parametrize(
    "statement",
    [
        "import stepsmith.c.far",
        "import os, stepsmith.c.far as near",
        "from stepsmith.c import (\n    far as near,  # (remark)\n)",
        "from stepsmith.c.far import *",
        "from ..c import far",
        "from ..c.far import X",
        "def later():\n    try: pass\n    except OSError: x = 1; from stepsmith.c.far import X",
        "importlib.import_module('stepsmith.c.far')",
        "import_module(f'stepsmith.c.{name}')",
        "import_module(name)",
    ],
)
@pytest.mark.parametrize("edited", ["c/far.py", "c/__init__.py", "c/card.md", "c/pages/part.html"])
def test_any_import_reaches_a_module_its_package_and_its_templates(package, statement, edited):
    before = {"a/one.py": statement, "c/__init__.py": "", "c/far.py": "", edited: "X = 1"}
    assert package(before).digest(STAGE) != package(before | {edited: "X = 2"}).digest(STAGE)


@pytest.mark.parametrize(
    "change",
    [
        {"unused.py": "X = 1", "a/__pycache__/one.pyc": "", "a/.hidden": ""},
        {"a/one.py": "# A remark.\ndef f(x):\n    return 1\n"},
        {
            "a/one.py": None,
            "z/__init__.py": '"""Other words."""',
            "z/moved.py": FILES["a/one.py"],
            "stage.py": "import os\nfrom .b import two\nfrom stepsmith.z.moved import f\nf(two)",
        },
    ],
    ids=["unused", "comment", "moved"],
)
def test_what_cannot_change_a_result_leaves_the_digest(package, change):
    assert package(change).digest(STAGE) == package({}).digest(STAGE)


@pytest.mark.parametrize(
    "change",
    [
        {"a/one.py": FILES["b/two.py"], "b/two.py": FILES["a/one.py"]},
        {"stage.py": FILES["stage.py"].replace("a.one import f", "b.two import f")},
        {"stage.py": FILES["stage.py"].replace("import f", "import g as f")},
        {"stage.py": FILES["stage.py"].replace("import os", "import re as os")},
        {"__init__.py": "SET_UP = False"},
    ],
    ids=["swapped", "other module", "other name", "other library", "root"],
)
def test_the_same_texts_joined_otherwise_change_the_digest(package, change):
    assert package(change).digest(STAGE) != package({}).digest(STAGE)


@pytest.mark.parametrize(
    "change",
    [
        {"stage.py": None},
        {"a/one.py": None},
        {"b/two.py": None},
        {"a/one.py": "def f(): import stepsmith.gone"},
        {"a/one.py": "from stepsmith import lazily_given"},
        {"a/one.py": "import_module(f'stepsmith.gone.{name}')"},
    ],
)
def test_a_missing_module_is_an_error(package, change):
    with pytest.raises(ModuleNotFoundError, match=r"needs stepsmith\.\w+"):
        package(change).digest(STAGE)


def test_a_text_is_parsed_once_and_a_cut_note_is_written_again(package, monkeypatch):
    first = package({}).digest(STAGE)
    for note in code.user_cache_path("stepsmith").glob("modules/*"):
        note.write_text("[")
    assert package({}).digest(STAGE) == first
    monkeypatch.delattr(code, "_parse")
    assert package({}).digest(STAGE) == first


def files(stage):
    return {path.relative_to(PACKAGE).as_posix() for path in installed().files(stage_roots(KINDS[stage]))}


def test_a_stage_depends_on_the_code_that_it_runs_and_on_no_later_code():
    assert {"training/step.py", "models/packing.py", "hub.py", "environment.py"} <= files("train")
    assert {"tasks/puzzles/physics.py", "cleaning/contamination.py"} <= files("generate")
    assert {"models/inference/local/decoding.py", "answers/voting.py"} <= files("evaluate_references")
    assert "reporting/page.html" in files("report")
    for stage in ("generate", "teach", "clean", "validate", "evaluate_references"):
        assert not [name for name in files(stage) if name.startswith(("training/", "reporting/", "cli/"))]


# Stages share a process, for its slow libraries. A module that was loaded earlier counts if a stage calls into it.
WATCHED = """
import json, sys
from importlib import import_module
from stepsmith.pipeline.inputs import Workspace

def own():
    return {name: module.__file__ for name, module in list(sys.modules.items()) if name.startswith("stepsmith")}

def started(code, offset):
    called.add(code.co_filename)
    return sys.monitoring.DISABLE

called, used = set(), {}
sys.monitoring.use_tool_id(4, "watch")
sys.monitoring.register_callback(4, sys.monitoring.events.PY_START, started)
sys.monitoring.set_events(4, sys.monitoring.events.PY_START)
for stage in sys.argv[1:]:
    earlier, called = own(), set()
    sys.monitoring.restart_events()
    import_module(f"stepsmith.pipeline.{stage}").run(Workspace())
    used[stage] = [path for name, path in own().items() if name not in earlier or path in called]
sys.monitoring.free_tool_id(4)
print(json.dumps(used))
"""


@pytest.mark.slow
def test_the_digest_covers_every_module_that_a_stage_loads_or_calls(folder):
    run_stages("resolve")
    stages = ["generate", "teach", "clean", "evaluate_references"]
    used = json.loads(subprocess.check_output([sys.executable, "-c", WATCHED, *stages]).splitlines()[-1])
    for stage in stages:
        paths = {path.relative_to(PACKAGE).as_posix() for path in map(Path, used[stage]) if code._read(path).digest}
        assert f"pipeline/{stage}.py" in paths
        assert not paths - files(stage), stage


def test_the_report_and_rays_controller_start_without_torch():
    program = "import sys, stepsmith.pipeline.report, stepsmith.training.ray_train; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)

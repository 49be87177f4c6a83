import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stepsmith.orchestration.home import prefect_environ
from stepsmith.pipeline.upgrade.workspace import EARLIER, SUFFIX, template_files
from stepsmith.workspace import LAYOUT_FILE, TEMPLATE, Workspace, create
from tests.orchestration.serving import without_servers
from tests.pipeline.conftest import edit_params, run_stages

RELEASES = {1: "38f0d15"}


@pytest.mark.parametrize("layout", RELEASES)
def test_every_file_that_has_changed_since_a_release_is_kept_as_that_release_had_it(layout):
    def released(name):
        return subprocess.run(["git", "show", f"{RELEASES[layout]}:{name}"], cwd=TEMPLATE, capture_output=True).stdout

    if not released("dvc.yaml"):
        pytest.skip("this checkout lacks the release's commit")
    earlier = {name: released(name) for name in template_files()}
    changed = {name: text for name, text in earlier.items() if text and text != (TEMPLATE / name).read_bytes()}
    kept = {path.relative_to(EARLIER / str(layout)).with_suffix(""): path for path in EARLIER.rglob(f"*{SUFFIX}")}
    assert {name: path.read_bytes() for name, path in kept.items()} == changed


@pytest.fixture
def earlier(tmp_path, monkeypatch, tiny_folder):
    """The current folder is a workspace of layout 1."""
    monkeypatch.chdir(create(tmp_path).root)
    for path in (EARLIER / "1").rglob(f"*{SUFFIX}"):
        shutil.copyfile(path, path.relative_to(EARLIER / "1").with_suffix(""))
    for added in (LAYOUT_FILE, Path("recipes/distil.yaml"), Path("params.yaml")):
        added.unlink()
    tasks = {"probe-arith": {"test": 1}}
    edit_params(tmp_path, tasks=tasks, student={"model": str(tiny_folder)}, train={"enabled": False})


def edit(path, old, new):
    assert old in Path(path).read_text()
    Path(path).write_text(Path(path).read_text().replace(old, new))


def test_an_earlier_workspace_is_told_and_then_upgraded_with_its_edits(earlier, cli, capsys):
    edit("dvc.yaml", "always_changed: true\n", "always_changed: true\n    desc: Mine.\n")
    edit("stages/train.py", "script.main", "print('Mine.')\n    script.main")
    params = Path("params.yaml").read_bytes()
    run_stages("resolve")
    assert "stepsmith upgrade" in capsys.readouterr().err
    assert "stepsmith upgrade" in cli("ui").output
    said = cli("upgrade").stdout
    assert "Updated dvc.yaml, keeping your edits." in said
    assert "Added recipes/distil.yaml." in said
    differing = {str(name) for name in template_files() if name.read_bytes() != (TEMPLATE / name).read_bytes()}
    assert differing == {"dvc.yaml", "stages/train.py"}
    assert Path("dvc.yaml").read_text().replace("    desc: Mine.\n", "") == (TEMPLATE / "dvc.yaml").read_text()
    assert Path("params.yaml").read_bytes() == params
    assert cli("upgrade").stdout == "This workspace is up to date.\n"
    run_stages("resolve")
    assert "stepsmith upgrade" not in capsys.readouterr().err


def test_an_edit_to_lines_that_changed_is_left_alone_beside_the_new_file(earlier, cli):
    edit("dvc.yaml", "resolved/evaluate_student.json\n", "resolved/evaluate_student.json\n      - mine.txt\n")
    before = Path("dvc.yaml").read_bytes()
    assert "Merge dvc.yaml.new into it" in cli("upgrade").stdout
    assert (Path("dvc.yaml").read_bytes(), Path("dvc.yaml.new").read_bytes()) == (
        before,
        (TEMPLATE / "dvc.yaml").read_bytes(),
    )


def test_a_workspace_of_a_newer_release_is_refused(earlier, cli):
    LAYOUT_FILE.write_text("999\n")
    assert "from a newer Stepsmith" in cli("upgrade").output


@pytest.mark.slow
def test_a_flow_of_ones_own_is_still_served_once_the_steps_are_followed(earlier, cli):
    for name in ("pipeline", "sweep"):
        own = Path(f"flows/{name}.py").read_text().replace(f"def {name}(", "def own(").replace(f"({name})", "(own)")
        Path(f"flows/my_{name}.py").write_text(own)
    edit("flows/serve.py", "import sweep\n", "import sweep\nimport my_pipeline, my_sweep\n")
    edit("flows/serve.py", "improve])", "improve, my_pipeline.own, my_sweep.own])")
    said = cli("upgrade").stdout
    assert "Updated flows/serve.py, keeping your edits." in said
    for number, name, line in re.findall(r"To do: change line (\d+) of (\S+) to `(.+)`", said):
        edit(name, Path(name).read_text().splitlines()[int(number) - 1].strip(), line)
    assert cli("upgrade").stdout == "This workspace is up to date.\n"
    served = subprocess.run([sys.executable, "flows/serve.py"], env=without_servers(), capture_output=True, text=True)
    assert served.stderr.startswith("Error: there is no Prefect server")


def test_what_was_set_in_prefects_pages_moves_out_of_reach_of_git_clean(earlier, cli):
    Path(".cache/prefect").mkdir()
    Path(".cache/prefect/prefect.db").write_text("schedules")
    cli("upgrade")
    subprocess.run(["git", "clean", "-fdxq"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PREFECT_HOME", raising=False)
        assert Path(prefect_environ(Workspace())["PREFECT_HOME"], "prefect.db").read_text() == "schedules"


@pytest.mark.parametrize(("folder", "entry"), [("stages", "stepsmith.pipeline"), ("flows", "stepsmith.orchestration")])
def test_a_copied_script_names_one_entry_point_and_defines_nothing(folder, entry):
    scripts = list((TEMPLATE / folder).glob("*.py"))
    for script in scripts:
        nodes = list(ast.walk(ast.parse(script.read_text())))
        modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
        modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
        assert modules - {other.stem for other in scripts} == {entry}
        assert not [node for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]
        names = [alias.name for node in nodes if getattr(node, "module", None) == entry for alias in node.names]
        assert set(names) <= {script.stem, "script", "settle", "main", "serve"}

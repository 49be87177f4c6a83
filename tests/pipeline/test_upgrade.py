import shutil
import subprocess
from pathlib import Path

import pytest

from stepsmith.pipeline.upgrade.files import EARLIER, SUFFIX, template_files
from stepsmith.workspace import LAYOUT_FILE, TEMPLATE, create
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

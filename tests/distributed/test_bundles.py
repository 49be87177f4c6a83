import os
import shutil

import pytest

from stepsmith.distributed import bundles
from stepsmith.distributed.bundles import read_bytes, receive, wrap
from stepsmith.errors import UserError


@pytest.fixture
def far(tmp_path, monkeypatch):
    """A wrapped folder, and a way to read it once it lies where only the driver looks."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(bundles, "_CHUNK_BYTES", 3)
    model, moved = tmp_path / "model", tmp_path / "moved"
    (model / "sub").mkdir(parents=True)
    for name, text in {"weights": "0123456789", "sub/empty": "", ".token": "secret"}.items():
        (model / name).write_text(text)
    bundle = wrap(model)
    model.rename(moved)
    return bundle, lambda path, *span: read_bytes(moved / path.relative_to(model), *span)


def never(*_):
    raise AssertionError("nothing had to be sent")


def test_a_folder_arrives_whole_once_and_without_its_hidden_files(far):
    copy = receive(*far)
    found = {path.relative_to(copy).as_posix(): path.read_text() for path in copy.rglob("*") if path.is_file()}
    assert found == {"weights": "0123456789", "sub/empty": ""}
    assert receive(far[0], never) == copy


def test_a_node_uses_its_own_path_only_if_the_contents_are_the_drivers(far, tmp_path):
    shutil.copytree(tmp_path / "moved", tmp_path / "model")
    assert receive(far[0], never) == tmp_path / "model"
    (tmp_path / "model/weights").write_text("older")
    assert (receive(*far) / "weights").read_text() == "0123456789"


def test_an_interrupted_copy_is_mended_and_a_changed_source_is_refused(far, tmp_path):
    weights = receive(*far) / "weights"
    weights.write_text("012")
    assert (receive(*far) / "weights").read_text() == "0123456789"
    weights.unlink()
    (tmp_path / "moved/weights").write_text("edited")
    with pytest.raises(UserError, match="changed while it was sent"):
        receive(*far)


def test_copies_that_lie_unused_are_deleted(far):
    stale, recent = bundles.scratch_folder(), bundles.scratch_folder()
    copy = receive(*far)
    for folder in (stale, copy):
        os.utime(folder, (0, 0))
    receive(*far)
    assert (stale.exists(), recent.exists(), copy.exists()) == (False, True, True)

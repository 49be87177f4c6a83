import shutil
from pathlib import Path

import pytest

from stepsmith.errors import UserError
from stepsmith.params import load_params
from tests.pipeline.conftest import edit_params, run_stages

ROOT = Path(__file__).parents[2]


def resolved():
    run_stages("resolve")
    return {path.stem: path.read_bytes() for path in Path("resolved").iterdir()}


def changed_by(change):
    before = resolved()
    change()
    return {stage for stage, content in resolved().items() if content != before[stage]} - {"runtime"}


@pytest.mark.parametrize(
    ("sections", "stages"),
    [
        ({"train": {"learning_rate": 0.002}}, {"train", "report"}),
        ({"train": {"epochs": 1}}, set()),
        ({"student": {"cache_gb": 9, "batch_size": 2}}, {"evaluate_references", "evaluate_student", "report"}),
        ({"evaluate": {"votes": 3}}, {"evaluate_references", "evaluate_student", "report"}),
        ({"evaluate": {"references": {"r": {"model": "m", "endpoint": "e"}}}}, {"evaluate_references", "report"}),
        ({"teachers": {"solver": {"backend": "solver", "problems": 3}}}, {"teach", "report"}),
        ({"endpoints": {"e": {"url": "http://127.0.0.1:2/v1", "concurrency": 3}}, "cluster": {"restarts": 0}}, set()),
    ],
)
def test_a_changed_setting_reaches_only_the_stages_that_it_affects(folder, sections, stages):
    edit_params(folder, endpoints={"e": {"url": "http://127.0.0.1:1/v1"}})
    assert changed_by(lambda: edit_params(folder, **sections)) == stages


def test_editing_a_users_task_reruns_generation(folder):
    own = shutil.copy(ROOT / "docs/examples/clock_task.py", folder / "own.py")
    edit_params(folder, tasks={"own": {"code": "own.py", "train": 3}})
    assert changed_by(lambda: own.write_text(own.read_text() + "\n# Edited.\n")) == {"generate"}


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"train": {"lerning_rate": 1}}, "train: unknown key 'lerning_rate'; the nearest valid key is 'learning_rate'"),
        ({"teachers": {"t": {"sample": 2}}}, "teachers.t: unknown key 'sample'; the nearest valid key is 'samples'"),
        ({"tasks": {"probe-arit": {"test": 1}}}, "'probe-arit' is not a built-in task.*'probe-arith'"),
        ({"tasks": {"probe-arith": {"test": -1}}}, "tasks.probe-arith.test: Input should be greater"),
        ({"tasks": {"probe-arith": {"train": 5}}}, "no task or probe has `test` problems"),
        ({"tasks": {"mine": {"path": "missing.csv", "test": 1}}}, "missing.csv: no such file"),
        ({"tasks": {"gsm8k": {"train": 5}}}, "no teacher can teach gsm8k"),
        ({"teachers": {"t": {"endpoint": "e"}}}, "teachers.t.endpoint: 'e' is not in `endpoints`"),
        ({"evaluate": {"references": {"../x": {"model": "m"}}}}, "may hold only letters"),
        ({"train": {"start_from": "models/student"}}, "train.start_from: models/student is an output.*Copy it"),
        ({"teachers": {"t": {"model": "./models/student/"}}}, "teachers.t.model: models/student is an output"),
        ({"replay": ["."]}, "data/cleaned/kept.parquet is an output"),
        ({"student": {"model": "./no such/folder"}}, "student.model: .* is neither a folder nor a model"),
    ],
)
def test_a_mistake_in_params_names_its_key(folder, sections, message):
    edit_params(folder, **sections)
    with pytest.raises(UserError, match=message):
        run_stages("resolve")


@pytest.mark.parametrize("path", [ROOT / "params.yaml", *sorted((ROOT / "recipes").iterdir())], ids=lambda p: p.name)
def test_every_recipe_is_valid_also_as_windows_saves_it(path, tmp_path):
    (tmp_path / "params.yaml").write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load_params(tmp_path / "params.yaml") == load_params(path)


def test_a_pasted_no_break_space_is_named_with_its_line(tmp_path):
    (tmp_path / "params.yaml").write_text("# Mine.\nseed:\xa00\n\ntasks:\n  probe-arith: {test: 1}\n", encoding="utf-8")
    with pytest.raises(UserError, match="Line 2 has a no-break space"):
        load_params(tmp_path / "params.yaml")

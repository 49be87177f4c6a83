import shutil
from pathlib import Path

import pyarrow as pa
import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load

from stepsmith.errors import UserError
from stepsmith.hashing import digest_path
from stepsmith.models.loading import load_model
from stepsmith.models.settings import PromptedModel
from stepsmith.models.sources import pin, record_origin
from stepsmith.tables import write_table
from stepsmith.training.continuing import require_continuable, starting_weights
from stepsmith.training.lineage import TRAINING_FILE, levels_by_task, lineage_of, read_lineage, record_training
from stepsmith.training.settings import TrainSettings
from stepsmith.training.student import add_adapter
from stepsmith.workspace import Workspace
from tests.tiny import tiny_model

LORA = {"rank": 4, "alpha": 8, "targets": ["q_proj", "v_proj"]}


def kept(*levels):
    return pa.table(list(zip(*levels, strict=True)), names=["task", "level"])


def settings(start_from=None, **lora):
    return TrainSettings(start_from=start_from, lora=LORA | lora)


@pytest.fixture
def base(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny_model("llama").save_pretrained("base")
    return pin(PromptedModel(model="base"))


def student(name, base, levels=(("a", 1),), start_from=None, **options):
    folder, given = Path(name), settings(start_from)
    config = LoraConfig(r=4, lora_alpha=8, target_modules=LORA["targets"], init_lora_weights=False, **options)
    get_peft_model(load_model(base, torch.float32), config).save_pretrained(folder)
    record_origin(base, folder, 512)
    record_training(folder, base, given, levels_by_task(kept(*levels)), lineage_of(base, given))
    return folder


@pytest.mark.parametrize(("alpha", "options"), [(8, {}), (64, {}), (3, {}), (8, {"use_rslora": True})])
def test_a_continued_adapter_starts_as_the_same_function_whatever_its_alpha(base, alpha, options):
    given, ids = settings(student("first", base, **options), alpha=alpha), torch.arange(3, 20)[None]
    plain = load_model(base, torch.float32)
    untrained, expected = plain(ids).logits, load_model(PromptedModel(model="first"), torch.float32)(ids).logits
    continued = add_adapter(plain, given.lora, load(starting_weights(base, given)))
    assert not torch.allclose(untrained, expected, atol=0.1)
    torch.testing.assert_close(continued(ids).logits, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("lora", "options", "message"),
    [
        ({"rank": 8}, {}, "first has rank 4, but train.lora.rank is 8"),
        ({"targets": ["q_proj"]}, {}, "adapts q_proj, v_proj, but train.lora.targets is q_proj"),
        ({"targets": "all-linear"}, {}, "adapts q_proj, v_proj, but train.lora.targets is all-linear"),
        ({}, {"alpha_pattern": {"q_proj": 1}}, "`alpha_pattern`"),
    ],
)
def test_an_adapter_of_another_shape_is_refused(base, lora, options, message):
    with pytest.raises(UserError, match=message):
        require_continuable(base, settings(student("first", base, **options), **lora))


def test_a_base_is_known_by_its_files_and_not_by_its_name(base):
    given = settings(student("first", base))
    require_continuable(pin(PromptedModel(model=shutil.copytree("base", "moved"))), given)
    for name, message in (("other", r"adapts base, but student\.model is other"), ("base", "have changed since")):
        tiny_model("llama", initializer_range=0.1).save_pretrained(name)
        with pytest.raises(UserError, match=message):
            require_continuable(pin(PromptedModel(model=name)), given)


def test_a_lineage_lists_every_earlier_student_oldest_first(base):
    first = student("first", base, [("a", 2), ("a", 1), ("b", 1), ("a", 1)])
    second = student("second", base, [("c", 3)], start_from=first)
    expected = [
        {"adapter": "first", "hash": digest_path(first), "tasks": {"a": [1, 2], "b": [1]}},
        {"adapter": "second", "hash": digest_path(second), "tasks": {"c": [3]}},
    ]
    assert read_lineage(first) == []
    assert read_lineage(student("third", base, start_from=second)) == expected
    assert lineage_of(PromptedModel(model="second"), settings()) == expected


def test_an_adapter_without_a_record_has_its_workspaces_tasks_or_unknown_ones(base):
    earlier = Workspace(Path("earlier"))
    (student(earlier.student, base) / TRAINING_FILE).unlink()
    require_continuable(base, given := settings(earlier.student))
    assert lineage_of(base, given)[0]["tasks"] is None
    write_table(earlier.kept, kept(("d", 2)))
    assert lineage_of(base, given)[0]["tasks"] == {"d": [2]}

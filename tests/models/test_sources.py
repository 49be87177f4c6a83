import pytest

from stepsmith.errors import UserError
from stepsmith.models.settings import ModelSettings
from stepsmith.models.sources import pin


def test_a_folder_that_is_no_model_is_refused_when_it_is_pinned(tmp_path):
    (tmp_path / "model.gguf").touch()
    with pytest.raises(UserError, match="so it is not a model"):
        pin(ModelSettings(model=str(tmp_path)))

import gc
import weakref

from stepsmith.models.inference.serving import Services
from stepsmith.models.settings import ModelSettings


def test_a_local_model_is_freed_before_the_next_one_loads(tmp_path, tiny_folder):
    services = Services(tmp_path / "responses.sqlite", tmp_path / "spend.sqlite", {}, "run")
    first = weakref.ref(services.local(ModelSettings(model=str(tiny_folder))))
    gc.collect(1)  # Ages it, as a long evaluation would.
    services.local(ModelSettings(model=str(tiny_folder), batch_size=2))
    assert first() is None

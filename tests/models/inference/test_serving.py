import gc
import weakref

from stepsmith.models.inference.endpoints.settings import EndpointSettings
from stepsmith.models.inference.sampling import Backlog, Message, Request
from stepsmith.models.inference.serving import Services
from stepsmith.models.settings import ModelSettings
from stepsmith.teaching.settings import ModelTeacher


def test_a_local_model_is_freed_before_the_next_one_loads(tmp_path, tiny_folder):
    services = Services(tmp_path / "responses.sqlite", tmp_path / "spend.sqlite", {}, "run")
    first = weakref.ref(services.local(ModelSettings(model=str(tiny_folder)))._loaded[0])
    gc.collect(1)  # Ages it, as a long evaluation would.
    services.local(ModelSettings(model=str(tiny_folder), batch_size=2))
    assert first() is None


def test_personas_share_one_model_which_makes_way_when_an_endpoint_is_asked(tmp_path, tiny_folder):
    endpoints = {"server": EndpointSettings(url="http://127.0.0.1:9/v1")}
    services = Services(tmp_path / "responses.sqlite", tmp_path / "spend.sqlite", endpoints, "run")
    opened_early = services.sampler(ModelSettings(model="large", endpoint="server"))
    local = services.local(ModelTeacher(model=str(tiny_folder), persona="a poet", cache_gb=0.01))
    request = Request("p", (Message("user", "Hello"),), sample=0, seed=0, temperature=1.0, max_tokens=3)
    drawn = list(local.sample(Backlog([request]).pull))
    weights = weakref.ref(local._loaded[0])
    assert services.local(ModelTeacher(model=str(tiny_folder), persona="a judge", samples=2, cache_gb=0.01)) is local
    assert weights() is not None

    list(opened_early.sample(Backlog([]).pull))
    assert weights() is None
    assert list(local.sample(Backlog([request]).pull)) == drawn

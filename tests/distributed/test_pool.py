"""Real workers, in one embedded Ray that is told that it has two GPUs."""

import os
import subprocess
import time
from contextlib import nullcontext
from itertools import count, islice

import psutil
import pytest
import torch

from stepsmith.distributed import cluster, pool
from stepsmith.distributed.cluster import ClusterSettings
from stepsmith.distributed.pool import Work, layout
from stepsmith.distributed.work import distributing
from stepsmith.environment import setting
from stepsmith.models.inference.local import copies
from stepsmith.models.inference.local.model import LocalModel
from stepsmith.models.inference.sampling import Backlog, Message, Request
from stepsmith.models.inference.serving import Services
from stepsmith.models.settings import ModelSettings

MODEL = """
def load(folder, dtype):
    import os, pathlib, transformers

    with open(WITNESSES, "a") as file:
        print(os.environ.get("CUDA_VISIBLE_DEVICES"), pathlib.Path.home(), file=file)
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
"""


@pytest.fixture(scope="module")
def embedded():
    before = set(psutil.Process().children(recursive=True))
    with setting(RAY_OVERRIDE_RESOURCES='{"CPU": 2, "GPU": 2}'), distributing(ClusterSettings(restarts=1)) as shared:
        shared.survey(lambda: None)
        rays = set(psutil.Process().children(recursive=True)) - before
        bystander = subprocess.Popen(["sleep", "infinity"])
        yield shared
    with bystander:
        spared = bystander.poll() is None
        bystander.kill()
    assert spared
    assert all(process.status() == "zombie" for process in psutil.wait_procs(rays, timeout=2)[1])


@pytest.fixture
def distributor(embedded):
    yield embedded
    embedded.release()


def results(distributor, function, jobs, **options):
    work = Work("Trial", lambda fetch: function, **options)
    return (result for _, result in distributor.map(work, jobs, lambda job: "driver"))


@pytest.mark.slow
def test_math_verify_keeps_its_time_limit_in_a_worker(distributor):
    def grade(answer):
        import faulthandler

        from stepsmith.answers import equality

        faulthandler.dump_traceback_later(60, exit=True)  # Without the limit it would never end.
        equality._SECONDS = 1
        return equality.same(answer, "7")

    assert list(results(distributor, grade, [r"\gcd(9^{9^9},6)"])) == [False]


@pytest.mark.slow
def test_a_dead_workers_jobs_are_done_again_in_order_and_the_worker_is_replaced(distributor, tmp_path):
    def fragile(n):
        if n == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").write_text(str(os.getpid()))
            os._exit(1)
        time.sleep(0.02 * (n % 3))
        return n, os.getpid()

    processes = set()
    for expected, (n, process) in enumerate(islice(results(distributor, fragile, count(), ordered=True), 3000)):
        assert n == expected
        processes.add(process)
        if n > 3 and len(living := processes - {int((tmp_path / "died").read_text())}) == 2:
            break
    assert len(living) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("failing", "said"),
    [(lambda n: os._exit(1), "cluster.restarts allows no more"), (lambda n: 1 / 0, "on 127.0.0.1, ZeroDivisionError")],
    ids=["kills every worker", "raises"],
)
def test_a_job_that_no_worker_can_do_is_left_to_the_driver(distributor, capsys, failing, said):
    assert list(results(distributor, failing, [1])) == ["driver"]
    assert said in capsys.readouterr().err


@pytest.mark.slow
def test_a_busy_cluster_does_the_jobs_with_the_workers_that_it_has_room_for(distributor, monkeypatch):
    import ray

    monkeypatch.setattr(pool, "_PATIENCE_SECONDS", 0.2)
    neighbour = ray.util.placement_group([{"CPU": 1}])
    assert neighbour.wait(60)
    try:
        processes = list(results(distributor, lambda _: os.getpid(), range(9)))
    finally:
        ray.util.remove_placement_group(neighbour)
    assert len(processes) == 9
    assert len(set(processes) - {"driver"}) == 1


@pytest.mark.slow
def test_without_a_cluster_each_of_several_gpus_samples_with_a_copy(distributor, tiny_folder, tmp_path, monkeypatch):
    witnesses = tmp_path / "witnesses"
    (tmp_path / "model.py").write_text(MODEL.replace("WITNESSES", repr(str(witnesses))))
    settings = ModelSettings(model=str(tiny_folder), code=tmp_path / "model.py", precision="fp32", cache_gb=0.01)
    requests = [Request(f"p{n}", (Message("user", f"Count to {n}."),), 0, n, 0.8, 3) for n in range(32)]
    monkeypatch.setattr(copies, "_gpus", lambda: 2)
    services = Services(tmp_path / "responses.sqlite", tmp_path / "spend.sqlite", {}, "run", distributor)

    drawn = dict(services.sampler(settings).sample(Backlog(requests).pull))
    assert sorted(witnesses.read_text().splitlines()) == [f"{gpu} {tmp_path.home()}" for gpu in "01"]
    assert drawn == dict(LocalModel(settings).sample(Backlog(requests).pull))


@pytest.mark.slow
def test_the_workers_hardware_settles_an_automatic_precision(embedded, tiny_folder, monkeypatch):
    settings = ModelSettings(model=str(tiny_folder))
    theirs = LocalModel(settings)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: theirs.precision == "fp32")
    assert LocalModel(settings).identity != theirs.identity

    monkeypatch.setattr(cluster, "session", lambda *_: nullcontext())
    with distributing(ClusterSettings(address="the embedded one")) as distributor:
        model = copies.open_local(settings, distributor)
    assert (model.identity, model._carried.settings.precision) == (theirs.identity, theirs.precision)


@pytest.mark.parametrize(
    ("nodes", "holds_model", "workers", "cpus", "gpus"),
    [
        ([{"CPU": 4}, {"CPU": 8, "GPU": 2}], False, 12, 1, 0),
        ([{}, {"CPU": 96, "GPU": 8}, {"CPU": 8, "GPU": 1}], True, 9, 1, 1),
        ([{"CPU": 16}, {"CPU": 16}, {}], True, 2, 16, 0),
        ([{"CPU": 2}, {"CPU": 64}, {"CPU": 48}], True, 2, 48, 0),
        ([{}], True, 0, 1, 0),
    ],
)
def test_a_model_has_a_copy_for_each_gpu_or_else_for_each_node(nodes, holds_model, workers, cpus, gpus):
    assert layout(nodes, holds_model) == (workers, {"CPU": cpus, "GPU": gpus})

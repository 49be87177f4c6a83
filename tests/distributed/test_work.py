"""The driver's side of distributed work, with workers in this process that finish the newest job first."""

import pickle
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pytest

from stepsmith.cleaning import clean
from stepsmith.cleaning.settings import CleaningSettings
from stepsmith.distributed.cluster import ClusterSettings
from stepsmith.distributed.pool import Fault, Work
from stepsmith.distributed.work import Distributor, distributing
from stepsmith.errors import UserError
from stepsmith.models.carrying import carry
from stepsmith.models.inference.local.copies import ClusterModel, SamplingCopy, open_local
from stepsmith.models.inference.local.model import LocalModel
from stepsmith.models.inference.sampling import Backlog, Message, Request
from stepsmith.models.settings import ModelSettings
from stepsmith.records import Trace
from stepsmith.tables import to_table
from stepsmith.tasks.catalog import get_task
from stepsmith.tasks.collect import collect
from stepsmith.tasks.generation import generate
from stepsmith.tasks.settings import TaskSettings
from tests.pipeline.conftest import edit_params, folder, tiny_params  # noqa: F401

CLUSTER = ClusterSettings(address="head:6379")
REQUESTS = [Request(f"p{n // 2}", (Message("user", f"Count to {n // 2}."),), n % 2, n, 0.8, 2 + n) for n in range(8)]


def in_place(bundle):
    return bundle.folder / bundle.main


class Backwards:
    room = 3

    def __init__(self, work, lasts):
        self._function, self._lasts, self._jobs, self.done = work.prepare(in_place), lasts, [], Counter()

    def send(self, job_id, job):
        self._jobs.append((job_id, pickle.dumps(job)))

    def receive(self, awaited):
        if self.done["node"] == self._lasts:
            raise Fault("the node is gone")
        self.done["node"] += 1
        job_id, job = next(pair for pair in iter(self._jobs.pop, None) if pair[0] in awaited)
        return job_id, self._function(pickle.loads(job))

    def close(self):
        pass


@pytest.fixture(params=[None, 0, 2], ids=["lasting", "never starting", "failing midway"])
def distributor(request, monkeypatch):
    monkeypatch.setattr(Distributor, "_start", lambda self, work: Backwards(work, request.param))
    with distributing(CLUSTER) as distributor:
        yield distributor


def test_every_job_is_done_once_and_in_order_if_asked_and_few_are_pulled_ahead(distributor):
    jobs = count()
    doubling = Work("Doubling", lambda fetch: lambda n: 2 * n, ordered=True)
    assert list(islice(distributor.map(doubling, jobs, lambda n: 2 * n), 10)) == [(n, 2 * n) for n in range(10)]
    assert next(jobs) <= 10 + Backwards.room


def test_distributed_generation_gives_the_same_problems(distributor, monkeypatch):
    monkeypatch.setattr("stepsmith.tasks.drawing._DRAWS", 64)
    settings = TaskSettings(train=300, validation=3, offset={"train": 5})
    assert collect("probe-arith", settings, 1, distributor) == collect("probe-arith", settings, 1)


def test_distributed_cleaning_finds_duplicates_and_fills_caps_as_one_process_does(distributor, monkeypatch):
    monkeypatch.setattr(clean, "_BATCH_TRACES", 7)
    problems = list(generate(get_task("probe-arith"), 12, level=3))
    # A problem's traces lie far apart, as different teachers' do.
    traces = [Trace(p.id, teacher, "solver", 0, None, p.solution) for teacher in "ab" for p in problems]
    traces += [Trace(p.id, "c", "solver", 0, None, "#### Final Answer : none") for p in problems[:3]]
    given = to_table(Trace, traces), problems, problems[5:6], CleaningSettings(max_per_task=8)
    shared = {"row_tokens": lambda _, texts: list(map(len, texts)), "max_tokens": 9999, "graders": {}}
    kept, rejected = clean.clean_traces(
        *given,
        **shared,
        share_out=lambda batches, judge: distributor.map(Work("Cleaning", lambda _: judge), batches, judge),
    )
    assert (kept, rejected) == clean.clean_traces(*given, **shared)
    assert {"duplicate", "contaminated", "task_cap"} < set(rejected["reason"].to_pylist())


@pytest.fixture(scope="module")
def settings(tiny_folder):
    return ModelSettings(model=str(tiny_folder), precision="fp32", batch_size=16, cache_gb=0.01)


@pytest.fixture(scope="module")
def drawn(settings):
    return dict(LocalModel(settings).sample(Backlog(REQUESTS).pull))


def test_copies_answer_follow_ups_with_the_laptops_samples_under_its_identity(distributor, settings, drawn):
    model, backlog, found = ClusterModel(settings, distributor), Backlog(REQUESTS[::2]), []
    for request, completion in model.sample(backlog.pull):
        found.append((request, completion))
        if request.sample == 0:
            backlog.add([REQUESTS[request.seed + 1]])
    assert (len(found), dict(found)) == (len(REQUESTS), drawn)
    assert model.identity == LocalModel(settings).identity


def test_a_copy_serves_many_threads_and_tells_each_of_a_failure(settings, drawn):
    copy = SamplingCopy(carry(settings), in_place)
    with ThreadPoolExecutor(4) as threads:
        groups = threads.map(copy, [REQUESTS[start : start + 2] for start in range(0, 8, 2)])
        assert [completion for group in groups for completion in group] == [drawn[r] for r in REQUESTS]
        broken = SamplingCopy(carry(settings.model_copy(update={"template": "{% if"})), in_place)
        for future in [threads.submit(broken, [request]) for request in REQUESTS]:
            assert isinstance(future.exception(120), UserError)


def test_without_a_cluster_or_with_small_inputs_no_stage_imports_ray(folder):  # noqa: F811
    edit_params(folder, cluster={"address": CLUSTER.address})
    program = """
import sys
from stepsmith.pipeline import clean, evaluate_references, evaluate_student, generate, resolve, teach
from stepsmith.models.inference.local import copies
from stepsmith.workspace import Workspace
for stage in (resolve, generate, teach, clean):
    stage.run(Workspace())
sys.exit("ray" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_plan_says_where_each_stage_runs(folder, cli):  # noqa: F811
    def on_the_cluster(**cluster):
        edit_params(folder, cluster=cluster)
        stages = cli("plan").stdout.partition("Stages\n")[2].splitlines()
        return [line.split()[0] for line in stages if "the cluster" in line]

    models = ["train", "evaluate_references", "evaluate_student"]
    assert on_the_cluster() == []
    assert on_the_cluster(address=CLUSTER.address) == models
    assert on_the_cluster(min_rows=29) == ["generate", *models]
    assert on_the_cluster(min_rows=24) == ["generate", "clean", *models]
    assert on_the_cluster(distribute=False) == ["train"]


@pytest.mark.parametrize(("gpus", "distribute", "copied"), [(1, True, False), (2, True, True), (2, False, False)])
def test_a_machine_has_copies_only_for_several_gpus(settings, monkeypatch, gpus, distribute, copied):
    monkeypatch.setattr("stepsmith.models.inference.local.copies._gpus", lambda: gpus)
    monkeypatch.delattr(Distributor, "_join")  # A model's identity is known without Ray.
    with distributing(ClusterSettings(distribute=distribute)) as distributor:
        model = open_local(settings.model_copy(update={"precision": "auto"}), distributor)
    assert isinstance(model, ClusterModel) == copied


@pytest.mark.parametrize(("native", "precision"), [([True, True], "bf16"), ([True, False], "fp32")])
def test_copies_use_bf16_only_if_every_node_has_it(settings, monkeypatch, native, precision):
    monkeypatch.setattr(Distributor, "survey", lambda self, question: native)
    with distributing(CLUSTER) as distributor:
        assert open_local(settings.model_copy(update={"precision": "auto"}), distributor).precision == precision
        assert open_local(settings, distributor).precision == "fp32"

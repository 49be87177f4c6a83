"""The hot paths away from the CPU: on a stand-in device always, and on a GPU where there is one."""

from contextlib import nullcontext
from functools import partial
from itertools import product
from random import Random

import pytest
import torch

from stepsmith.models import attention, hardware
from stepsmith.models.inference.local.decoding import Decoder
from stepsmith.models.inference.local.drawing import Job, advance
from stepsmith.models.inference.local.generating import PlainDecoder
from stepsmith.models.inference.local.likelihood import score_rows
from stepsmith.models.reading import prepare
from stepsmith.models.settings import ModelSettings
from stepsmith.models.sharing import agree
from stepsmith.training.adapted import fuse_adapters
from stepsmith.training.step import summed_loss
from tests import elsewhere as stand_in
from tests.tiny import ARCHITECTURES, forked_rows, tiny_model
from tests.training.plain import plain_loss, with_adapter

pytestmark = pytest.mark.filterwarnings("ignore:fan_in_fan_out")

CASES = [(stand_in.DEVICE, "mistral", torch.float32)]
CASES += [pytest.param((stand_in.DEVICE, name, torch.float32), marks=pytest.mark.slow) for name in ("gemma2", "lfm2")]
if torch.cuda.is_available():
    CASES += product([torch.device("cuda")], ARCHITECTURES, [torch.float32, torch.bfloat16])


@pytest.fixture(params=CASES, ids=lambda case: "-".join(map(str, case)))
def models(request):
    """A model on the CPU in fp32, the same on the device, and the relative error that rounding explains."""
    device, architecture, dtype = request.param
    # Large weights magnify bf16's rounding beyond any useful bound.
    size = {"initializer_range": 0.1} if dtype == torch.bfloat16 else {}
    plain, model = (with_adapter(tiny_model(architecture, **size)) for _ in range(2))
    for parameter in model.parameters():
        parameter.data = parameter.data.to(dtype)
    with stand_in.elsewhere() if device == stand_in.DEVICE else nullcontext():
        yield plain, model.to(device), 1e-3 if dtype == torch.float32 else 0.1


def error(found, expected):
    return float((found.cpu().float() - expected).norm() / expected.norm())


def gradients(model):
    return torch.cat([p.grad.flatten().cpu() for p in model.parameters() if p.requires_grad])


@pytest.mark.parametrize("kept_scores", [0, 10**6])
def test_gradients_are_the_cpus(models, kept_scores, monkeypatch):
    monkeypatch.setattr("stepsmith.models.tree.KEPT_SCORES", kept_scores)
    monkeypatch.setattr(attention, "_GPU_TILE", 200)
    (plain, model, tolerance), rows = models, forked_rows(Random(2), questions=2)
    plain_loss(plain, rows).backward()
    if model.dtype == torch.bfloat16:
        # Gemma 4 magnifies rounding, and it changes which experts are chosen, in transformers' own pass too.
        plain_loss(model, rows).backward()
        tolerance = max(tolerance, 1.5 * error(gradients(model), gradients(plain)))
        model.zero_grad()
    reader = prepare(model.get_base_model())
    fuse_adapters(model)
    for pack in reader.packs(rows, 2048):
        (summed_loss(model, pack, model.device, reader) / sum(len(labels) for _, labels in rows)).backward()
    assert error(gradients(model), gradients(plain)) < tolerance


def test_likelihoods_are_the_cpus(models):
    (plain, model, tolerance), rows = models, forked_rows(Random(1), questions=2)
    expected, found = (dict(score_rows(m, rows, prepare(m))) for m in (m.get_base_model() for m in (plain, model)))
    expected, found = (torch.tensor([p for at in sorted(s) for p in s[at].logprobs]) for s in (expected, found))
    errors = (found - expected).abs() / expected.std()
    # In bf16 a few tokens go to other experts.
    assert errors.quantile(0.75 if model.dtype == torch.bfloat16 else 1) < tolerance


def test_samples_are_drawn_from_the_cpus_logits(models, monkeypatch):
    plain, model, _ = models
    model, seen = model.get_base_model(), {}

    def watched(twins, logits):
        for jobs, row in zip(twins, logits.cpu(), strict=True):
            for job in jobs:
                seen.setdefault(job, []).append(row)
        advance(twins, logits)

    for module in ("decoding", "generating"):
        monkeypatch.setattr(f"stepsmith.models.inference.local.{module}.advance", watched)
    steps = 40 if model.device.type == "cuda" else 3
    rows = enumerate(forked_rows(Random(2)))
    jobs = [Job(tuple(prompt), Random(row), row % 2, steps + row % 3, 0.8) for row, (prompt, _) in rows]
    decoder = (Decoder if prepare(model).attention else PlainDecoder)(model, 4, 2**21)
    assert len(list(decoder.run(partial(next, iter(jobs), None)))) == len(jobs)
    for job in jobs:
        with torch.no_grad():
            expected = plain(torch.tensor([job.ids[:-1]])).logits[0, len(job.prompt) - 1 :]
        # Under LongRoPE, a short text's logits are not those of a long one's beginning.
        at = slice(-1, None) if model.config.model_type == "phi3" else slice(None)
        assert agree(torch.stack(seen[job])[at], expected[at], model.dtype)


def test_the_stand_in_refuses_an_operand_that_was_left_on_the_cpu():
    with stand_in.elsewhere(), pytest.raises(RuntimeError, match="on the device and on the CPU"):
        torch.ones(2, device=stand_in.DEVICE) + torch.ones(2)


def test_a_nucleus_is_drawn_as_on_the_cpu_and_waits_for_the_device_far_less_than_once_a_row():
    logits = torch.randn(256, 512, generator=torch.Generator().manual_seed(0))
    expected, found = ([Job((1,), Random(row), 1.0, 1, 0.9) for row in range(len(logits))] for _ in range(2))
    advance([[job] for job in expected], logits)
    with stand_in.elsewhere() as device:
        advance([[job] for job in found], logits.to(stand_in.DEVICE))
    assert [job.tokens for job in found] == [job.tokens for job in expected]
    assert 1 < device.waits < 8


def test_the_cache_is_sized_from_the_device_unless_a_size_is_given(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (63 * 2**30, 80 * 2**30))
    default, gpu = ModelSettings(model="any").cache_gb, torch.device("cuda")
    assert hardware.cache_bytes(default, gpu) == 42 * 2**30
    assert hardware.cache_bytes(default, torch.device("cpu")) == hardware.cache_bytes(2, gpu) == 2 * 2**30

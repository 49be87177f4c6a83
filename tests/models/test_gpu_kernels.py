"""The GPU's two attention kernels. Without a GPU, Triton's interpreter runs one, and torch stands in for the other."""

from itertools import pairwise
from random import Random

import pytest
import torch

from stepsmith.models.attention import Weighing
from stepsmith.models.flash import Branches, has_flash
from stepsmith.models.hardware import best_device
from stepsmith.models.packing import pack_rows, pad_rows
from stepsmith.models.pages import PagePool, Span, last_logits
from stepsmith.models.sharing import enable_sharing
from stepsmith.models.tree import TreeAttention
from tests.tiny import forked_rows, tiny_model

CPU, DEVICE = torch.device("cpu"), best_device()


def plain_flash(query, key, value, query_bounds, key_bounds, most_queries, most_keys, window_size_left, **options):
    results = []
    for asking, seen in zip(pairwise(query_bounds.tolist()), pairwise(key_bounds.tolist()), strict=True):
        q, k, v = (part[slice(*at)].transpose(0, 1) for part, at in [(query, asking), (key, seen), (value, seen)])
        assert q.shape[1] <= most_queries and k.shape[1] <= most_keys
        distance = torch.arange(k.shape[1])[-q.shape[1] :, None] - torch.arange(k.shape[1])
        visible = (distance >= 0) & ((distance <= window_size_left) | (window_size_left < 0))
        results.append(torch.nn.functional.scaled_dot_product_attention(q, k, v, visible, scale=1.0, enable_gqa=True))
    return (torch.cat(results, 1).transpose(0, 1),)


@pytest.mark.parametrize("window", [None, 2, 20])
@pytest.mark.parametrize("packer", [pack_rows, pad_rows])
def test_branches_attend_as_tiles_do(packer, window, monkeypatch):
    if DEVICE == CPU:
        monkeypatch.setattr(torch.ops.aten, "_flash_attention_forward", plain_flash)
    pack = next(packer([*forked_rows(Random(2)), ([7] * 150, [5, 6]), ([7] * 150, [5, 6, 8])], 10**6))
    torch.manual_seed(0)
    inputs = [torch.randn(heads, len(pack.tokens), 16).bfloat16().float().requires_grad_() for heads in (6, 2, 2)]
    expected = TreeAttention(pack, CPU)(0, *inputs, Weighing(window))
    sent = [part.to(DEVICE, torch.float32 if DEVICE == CPU else torch.bfloat16) for part in inputs]
    found = Branches.of(pack.positions, DEVICE).attend(*sent, window).cpu().float()
    outer = torch.randn_like(expected)
    for ours, plain in zip(*([r, *torch.autograd.grad(r, inputs, outer)] for r in (found, expected)), strict=True):
        assert (ours - plain).norm() < (1e-5 if DEVICE == CPU else 0.02) * plain.norm()


@pytest.mark.parametrize("fault", [None, "window", "absent"])
def test_flash_attention_is_used_only_if_a_trial_finds_it_right(fault, monkeypatch, capsys):
    def operator(*arguments, window_size_left, **options):
        if fault == "absent":
            raise RuntimeError("no kernel image")
        return plain_flash(*arguments, window_size_left=-1 if fault else window_size_left)

    monkeypatch.setattr(torch.ops.aten, "_flash_attention_forward", operator)
    with torch.inference_mode():
        assert has_flash.__wrapped__(CPU) == (fault is None)
    assert ("FlashAttention is not used" in capsys.readouterr().err) == bool(fault)


@torch.inference_mode()
def test_the_paging_kernel_is_used_only_if_a_trial_finds_it_right(monkeypatch, capsys):
    replaying = pytest.importorskip("stepsmith.models.inference.local.replaying")
    model = tiny_model("llama", num_hidden_layers=1).to(DEVICE)
    assert enable_sharing(model)
    assert replaying.tried(model, PagePool(model, 0))
    monkeypatch.setattr(replaying, "attend_in_place", lambda query, *others: query.transpose(0, 1))
    assert replaying.tried(model, PagePool(model, 0)) is None
    assert "does without its GPU kernel: its logits differ" in capsys.readouterr().err


def test_a_long_text_is_not_copied_for_each_of_many_short_branches():
    (pack,) = pack_rows([([7] * 500, [token, 5]) for token in range(50)], 10**6)
    assert Branches.of(pack.positions, CPU) is None


@pytest.mark.parametrize(
    ("architecture", "shape"),
    [
        ("llama", {"hidden_size": 60, "num_attention_heads": 3, "num_key_value_heads": 1}),
        ("gemma2", {}),
        ("gpt_oss", {}),
    ],
)
@torch.inference_mode()
def test_the_paging_kernel_gives_the_plain_logits_for_any_mixture_of_samples_and_prompts(architecture, shape):
    replaying = pytest.importorskip("stepsmith.models.inference.local.replaying")
    model = tiny_model(architecture, **shape).to(DEVICE)
    assert enable_sharing(model)
    plain, paged = PagePool(model, 2**20), PagePool(model, 2**20)
    replayer, ids = replaying.Replayer(model, paged), Random(0).choices(range(3, 120), k=80)
    logits = []
    for pool, read in [(plain, lambda *spans: last_logits(model, plain, *spans)), (paged, replayer)]:
        stem, other = pool.fork([], 0, 80), pool.fork([], 0, 2)
        last_logits(model, pool, [], [Span(stem, 0, ids[:60])])
        branch = pool.fork(stem, 50, 80)
        prompts = [Span(branch, 50, ids[61:]), Span(other, 0, ids[:1]), Span(stem, 60, ids[60:69])]
        logits.append(read([Span(pool.fork(stem, 60, 61), 60, [9])], prompts))
    torch.testing.assert_close(*logits, atol=1e-4, rtol=1e-4)


def test_passes_are_not_recorded_where_python_steers_them():
    replaying = pytest.importorskip("stepsmith.models.inference.local.replaying")
    whole, sharded = tiny_model("llama"), tiny_model("llama")
    sharded.lm_head.weight.data = torch.empty(0)
    assert [replaying.passes_repeat(model) for model in (whole, sharded, tiny_model("phi3"))] == [True, False, False]

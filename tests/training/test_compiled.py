from random import Random

import pytest
import torch

from stepsmith.models.packing import pack_rows
from stepsmith.models.reading import prepare
from stepsmith.models.sharing import enable_sharing, label_logits
from stepsmith.models.tree import TreeAttention
from stepsmith.training.compiled import FlexTreeAttention, block_mask, compile_norms
from stepsmith.training.step import summed_loss
from tests.tiny import forked_rows, tiny_model
from tests.training.plain import plain_loss, with_adapter

CPU = torch.device("cpu")


@pytest.mark.parametrize("window", [None, 20, 150])
@pytest.mark.parametrize("seed", range(4))
def test_the_block_mask_skips_blocks_but_no_ancestor(seed, window):
    rows = [*forked_rows(Random(seed), questions=6), ([7] * 500, [5, 6])]
    (pack,) = pack_rows(rows, 10**6)
    order, ends, positions = (torch.tensor(v) for v in (range(len(pack.tokens)), pack.subtree_ends, pack.positions))
    asking = order[:, None]
    expected = (order <= asking) & (asking < ends) & (positions[asking] - positions < (window or 10**6))

    mask = block_mask(pack, window, CPU)
    computed = mask.to_dense()[0, 0].bool()[asking // 128, order // 128]
    assert torch.equal(computed & mask.mask_mod(0, 0, asking, order), expected)
    assert computed.float().mean() < 0.45


@pytest.mark.filterwarnings("ignore:flex_attention called without")
@pytest.mark.parametrize("architecture", ["llama", "mistral", "gemma2", "gpt_oss"])
def test_flex_attention_gives_the_tiles_logits(architecture):
    model = tiny_model(architecture)
    assert enable_sharing(model)
    (pack,) = pack_rows(forked_rows(Random(2)), 2048)
    with torch.no_grad(), torch.compiler.set_stance("force_eager"):
        found, expected = (label_logits(model, pack, CPU, kind) for kind in (FlexTreeAttention, TreeAttention))
    assert (found - expected).norm() < 1e-5 * expected.norm()


@pytest.mark.slow
def test_compiled_norms_leave_the_gradients_as_they_are():
    rows = forked_rows(Random(2))
    plain, model = with_adapter(tiny_model("llama")), with_adapter(tiny_model("llama"))
    plain_loss(plain, rows).backward()
    reader = prepare(model.get_base_model())
    compile_norms(model)
    labels = sum(len(response) for _, response in rows)
    for pack in pack_rows(rows, 200):
        (summed_loss(model, pack, CPU, reader) / labels).backward()
    expected, found = (torch.cat([p.grad.flatten() for p in m.parameters() if p.requires_grad]) for m in (plain, model))
    assert (found - expected).norm() < 1e-4 * expected.norm()

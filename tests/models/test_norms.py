from copy import deepcopy

import pytest
import torch
from transformers.models.llama.modeling_llama import LlamaRMSNorm

from stepsmith.models.norms import fuse_norms
from tests.tiny import tiny_model


def error(found, expected):
    return float((found.double() - expected).norm() / expected.norm())


@pytest.mark.parametrize(("architecture", "fused"), [("qwen3", 9), ("gpt_oss", 5), ("gemma2", 0), ("qwen3_5", 0)])
def test_only_norms_that_the_fused_one_equals_are_fused(architecture, fused):
    model, ids = tiny_model(architecture), torch.arange(5, 30)[None]
    for name, parameter in model.named_parameters():
        if "norm" in name:
            torch.nn.init.normal_(parameter)
    expected = model(ids).logits.detach()
    fuse_norms(model)
    assert sum("forward" in vars(module) for module in model.modules()) == fused
    assert error(model(ids).logits.detach(), expected) < 1e-5


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("size", [1e-3, 1, 300])
def test_a_fused_norm_and_its_gradients_are_as_exact_as_transformers_own(dtype, size):
    torch.manual_seed(0)
    plain = LlamaRMSNorm(96, 1e-5).to(dtype)
    torch.nn.init.normal_(plain.weight, 1)
    fuse_norms(fused := deepcopy(plain))
    # Neither has a mean of zero, which a layer norm would hide, and the states are a transposed view.
    states = (size * (torch.randn(5, 7, 96) + 1)).to(dtype).transpose(0, 1)
    outer = (torch.randn(7, 5, 96) + 1).to(dtype)

    def results(norm, weight, x):
        y = norm(x.requires_grad_())
        return y.detach(), *torch.autograd.grad(y, (x, weight), outer.to(y.dtype))

    weight = plain.weight.double()
    exact = results(lambda x: torch.nn.functional.rms_norm(x, (96,), weight, 1e-5), weight, states.double())
    theirs, ours = (results(norm, norm.weight, states.clone()) for norm in (plain, fused))
    for own, peer, expected in zip(ours, theirs, exact, strict=True):
        assert error(own, expected) < 2 * error(peer, expected) + 1e-7
    with torch.no_grad():
        assert torch.equal(fused(given := states.clone()), ours[0])
    assert torch.equal(given, states)

from copy import deepcopy

import pytest
import torch

from stepsmith.models.products import lay_out_weights
from stepsmith.training.settings import LoraSettings
from stepsmith.training.student import add_adapter
from tests.tiny import RECURRENT, SHARING, tiny_model

IDS = torch.arange(5, 29).view(2, 12)


def published_in_bf16(architecture):
    model = tiny_model(architecture)
    for weight in model.parameters():
        weight.data = weight.data.bfloat16().float()
    return model


@torch.no_grad()
def assert_same_logits(found, expected):
    torch.testing.assert_close(found(IDS).logits, expected(IDS).logits, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("architecture", SHARING | RECURRENT)
def test_weights_that_are_kept_in_half_the_memory_give_the_same_logits(architecture):
    plain = published_in_bf16(architecture)
    lay_out_weights(model := deepcopy(plain), lasting=True)
    assert not hasattr(model.get_output_embeddings(), "weight")
    assert_same_logits(model, plain)


@pytest.mark.parametrize("odd", [1 + 2**-12, 2.0**17])
def test_a_weight_that_fp16_cannot_hold_stays_whole(odd):
    plain = published_in_bf16("llama")
    plain.lm_head.weight.data[7] = odd
    lay_out_weights(model := deepcopy(plain), lasting=True)
    with torch.no_grad():
        torch.testing.assert_close(model(IDS).logits[..., 7], plain(IDS).logits[..., 7], rtol=5e-5, atol=1e-5 * odd)


@pytest.mark.parametrize("targets", ["all-linear", ("q_proj", "v_proj", "up_proj", "lm_head")])
def test_an_adapter_that_is_written_to_afterwards_is_followed(targets):
    plain = add_adapter(published_in_bf16("llama"), LoraSettings(rank=4, targets=targets), None).eval()
    model = deepcopy(plain)
    weights = dict(model.named_parameters())
    lay_out_weights(model.get_base_model(), lasting=True)
    with torch.no_grad():
        for name, weight in plain.named_parameters():
            if weight.requires_grad:
                weights[name].copy_(weight.normal_(0, 0.1))
    assert_same_logits(model, plain)


@torch.no_grad()
def test_siblings_that_are_given_different_inputs_each_answer_their_own():
    plain = tiny_model("llama")
    lay_out_weights(model := deepcopy(plain))
    for name in ("q_proj", "k_proj", "k_proj", "v_proj"):
        states = torch.randn(3, plain.config.hidden_size)
        found, expected = (getattr(m.model.layers[0].self_attn, name)(states) for m in (model, plain))
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)

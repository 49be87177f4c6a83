from random import Random

import pytest
import torch

from stepsmith.models.packing import pack_rows
from stepsmith.models.sharing import enable_sharing
from stepsmith.training.step import fuse_adapters, summed_loss
from tests.tiny import SHARING, forked_rows, tiny_model
from tests.training.plain import plain_loss, with_adapter


def gradients(model):
    return torch.cat([p.grad.flatten() for p in model.parameters() if p.requires_grad])


@pytest.mark.filterwarnings("ignore:fan_in_fan_out")
@pytest.mark.parametrize("architecture", SHARING)
@pytest.mark.parametrize("pack_tokens", [0, 200, 2048])
def test_packed_loss_and_gradients_equal_those_of_plain_rows(architecture, pack_tokens):
    rows = forked_rows(Random(2))
    plain = with_adapter(tiny_model(architecture))
    expected = plain_loss(plain, rows)
    expected.backward()

    model = with_adapter(tiny_model(architecture))
    assert enable_sharing(model.get_base_model())
    fuse_adapters(model)
    labels = sum(len(response) for _, response in rows)
    loss = sum(summed_loss(model, pack, model.device, True) for pack in pack_rows(rows, pack_tokens)) / labels
    loss.backward()

    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    assert (gradients(model) - gradients(plain)).norm() < 1e-4 * gradients(plain).norm()

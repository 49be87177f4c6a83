import pytest
import torch
from transformers import MistralConfig, MistralForCausalLM

from stepsmith.training.memory import pack_size
from stepsmith.training.settings import TrainSettings


@pytest.mark.parametrize(
    ("free_gb", "trains_all", "other_is_full", "tokens"),
    [
        (125, False, False, 12_288),
        (64, False, False, 6144),
        (8, False, False, 2048),
        (125, True, False, 2048),
        (125, False, True, 2048),
    ],
)
def test_a_gpus_packs_are_as_large_as_every_worker_has_room_for(
    free_gb, trains_all, other_is_full, tokens, monkeypatch
):
    monkeypatch.setattr("stepsmith.training.memory.free_bytes", lambda device: free_gb * 2**30)
    with torch.device("meta"):
        model = MistralForCausalLM(MistralConfig()).bfloat16().requires_grad_(trains_all)

    def total(*values):
        return [value + other_is_full for value in values]

    assert pack_size(TrainSettings(), model, total) == tokens
    assert pack_size(TrainSettings(pack_tokens=100), model, total) == 100

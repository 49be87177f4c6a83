"""DeepSpeed's updates against plain torch's, in real processes that meet in a file."""

import json
import os
from random import Random

import pytest
import torch
import torch.distributed as dist
from peft import PeftModel, get_peft_model_state_dict
from safetensors.torch import load_file

from stepsmith.models.loading import load_model
from stepsmith.models.packing import label_logits, pack_rows
from stepsmith.models.settings import ModelSettings
from stepsmith.training.settings import TrainSettings
from tests.tiny import forked_rows, tiny_model
from tests.training.plain import LORA, plain_loss, with_adapter

# The last step leaves one of two workers with nothing to do.
STEPS = [forked_rows(Random(3)), forked_rows(Random(4)), forked_rows(Random(5))[:1]]
(PACK,) = pack_rows(STEPS[0][:1], 0)
RATE = 1e-2
CASES = {
    **{f"zero{zero}": {"zero": zero} for zero in range(4)},
    "zero2-offload": {"zero": 2, "offload": True},
    "zero0-recompute": {"activation_checkpointing": True},
    "zero3-recompute": {"zero": 3, "activation_checkpointing": True},
    "zero0-full": {"lora": None},
    "zero3-full": {"zero": 3, "lora": None},
}


def work(rank, workers, folder):
    os.environ |= {"RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": str(workers)}
    os.environ |= {"DS_ACCELERATOR": "cpu", "GLOO_SOCKET_IFNAME": "lo"}
    torch.set_num_threads(1)
    dist.init_process_group("gloo", (folder / "meeting").as_uri(), world_size=workers, rank=rank)
    from stepsmith.training import engine as module
    from stepsmith.training.engine import Engine

    held = []

    def load_and_count(*arguments):
        model = load_model(*arguments)
        held.append(sum(p.numel() + (p.ds_tensor.numel() if hasattr(p, "ds_id") else 0) for p in model.parameters()))
        return model

    module.load_model = load_and_count
    student = ModelSettings(model=str(folder / "base"), precision="fp32")
    for name, case in CASES.items():
        settings = TrainSettings(**{"lora": LORA, "pack_tokens": 200, **case})
        start = load_file(folder / "start/adapter_model.safetensors")
        engine = Engine(student, settings, torch.device("cpu"), 0, 200, start)
        assert engine.shared
        figures = [engine.step(STEPS[0], RATE)]
        engine.save_checkpoint(folder / f"{name}-checkpoint")
        engine = Engine(student, settings, torch.device("cpu"), 0, 200, start)
        engine.load_checkpoint(folder / f"{name}-checkpoint")
        engine.loss(STEPS[0])
        figures += [engine.step(rows, RATE) for rows in STEPS[1:]]
        figures.append((engine.loss(STEPS[0]),))
        engine.save_weights(folder / name)
        with torch.no_grad():
            logits = label_logits(engine.model, PACK, torch.device("cpu"), shared=True)
        (folder / f"{name}-held-{rank}.json").write_text(json.dumps(held[-1] * workers))
        if rank == 0:
            torch.save(logits, folder / f"{name}.pt")
            (folder / f"{name}.json").write_text(json.dumps(figures))


@pytest.fixture(scope="module", params=[1, pytest.param(2, marks=pytest.mark.slow)])
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("engine")
    tiny_model("mistral").save_pretrained(folder / "base")
    with_adapter(tiny_model("mistral")).save_pretrained(folder / "start")
    torch.multiprocessing.spawn(work, (request.param, folder), nprocs=request.param)
    return folder


@pytest.mark.parametrize("case", CASES)
def test_updates_across_a_checkpoint_equal_plain_torchs(trained, case):
    full = "lora" in CASES[case]
    model = tiny_model("mistral") if full else with_adapter(tiny_model("mistral"))
    state = model.state_dict if full else lambda: get_peft_model_state_dict(model)
    before = {name: weight.clone() for name, weight in state().items()}
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, RATE, weight_decay=0)
    expected = []
    for rows in STEPS:
        optimizer.zero_grad()
        loss = plain_loss(model, rows)
        loss.backward()
        expected += [loss.item(), torch.nn.utils.clip_grad_norm_(parameters, 1.0).item()]
        optimizer.step()
    expected.append(plain_loss(model, STEPS[0]).item())

    figures = json.loads((trained / f"{case}.json").read_text())
    assert [value for step in figures for value in step] == pytest.approx(expected, rel=1e-4)
    saved = load_file(trained / case / ("model.safetensors" if full else "adapter_model.safetensors"))
    error = torch.cat([(saved[name] - weight).flatten() for name, weight in state().items()])
    update = torch.cat([(before[name] - weight).flatten() for name, weight in state().items()])
    assert error.norm() < 1e-3 * update.norm()


@pytest.mark.parametrize("case", ["zero0", "zero3"])
def test_the_saved_adapter_and_its_merger_give_the_engines_logits(trained, case):
    live = torch.load(trained / f"{case}.pt")
    reloaded = PeftModel.from_pretrained(tiny_model("mistral"), trained / case)
    merged = load_model(ModelSettings(model=str(trained / case)), torch.float32)
    for model in (reloaded, merged):
        assert (label_logits(model, PACK, model.device, shared=False) - live).norm() < 1e-5 * live.norm()


def test_under_zero_3_a_worker_loads_only_its_share_of_the_weights(trained):
    whole = tiny_model("mistral").num_parameters()
    assert {json.loads(path.read_text()) for path in trained.glob("zero3-held-*.json")} == {whole}

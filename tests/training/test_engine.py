"""DeepSpeed's updates against plain torch's, in real processes that meet in a file."""

import json
import os
from random import Random

import pytest
import torch
import torch.distributed as dist
from peft import PeftModel, get_peft_model_state_dict
from safetensors.torch import load_file

from stepsmith.models import head, tree
from stepsmith.models.loading import load_model
from stepsmith.models.packing import pack_rows
from stepsmith.models.settings import ModelSettings
from stepsmith.models.sharing import label_logits
from stepsmith.training.settings import TrainSettings
from stepsmith.training.student import train_text_layers
from tests.tiny import ARCHITECTURES, forked_rows, tiny_model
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
    **{f"zero{zero}-bf16": {"zero": zero} for zero in (0, 2, 3)},
    "zero1-full-bf16": {"zero": 1, "lora": None},
    # These end in the name of their architecture.
    "zero2-full-gemma2": {"zero": 2, "lora": None},
    "zero3-full-gemma3": {"zero": 3, "lora": None},
    "zero3-full-gemma4": {"zero": 3, "lora": None},
    "zero3-full-gpt_oss": {"zero": 3, "lora": None},
    "zero3-recompute-lfm2": {"zero": 3, "activation_checkpointing": True},
    "zero3-full-lfm2": {"zero": 3, "lora": None},
    "zero3-qwen3_moe": {"zero": 3},
    "zero1-gemma3": {"zero": 1},
    "zero3-head-granite": {"zero": 3, "lora": LORA.model_copy(update={"targets": ("q_proj", "lm_head")})},
}


def base_of(case):
    architecture = case.rpartition("-")[2]
    if architecture == "bf16":
        # Large weights would magnify its rounding until any error passed.
        return tiny_model("mistral", initializer_range=0.1).bfloat16().float()
    return tiny_model(architecture if architecture in ARCHITECTURES else "mistral")


def start_of(case):
    lora = CASES[case].get("lora", LORA)
    return with_adapter(base_of(case), lora) if lora else train_text_layers(base_of(case))


def work(rank, workers, folder):
    os.environ |= {"RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": str(workers)}
    device = torch.device("cuda", rank) if torch.cuda.device_count() >= workers else torch.device("cpu")
    os.environ |= {"DS_ACCELERATOR": device.type, "GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    torch.set_num_threads(1)
    backend = "nccl" if device.type == "cuda" else "gloo"
    dist.init_process_group(backend, (folder / "meeting").as_uri(), world_size=workers, rank=rank)
    from stepsmith.training import engine as module
    from stepsmith.training.engine import Engine

    held = []

    def load_and_count(*arguments):
        model = load_model(*arguments)
        held.append(sum(p.numel() + (p.ds_tensor.numel() if hasattr(p, "ds_id") else 0) for p in model.parameters()))
        return model

    module.load_model = load_and_count
    head.CHUNK_LOGITS, tree.KEPT_SCORES = 50 * 120, 10_000
    for name, case in CASES.items():
        student = ModelSettings(model=str(folder / f"{name}-base"), precision="bf16" if "bf16" in name else "fp32")
        settings = TrainSettings(**{"lora": LORA, "pack_tokens": 200, **case})
        start = torch.load(folder / f"{name}-start.pt") if settings.lora else None
        engine = Engine(student, settings, device, 0, 200, start)
        assert engine.reader.attention
        assert engine.reader.head
        figures = [engine.step(STEPS[0], RATE)]
        engine.save_checkpoint(folder / f"{name}-checkpoint")
        engine = Engine(student, settings, device, 0, 200, start)
        engine.load_checkpoint(folder / f"{name}-checkpoint")
        engine.loss(STEPS[0])
        figures += [engine.step(rows, RATE) for rows in STEPS[1:]]
        figures.append((engine.loss(STEPS[0]),))
        engine.save_weights(folder / name)
        with torch.no_grad():
            logits = label_logits(engine.model, PACK, device, engine.reader.attention).cpu()
        (folder / f"{name}-held-{rank}.json").write_text(json.dumps(held[-1] * workers))
        if rank == 0:
            torch.save(logits, folder / f"{name}.pt")
            (folder / f"{name}.json").write_text(json.dumps(figures))


@pytest.fixture(scope="module", params=[1, pytest.param(2, marks=pytest.mark.slow)])
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("engine")
    for case in CASES:
        base_of(case).save_pretrained(folder / f"{case}-base")
        if CASES[case].get("lora", LORA):
            start = get_peft_model_state_dict(start_of(case), save_embedding_layers=False)
            torch.save(start, folder / f"{case}-start.pt")
    torch.multiprocessing.spawn(work, (request.param, folder), nprocs=request.param)
    return folder


# Three steps of the tiny Gemma 4 magnify rounding: plain torch differs by 1% between fp32 and fp64.
@pytest.mark.parametrize("case", [case for case in CASES if "gemma4" not in case])
def test_updates_across_a_checkpoint_equal_plain_torchs(trained, case):
    model = start_of(case)
    full = not isinstance(model, PeftModel)
    state = model.state_dict if full else lambda: get_peft_model_state_dict(model, save_embedding_layers=False)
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
    # In bf16, one step too many in Adam's count puts these at 0.03 and 0.21.
    tolerance, update_tolerance = (0.015, 0.14) if "bf16" in case else (1e-4, 1e-3)
    assert [value for step in figures for value in step] == pytest.approx(expected, rel=tolerance)
    if full:
        saved = load_model(ModelSettings(model=str(trained / case)), torch.float32).state_dict()
    else:
        saved = load_file(trained / case / "adapter_model.safetensors")
    error = torch.cat([(saved[name] - weight).flatten() for name, weight in state().items()])
    update = torch.cat([(before[name] - weight).flatten() for name, weight in state().items()])
    assert error.norm() < update_tolerance * update.norm()


@pytest.mark.parametrize("case", ["zero0", "zero3", "zero1-gemma3", "zero3-recompute-lfm2", "zero3-head-granite"])
def test_the_saved_adapter_and_its_merger_give_the_engines_logits(trained, case):
    live = torch.load(trained / f"{case}.pt")
    reloaded = PeftModel.from_pretrained(base_of(case), trained / case)
    merged = load_model(ModelSettings(model=str(trained / case)), torch.float32)
    for model in (reloaded, merged):
        assert (label_logits(model, PACK, model.device, None) - live).norm() < 1e-5 * live.norm()


def test_a_whole_model_is_saved_with_its_buffers_and_the_parts_that_were_not_trained(trained):
    saved = load_model(ModelSettings(model=str(trained / "zero3-full-gemma4")), torch.float32)
    live = torch.load(trained / "zero3-full-gemma4.pt")
    assert (label_logits(saved, PACK, saved.device, None) - live).norm() < 1e-4 * live.norm()
    torch.testing.assert_close(saved.model.vision_tower.state_dict(), base_of("gemma4").model.vision_tower.state_dict())


def test_under_zero_3_a_worker_loads_only_its_share_of_the_weights(trained):
    whole = tiny_model("mistral").num_parameters()
    assert {json.loads(path.read_text()) for path in trained.glob("zero3-held-*.json")} == {whole}

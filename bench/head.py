"""The memory that a long trace's logits and their gradient take, beside transformers' own loss.

The model has Qwen's vocabulary and one narrow layer, so that nearly all of the memory is the head's. Each side runs in
a process of its own, whose peak is counted from after a short row. The peer gets an eighth of the row, and its figure
is multiplied by eight: it grows in proportion, and would not fit on most machines.
"""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psutil
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, Qwen2Config

from stepsmith.models.hardware import reuse_freed_memory
from stepsmith.models.inference.local.likelihood import score_rows
from stepsmith.models.reading import prepare
from stepsmith.training.step import summed_loss

TOKENS, VOCABULARY, PEER_SHARE = 16_000, 152_000, 8
SHAPE = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 1, "num_key_value_heads": 1}


def peak_gb(case: str, tokens: int) -> float:
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(Qwen2Config(vocab_size=VOCABULARY, num_hidden_layers=1, **SHAPE)).eval()
    reader = None if case == "transformers" else prepare(model)
    if case in ("LoRA", "transformers"):
        model = get_peft_model(model, LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear"))

    def work(length: int) -> None:
        ids = torch.randint(VOCABULARY, (1, length))
        rows = [(ids[0, :1].tolist(), ids[0, 1:].tolist())]
        if reader is None:
            model(input_ids=ids, labels=ids, use_cache=False).loss.backward()
        elif case == "scoring":
            list(score_rows(model, rows, reader))
        else:
            summed_loss(model, next(reader.packs(rows, 0)), model.device, reader).backward()

    if reader:
        reuse_freed_memory()
    work(8)
    before = psutil.Process().memory_info().rss
    work(tokens)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024) - before) / 1e9


def run() -> dict[str, float]:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        ours = {case: pool.submit(peak_gb, case, TOKENS).result() for case in ("LoRA", "every weight", "scoring")}
        peer = PEER_SHARE * pool.submit(peak_gb, "transformers", TOKENS // PEER_SHARE).result()
    print(f"{TOKENS:,} tokens and a vocabulary of {VOCABULARY:,}, in fp32")
    for case, size in (ours | {"transformers with LoRA, extrapolated": peer}).items():
        print(f"  {case}: {size:.2f} GB")
    return {"memory": peer / ours["LoRA"]}

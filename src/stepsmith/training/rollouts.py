"""The student's samples, from a second copy of it that follows its weights."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from random import Random

import torch
from torch import Tensor

from stepsmith.models.hardware import cache_bytes, dtype_for, free_bytes
from stepsmith.models.inference.local.decoding import Decoder
from stepsmith.models.inference.local.drawing import Job
from stepsmith.models.inference.local.generating import PlainDecoder
from stepsmith.models.inference.local.likelihood import score_rows
from stepsmith.models.loading import load_model
from stepsmith.models.packing import Row
from stepsmith.models.products import lay_out_weights
from stepsmith.models.reading import prepare
from stepsmith.models.rendering import end_ids
from stepsmith.models.settings import ModelSettings
from stepsmith.models.tokenizer import load_renderer
from stepsmith.training.adapted import fuse_adapters
from stepsmith.training.rl.objectives import Rollout
from stepsmith.training.settings import LoraSettings
from stepsmith.training.student import add_adapter


class Policy:
    """The trained model may be sharded among workers, and each samples at its own pace, so this one is whole.

    The adapter is not merged: in bf16, a few steps' change is lost in rounding the base's weights.
    """

    def __init__(self, student: ModelSettings, lora: LoraSettings | None, device: torch.device, batch: int) -> None:
        dtype = dtype_for(student.precision, device)
        self._model = load_model(student, dtype).to(device)
        # PEFT puts its layers into the model that it is given, and names them as it does in the engine.
        named = add_adapter(self._model, lora, None).eval() if lora else self._model
        self._weights = dict(named.named_parameters())
        for weight in self._weights.values():
            weight.data = weight.data.to(dtype) if weight.requires_grad else weight.data
        self._reader = prepare(self._model)
        if lora and self._reader.attention:
            fuse_adapters(self._model)
            lay_out_weights(self._model, lasting=True)
            self._weights = {name: weight for name, weight in self._weights.items() if weight.requires_grad}
        self._renderer = load_renderer(student)
        self._ends = frozenset(end_ids(self._model.generation_config, self._renderer))
        # The rest of a GPU is for training.
        memory = cache_bytes("auto", device) if device.type == "cpu" else free_bytes(device) // 4
        self._decoder = (Decoder if self._reader.attention else PlainDecoder)(self._model, batch, memory)

    @torch.no_grad()
    def follow(self, weights: Iterable[tuple[str, Tensor]]) -> None:
        for name, weight in weights:
            self._weights[name].copy_(weight)

    def sample(self, wanted: Sequence[tuple[tuple[int, ...], int, int]], temperature: float) -> list[Rollout]:
        """A rollout for each prompt with its seed and its token limit. Nothing ends one but its own end token."""
        jobs = [Job(prompt, Random(seed), temperature, limit, end_ids=self._ends) for prompt, seed, limit in wanted]
        for _ in self._decoder.run(partial(next, iter(jobs), None)):
            pass
        return [Rollout(j.prompt, j.tokens, cut_off=j.finish_reason == "length", surprise=j.surprise) for j in jobs]

    def text(self, rollout: Rollout) -> str:
        return self._renderer.text(rollout.tokens if rollout.cut_off else rollout.tokens[:-1]).strip()

    def logprobs(self, rows: Sequence[Row], temperature: float) -> Iterator[list[float]]:
        found = dict(score_rows(self._model, rows, self._reader, temperature))
        return (found[row].logprobs for row in range(len(rows)))

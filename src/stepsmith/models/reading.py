"""How a model reads rows whose every token is known, in training and in scoring: as much at once as stays exact."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from stepsmith.models.architecture import UNLIMITED, is_recurrent, short_length
from stepsmith.models.hardware import choose_kernels
from stepsmith.models.head import Head, find_head
from stepsmith.models.packing import Pack, Row, pack_rows, pad_rows
from stepsmith.models.sharing import can_batch, enable_sharing, run_pack
from stepsmith.models.tree import PackAttention, TreeAttention


@dataclass(frozen=True)
class Reader:
    attention: PackAttention | None = TreeAttention
    """None where the model attends for itself."""
    prefixes: bool = True
    """Whether rows share their beginnings. Otherwise they are padded."""
    batches: bool = True
    short: int = UNLIMITED
    """Rows with more inputs than this lie apart from the rest."""
    head: Head | None = None
    """None where the model must make all of a pack's logits itself."""

    def packs(self, rows: Sequence[Row], limit: int) -> Iterator[Pack]:
        packer = pack_rows if self.prefixes else pad_rows
        for long in (False, True):
            alike = [i for i, row in enumerate(rows) if (sum(map(len, row)) - 1 > self.short) == long]
            for pack in packer([rows[i] for i in alike], limit if self.batches else 0):
                yield replace(pack, rows=[alike[row] for row in pack.rows])

    def at_head(self, model: Any, pack: Pack, device: torch.device, work: Callable[[Tensor], Tensor]) -> Tensor:
        """`work` of the head's input [labels, hidden] at the labelled positions. The model makes no logits."""
        assert self.head
        sources = torch.tensor(pack.sources, device=device)
        forward = partial(run_pack, model, pack, device, self.attention)
        return self.head.replace(forward, lambda states: work(states.index_select(0, sources)))


def prepare(model: Any) -> Reader:
    """Find by trial what `model`, in eval mode, can do, and switch it to shared attention if it can take that."""
    choose_kernels(model)
    head, shared = find_head(model), enable_sharing(model)
    return Reader(
        attention=TreeAttention if shared else None,
        prefixes=shared and not is_recurrent(model.config),
        batches=shared or can_batch(model),
        short=short_length(model.config),
        head=head,
    )

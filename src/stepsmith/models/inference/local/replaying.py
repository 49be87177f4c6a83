"""The sampler's passes on a GPU, recorded once for each size and then replayed.

A pass is a thousand short kernels, which Python launches more slowly than the GPU runs them. So passes are padded to a
few sizes, take all that varies from one buffer, and become CUDA graphs.
"""

import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stepsmith.models.architecture import UNLIMITED, short_length
from stepsmith.models.attention import Weighing
from stepsmith.models.inference.local.kernel import attend_in_place
from stepsmith.models.pages import PAGE, PagePool, Span, last_logits
from stepsmith.models.sharing import agree

_LEAST_SIZE = 32
_FIELDS = 6


def _padded(count: int) -> int:
    """Four sizes to each doubling."""
    step = max(_LEAST_SIZE, 2 ** count.bit_length() // 8)
    return -(-count // step) * step


def passes_repeat(model: Any) -> bool:
    """Not if ZeRO-3 gathers the weights anew for each, or if LongRoPE is told from outside that a text is long."""
    return all(weight.numel() for weight in model.parameters()) and short_length(model.config) == UNLIMITED


def _unless_it_waits(forward: Callable[[], Tensor]) -> Tensor | None:
    """None if the pass reads a value back, as dynamic RoPE and some mixtures do. No graph can hold that."""
    with warnings.catch_warnings(action="ignore"):
        mode = torch.cuda.get_sync_debug_mode()
        torch.cuda.set_sync_debug_mode("error")
        try:
            return forward()
        except RuntimeError:  # Any other error recurs when the pass is run again.
            return None
        finally:
            torch.cuda.set_sync_debug_mode(mode)


class Replayer:
    """As `pages.last_logits`. Its logits last until the next pass.

    Weights may change between passes, in place. Hooks, and switches such as an adapter's, act only while recording.
    """

    def __init__(self, model: Any, pool: PagePool) -> None:
        self._model, self._pool = model, pool
        if not pool.free:
            pool.grow(1)
        self._padding = Span(pool.fork([], 0, 1), 0, [0])
        self._inputs = torch.empty(2**16, dtype=torch.int32, device=pool.device)
        self._records = pool.device.type == "cuda" and passes_repeat(model)
        self._tried: set[tuple[int, int]] = set()
        self._graphs: dict[tuple[int, int], tuple[torch.cuda.CUDAGraph, Tensor]] = {}
        self._weights: list[int] = []
        self._pool_size = pool.size

    def follow_weights(self) -> None:
        """Record afresh if the weights now lie elsewhere."""
        if self._weights != (weights := [parameter.data_ptr() for parameter in self._model.parameters()]):
            self._weights, self._graphs = weights, {}

    def __call__(self, samples: Sequence[Span], prompts: Sequence[Span]) -> Tensor:
        spans = [*samples, *prompts]
        shape = self._send(spans)
        self._pool.settle()
        if self._pool_size != self._pool.size:
            self._pool_size, self._graphs = self._pool.size, {}
        return self._run(shape)[: len(spans)]

    def _send(self, spans: list[Span]) -> tuple[int, int]:
        """Fill the buffer: the tokens' fields, the tokens whose logits are wanted, then each span's pages."""
        ends = list(accumulate(len(span.tokens) for span in spans))
        tokens, rows = _padded(ends[-1]), _padded(len(spans))
        spans = spans + [self._padding] * (tokens - ends[-1])
        lengths = np.array([len(span.tokens) for span in spans])
        remaining = lengths.cumsum().repeat(lengths) - np.arange(tokens)
        positions = (lengths + [span.start for span in spans]).repeat(lengths) - remaining
        tables = np.array([0, *accumulate(len(span.pages) for span in spans[:-1])]).repeat(lengths)
        pages = np.fromiter(chain.from_iterable(span.pages for span in spans), int)
        ids = [token for span in spans for token in span.tokens]
        fields = (ids, positions, remaining, tables, pages[tables + positions // PAGE], positions % PAGE)
        wanted = np.resize(ends, rows) - 1
        inputs = torch.from_numpy(np.concatenate([*fields, wanted, pages], dtype=np.int32))
        if len(inputs) > len(self._inputs):
            self._inputs, self._graphs = self._inputs.new_empty(2 * len(inputs)), {}
        self._inputs[: len(inputs)].copy_(inputs)
        return tokens, rows

    def _forward(self, tokens: int, rows: int) -> Tensor:
        fields, wanted, pages = self._inputs.tensor_split([_FIELDS * tokens, _FIELDS * tokens + rows])
        layout = fields.view(_FIELDS, tokens)[1:4].unbind()
        ids, positions, _, _, page, place = fields.view(_FIELDS, tokens).long()

        def attention(layer: int, query: Tensor, key: Tensor, value: Tensor, weighing: Weighing) -> Tensor:
            return attend_in_place(query, *self._pool.write(layer, page, place, key, value), weighing, layout, pages)

        options = {"logits_to_keep": wanted, "use_cache": False, "shared_attention": attention}
        return self._model(input_ids=ids[None], position_ids=positions[None], **options).logits[0]

    def _run(self, shape: tuple[int, int]) -> Tensor:
        """A size's first pass is not recorded, since it loads its kernels. Its second is recorded."""
        forward = partial(self._forward, *shape)
        if self._records and shape not in self._tried:
            self._tried.add(shape)
            if (logits := _unless_it_waits(forward)) is not None:
                return logits
            self._records = False
        if not self._records:
            return forward()
        if shape not in self._graphs:
            # All graphs work in the same memory, since they run one at a time.
            memory = next((graph.pool() for graph, _ in self._graphs.values()), None)
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), memory, capture_error_mode="thread_local"):
                self._graphs[shape] = graph, forward()
        graph, logits = self._graphs[shape]
        graph.replay()
        return logits


def tried(model: Any, pool: PagePool) -> Replayer | None:
    """A replayer, if a first, a recorded and a replayed pass all give the logits of the way that any device has."""
    replayer = Replayer(model, pool)
    if len(pool.free) < 2:
        pool.grow(2)
    own, plain = pool.fork([], 0, 1), pool.fork([], 0, 1)
    try:
        for start in (0, 5, 10):
            ids = range(5 + start, 10 + start)
            expected = last_logits(model, pool, [], [Span(plain, start, ids)])
            if not agree(replayer([], [Span(own, start, ids)]), expected, model.dtype):
                raise RuntimeError("its logits differ")
        return replayer
    except Exception as error:  # Triton's compiler raises errors of its own.
        print(f"The sampler does without its GPU kernel: {str(error).partition('\n')[0]}", file=sys.stderr)
        return None
    finally:
        pool.release(own + plain)

"""Device, precision and kernels, chosen to suit the machine."""

import ctypes
import platform
from typing import Any

import torch
from torch import Tensor, nn

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def best_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def dtype_for(precision: str, device: torch.device) -> torch.dtype:
    """`auto` is bf16 only where it is native: emulated, it is slower than fp32."""
    if precision == "auto":
        cuda = device.type == "cuda"
        native = torch.cuda.is_bf16_supported(False) if cuda else torch.cpu._is_avx512_bf16_supported()
        precision = "bf16" if native else "fp32"
    return torch.bfloat16 if precision == "bf16" else torch.float32


def reuse_freed_memory() -> None:
    """Have glibc keep what is freed. Otherwise each large tensor is mapped afresh, and faulted in page by page."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


class _LaidOutLinear(nn.Module):
    """A frozen linear layer whose weight is already in oneDNN's layout."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 64)
        self._bias = None if linear.bias is None else linear.bias.detach()

    def forward(self, states: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise.default(states, self._weight, self._bias, "none", [], "")


def lay_out_weights(model: Any) -> None:
    """Prepare a model on a CPU for inference alone.

    torch otherwise converts every weight on every call, which at a sampler's batch sizes takes as long as the
    product. The output layer is included; layers whose parent may read their weight directly are not.
    """
    native = model.dtype == torch.float32 or dtype_for("auto", model.device) == model.dtype
    if model.device.type != "cpu" or not torch.backends.mkldnn.is_available() or not native:
        return
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is nn.Linear and (name.endswith("_proj") or name == "lm_head"):
                setattr(parent, name, _LaidOutLinear(child))

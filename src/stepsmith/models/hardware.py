"""Device, precision and kernels, chosen to suit the machine."""

import ctypes
import os
import platform
import shutil
from typing import Any, Literal

import psutil
import torch
from torch.utils._triton import has_triton

from stepsmith.models.flash import has_flash
from stepsmith.models.norms import fuse_norms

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


def free_bytes(device: torch.device) -> int:
    if device.type != "cuda":
        return psutil.virtual_memory().available
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info(device)[0]


def cache_bytes(gigabytes: float | Literal["auto"], device: torch.device) -> int:
    """Memory for a sampler's keys and values, once its model is on `device`."""
    if gigabytes != "auto":
        return int(gigabytes * 2**30)
    return 2**31 if device.type == "cpu" else free_bytes(device) * 2 // 3


def runs_triton(device: torch.device) -> bool:
    """Triton builds its launcher with a C compiler."""
    compilers = (os.environ.get("CC", "gcc"), "clang")
    return device.type == "cuda" and has_triton() and any(map(shutil.which, compilers))


def choose_kernels(model: Any) -> None:
    fuse_norms(model)
    if model.device.type != "cpu":
        # cuDNN's attention plans again for each new shape, and nearly every pass has one.
        torch.backends.cuda.enable_cudnn_sdp(False)
    if model.device.type == "cuda" and model.dtype == torch.bfloat16:
        has_flash(model.device)


def reuse_freed_memory() -> None:
    """Have glibc keep what is freed. Otherwise each large tensor is mapped afresh, and faulted in page by page."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)

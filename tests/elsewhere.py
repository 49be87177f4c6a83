"""A stand-in for a GPU. The CPU works on its tensors, which claim another device and refuse to mix with the CPU's."""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

DEVICE = torch.device("meta")
_ATEN = torch.ops.aten
# As on a GPU, these may take operands from the CPU.
_CARRYING = {_ATEN.copy_, _ATEN._to_copy, _ATEN.index, _ATEN.index_put_, _ATEN.index_put}
_WAITING = {_ATEN._local_scalar_dense, _ATEN.nonzero, _ATEN.masked_select, _ATEN.is_nonzero}


class Far(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        layout = (held.shape, held.stride(), held.storage_offset())
        with torch.inference_mode(held.is_inference()):
            far = torch.Tensor._make_wrapper_subclass(cls, *layout, dtype=held.dtype, device=DEVICE)
        far.held = held
        return far

    @classmethod
    def __torch_dispatch__(cls, *arguments):
        raise RuntimeError("the stand-in device is used outside `elsewhere`")

    def __repr__(self):
        return f"Far({self.held})"

    def tolist(self):
        return self.cpu().tolist()


def _is_far(device):
    return device is not None and torch.device(device) == DEVICE


class _Sending(TorchFunctionMode):
    """Tensors made from Python's values never reach the dispatcher with them."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        options = options or {}
        if function in (torch.tensor, torch.as_tensor) and _is_far(options.get("device")):
            return function(*arguments, **options | {"device": "cpu"}).to(DEVICE)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
            target, index, *value = arguments
            parts = index if isinstance(index, tuple) else (index,)
            index = tuple(torch.tensor(part) if isinstance(part, list | range) else part for part in parts)
            value = [part if torch.is_tensor(part) else torch.tensor(part, dtype=target.dtype) for part in value]
            arguments = (target, index, *value)
        return function(*arguments, **options)


class _Working(TorchDispatchMode):
    waits = 0
    """How often the CPU has needed a value from the device."""

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        options, name = options or {}, function.overloadpacket
        tensors = [leaf for leaf in tree_leaves((arguments, options)) if torch.is_tensor(leaf)]
        far = any(isinstance(tensor, Far) for tensor in tensors)
        if not (far or _is_far(options.get("device"))):
            return function(*arguments, **options)
        mixed = far and any(tensor.dim() and not isinstance(tensor, Far) for tensor in tensors)
        if mixed and not (name in _CARRYING and (name is _ATEN.copy_ or isinstance(arguments[0], Far))):
            raise RuntimeError(f"{function} has operands on the device and on the CPU")
        if function.has_kernel_for_dispatch_key(torch.DispatchKey.CompositeImplicitAutograd):
            with self:
                return function.decompose(*arguments, **options)
        leaves = options.get("device") is not None and not _is_far(options["device"])
        masked = name is _ATEN.index and any(tensor.dtype == torch.bool for tensor in tensors[1:])
        self.waits += leaves or masked or name in _WAITING

        def near(value):
            return value.held if isinstance(value, Far) else "cpu" if isinstance(value, torch.device) else value

        result = function(*tree_map(near, arguments), **tree_map(near, options))
        if leaves:
            return result
        return return_and_correct_aliasing(function, arguments, options, tree_map_only(torch.Tensor, Far, result))


@contextmanager
def elsewhere():
    """Within this, `DEVICE` holds values. It gives an object that counts `waits`."""
    with _Sending(), _Working() as working:
        yield working

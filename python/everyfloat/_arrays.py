"""What the native reader of operands asks about other libraries' arrays. Nothing here imports PyTorch or JAX."""

import functools
import os
import sys
import types
from typing import Any, Protocol, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ._native import Format, formats


class _TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


Array: TypeAlias = NDArray[Any]
FormatLike: TypeAlias = str | Format | np.dtype[Any] | type | _TorchDType
"""A format's name, a `Format`, or a dtype of NumPy, ml_dtypes, PyTorch or JAX."""

_DLPACK_HOSTS = (1, 3, 11)
"""DLPack's types of device whose memory is the CPU's: plain, and pinned for CUDA or for ROCm."""


def float_dtypes() -> list[tuple[np.dtype[Any], str, bool]]:
    """Each dtype of floats, with the name of its values' format and whether they are complex."""
    real = {}
    long = np.finfo(np.longdouble)
    for format in formats():
        for name in format.aliases:
            if scalar := vars(ml_dtypes).get(name) or vars(np).get(name):
                real[scalar] = format.name
        if (format.precision, format.exponent_bits) == (long.nmant + 1, long.nexp) and long.dtype.itemsize in (8, 16):
            real[np.longdouble] = format.name
    parts = {
        ml_dtypes.bcomplex32: ml_dtypes.bfloat16,
        ml_dtypes.complex32: np.float16,
        np.complex64: np.float32,
        np.complex128: np.float64,
        np.clongdouble: np.longdouble,
    }
    return [(np.dtype(scalar), format, False) for scalar, format in real.items()] + [
        (np.dtype(scalar), real[part], True) for scalar, part in parts.items() if part in real
    ]


def _is(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_tensor(value: object) -> bool:
    """Whether this is a tensor of PyTorch."""
    return _is(value, "torch", "Tensor")


def new_seed(x: object) -> int:
    """A seed for rounding `x`. A tensor's comes from PyTorch's generator, so that `torch.manual_seed` repeats a run."""
    if is_tensor(x):
        return int(sys.modules["torch"].randint(2**63 - 1, (), device="cpu"))
    return int.from_bytes(os.urandom(8))


def random_words(random: Any, bits: int, shape: list[int]) -> Array:
    """A caller's random numbers as words, one for each element."""
    numbers = np.asarray(random)
    if numbers.dtype.kind not in "iu":
        raise TypeError(f"random holds integers, not {numbers.dtype}")
    if 8 * numbers.itemsize != bits and numbers.size and not 0 <= int(numbers.min()) <= int(numbers.max()) < 2**bits:
        raise ValueError(f"random has a number that does not fit in {bits} bits")
    return np.broadcast_to(numbers.astype(np.uint32, copy=False), shape)


def _has_gradient(tensor: Any) -> bool:
    torch = sys.modules["torch"]
    backward = tensor.requires_grad and torch.is_grad_enabled()
    return bool(backward or torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None)


def detached(x: Any) -> Any:
    """`x` without its gradient, if it is a tensor."""
    return x.detach() if is_tensor(x) else x


@functools.cache
def _straight_through() -> Any:
    """A function of PyTorch's autograd. It is made on first use, since the package does not import PyTorch."""

    def forward(state: Any, x: Any, result: list[Any]) -> Any:
        state.dtype = result[0].dtype
        return result[0]

    methods: dict[str, Any] = {
        "forward": forward,
        "backward": lambda _, gradient: (gradient, None),
        "jvp": lambda state, tangent, _: tangent.to(state.dtype, copy=True),
    }
    members = {name: staticmethod(method) for name, method in methods.items()}
    return type("StraightThrough", (sys.modules["torch"].autograd.Function,), members)


def straight_through(result: Any, x: Any) -> Any:
    """`result`, which has the rounded values of `x`, with the gradient of `x` if that is a tensor with one."""
    if not is_tensor(x) or not _has_gradient(x):
        return result
    if result.shape != x.shape or not (result.is_floating_point() or result.is_complex()):
        raise ValueError("PyTorch lacks this dtype, so the gradient would be lost: use round_to, or .detach()")
    # In a list, the result is no input to autograd, which would forbid changing it in place.
    return _straight_through().apply(x, [result])


def to_dtype(dtype: Any) -> np.dtype[Any]:
    """The NumPy dtype that matches one of any library."""
    if _is(dtype, "torch", "dtype"):
        name = str(dtype).removeprefix("torch.")
        if name.endswith("_x2"):
            raise TypeError(f"{dtype} holds two values in a byte: convert it with pack and unpack")
        dtype = vars(ml_dtypes).get(name) or vars(np).get(name) or dtype
    elif not isinstance(dtype, np.dtype | type):
        hint = ": pass its .format" if isinstance(getattr(dtype, "format", None), Format) else ""
        raise TypeError(f"a format is a name, a Format or a dtype, not {type(dtype).__name__}{hint}")
    found: np.dtype[Any] = np.dtype(dtype)
    return found


def torch_dtype(dtype: np.dtype[Any]) -> Any:
    """PyTorch's dtype that matches one of NumPy's, if it has one."""
    torch = sys.modules["torch"]
    found = vars(torch).get(dtype.name)
    return found if isinstance(found, torch.dtype) else None


def torch_names() -> types.SimpleNamespace:
    """What the native module keeps of PyTorch, to read a plain tensor without calling `view`."""
    torch = sys.modules["torch"]
    classes = [torch.Tensor, torch.nn.Parameter]
    watchers = [torch._C._len_torch_dispatch_stack, jit_watcher()]
    forward_ad, empty_like = torch.autograd.forward_ad, torch.empty_like
    return types.SimpleNamespace(classes=classes, forward_ad=forward_ad, empty_like=empty_like, watchers=watchers)


def jit_watcher() -> Any:
    """A function that says whether `torch.jit.trace` is running, in the versions of PyTorch that have that."""
    return getattr(sys.modules["torch"]._C, "_is_tracing", bool)


def _is_recording() -> bool:
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    return bool(jit_watcher()() or (proxies and proxies.get_proxy_mode()))


def view(x: Any, name: str) -> tuple[Any, bool]:
    """The memory of `x` as a NumPy array, a plain tensor or a DLPack capsule, and whether `x` has a gradient."""
    if is_tensor(x):
        torch = sys.modules["torch"]
        if _is_recording():
            raise TypeError("a traced graph would keep this one result: only round_to and fake_quantize can be traced")
        if x.device.type != "cpu":
            raise TypeError(f"the tensor is on {x.device}, and everyfloat runs on the CPU: move it with .cpu()")
        if x.layout != torch.strided or x.is_nested or x.is_quantized:
            raise TypeError("the tensor is sparse, nested or quantized: make it a plain, dense one")
        return x.detach().resolve_conj().resolve_neg(), _has_gradient(x)
    if _is(x, "numpy.ma", "MaskedArray"):
        raise TypeError("the array's mask would be lost: pass its .data or .filled()")
    if _is(x, "jax", "Array"):
        if _is(x, "jax.core", "Tracer"):
            raise TypeError(f"{name} is being traced by JAX: only round_to and fake_quantize can be traced")
        if others := [device for device in x.devices() if device.platform != "cpu"]:
            raise TypeError(
                f"the array is on {others[0]}, and everyfloat runs on the CPU: fetch it with jax.device_get"
            )
    elif hasattr(x, "__dlpack__") and not isinstance(x, np.ndarray):
        if x.__dlpack_device__()[0] not in _DLPACK_HOSTS:
            raise TypeError(f"{name} is on another device, and everyfloat runs on the CPU: copy it there")
        try:
            return x.__dlpack__(max_version=(1, 0)), False
        except TypeError:
            # This is how an exporter from before DLPack 1.0 answers.
            return x.__dlpack__(), False
    array = np.asarray(x)
    if array.dtype == object and not isinstance(x, np.ndarray):
        raise TypeError(f"{name} is a Float, a number, a list or an array, not {type(x).__name__}")
    return array, False


def prepare_output(out: Any) -> None:
    """Checks that `out` may be written, and tells PyTorch that it will be."""
    if isinstance(out, np.ndarray):
        return
    if not is_tensor(out):
        raise TypeError(f"out must be a NumPy array or a PyTorch tensor, not {type(out).__name__}")
    if _has_gradient(out):
        raise ValueError("out requires a gradient: write it under torch.no_grad()")
    if out.is_conj() or out.is_neg():
        raise ValueError("out is a conjugated or negated view")
    sys.modules["torch"].autograd.graph.increment_version(out)

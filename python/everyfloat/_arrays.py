"""Other libraries' arrays, dtypes and scalars as NumPy's, and back. Nothing here imports PyTorch or JAX."""

import functools
import numbers
import os
import sys
from typing import Any, Protocol, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ._native import Float, Format, cast, code_dtype, format_of, formats


class _TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


Array: TypeAlias = NDArray[Any]
FormatLike: TypeAlias = str | Format | np.dtype[Any] | type | _TorchDType
"""A format's name, a `Format`, or a dtype of NumPy, ml_dtypes, PyTorch or JAX."""

BAND = 1 << 24
"""The values in one native call, where a loop in Python lets Ctrl-C through between them."""

_UNSIGNED = {1: "uint8", 2: "uint16", 4: "uint32", 8: "uint64"}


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


def rounded_from(array: Array, x: Any) -> Any:
    """As `like`, for the rounded values of `x`. A tensor's gradient passes straight through them."""
    result = like(array, x)
    if result is array or not _has_gradient(x):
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


def _view_tensor(tensor: Any) -> Array:
    torch = sys.modules["torch"]
    if tensor.device.type != "cpu":
        raise TypeError(f"the tensor is on {tensor.device}, and everyfloat runs on the CPU: move it with .cpu()")
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        raise TypeError("the tensor is sparse, nested or quantized: make it a plain, dense one")
    dtype, tensor = to_dtype(tensor.dtype), tensor.detach().resolve_conj().resolve_neg()
    if dtype.itemsize in _UNSIGNED:
        tensor = tensor.view(getattr(torch, _UNSIGNED[dtype.itemsize]))
    array: Array = tensor.numpy().view(dtype)
    return array


def to_numpy(x: Any, codes: np.dtype[Any] | None = None) -> Array:
    """`x` as a NumPy array, without a copy if it is an array. Python's integers are `codes`, or else values."""
    if is_tensor(x):
        if _has_gradient(x):
            raise ValueError(
                "the tensor's gradient would be lost: pass its .detach(), or train through fake_quantize or round_to"
            )
        return _view_tensor(x)
    if _is(x, "numpy.ma", "MaskedArray"):
        raise TypeError("the array's mask would be lost: pass its .data or .filled()")
    if _is(x, "jax", "Array") and (others := [device for device in x.devices() if device.platform != "cpu"]):
        raise TypeError(f"the array is on {others[0]}, and everyfloat runs on the CPU: fetch it with jax.device_get")
    array = np.asarray(x)
    if (
        not isinstance(x, list | tuple | range | int)
        or array.dtype.kind not in "iuf"
        or array.size == 0
        and codes is None
    ):
        return array
    if codes is not None and (array.dtype.kind != "f" or array.size == 0):
        if array.size and not 0 <= int(array.min()) <= int(array.max()) < 256**codes.itemsize:
            raise ValueError(f"a code does not fit in {codes}")
        return array.astype(codes)
    values = array if array.dtype.kind == "f" else array.astype(np.float64)
    large = np.isfinite(values) & (abs(values) >= 2.0**53) if values.dtype == np.float64 else np.False_
    if large.any() and (np.asarray(x, object)[large] != values[large].astype(object)).any():
        raise ValueError("float64 lacks one of these integers, so it would be rounded twice: use Context.from_signed")
    return values


def to_output(out: Any) -> Array:
    """The memory of `out`, which is about to be written."""
    if isinstance(out, np.ndarray):
        return to_numpy(out)
    if not is_tensor(out):
        raise TypeError(f"out must be a NumPy array or a PyTorch tensor, not {type(out).__name__}")
    torch = sys.modules["torch"]
    if _has_gradient(out):
        raise ValueError("out requires a gradient: write it under torch.no_grad()")
    if out.is_conj() or out.is_neg():
        raise ValueError("out is a conjugated or negated view")
    array = _view_tensor(out)
    torch.autograd.graph.increment_version(out)
    return array


def like(array: Array, model: object) -> Any:
    """The memory of `array` as a tensor, if `model` is one. Where PyTorch lacks the dtype, the tensor holds codes."""
    if not is_tensor(model):
        return array
    torch = sys.modules["torch"]
    if array.dtype == np.complex128:
        return torch.from_numpy(array)
    if array.itemsize not in _UNSIGNED:
        raise TypeError("PyTorch has no dtype as wide as this format: pass a NumPy array")
    codes = torch.from_numpy(array.view(_UNSIGNED[array.itemsize]))
    return codes.view(getattr(torch, array.dtype.name, codes.dtype))


def like_any(array: Array, operands: tuple[object, ...]) -> Any:
    """As `like`, if any of the operands or of their parts is a tensor."""
    parts = (part for operand in operands for part in (operand if isinstance(operand, tuple) else (operand,)))
    return like(array, next(filter(is_tensor, parts), None))


def contiguous(array: Array) -> Array:
    """The same values in C order and the host's byte order."""
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def to_scalar(value: Any) -> Float | int:
    """The exact value of an array library's scalar."""
    if isinstance(value, numbers.Integral):
        return int(value)
    if not hasattr(value, "dtype") or (array := contiguous(to_numpy(value))).ndim:
        hint = ": read it with Context.parse" if isinstance(value, str) else ""
        raise TypeError(
            f"an operand is a Float, a float, an int or an array's scalar, not {type(value).__name__}{hint}"
        )
    format, is_complex = format_of(array, None)
    if is_complex:
        raise TypeError("this operation takes a real operand, not a complex one")
    return Float.from_bits(format, int.from_bytes(array.tobytes(), "little") % (1 << format.bits))


def to_parts(value: Any) -> tuple[Any, Any]:
    """The real and imaginary parts of a complex operand."""
    if isinstance(value, tuple) and len(value) == 2:
        return value
    if not hasattr(value, "imag"):
        raise TypeError(f"a complex operand is a complex number or a tuple of its parts, not {type(value).__name__}")
    return value.real, value.imag


def _has_axis(value: object) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def real_array(value: Any, source: Format | None) -> Array | None:
    """An operand as an array, unless it is a single value. With `source`, an array's integer is a code."""
    if not _has_axis(value) and (source is None or not hasattr(value, "dtype")):
        return None
    return to_numpy(value, None if source is None else code_dtype(source))


def integer_array(value: Any, signed: bool) -> Array | None:
    """An operand as an array of signed or of unsigned integers, unless it is a single value."""
    if not _has_axis(value):
        return None
    array = np.asarray(value) if isinstance(value, list | tuple | range) else to_numpy(value)
    wanted = np.dtype(np.int64 if signed else np.uint64)
    if array.dtype.kind == wanted.kind:
        return array
    if array.size and array.dtype.kind not in "iub":
        raise TypeError(f"this operand is an array of integers of up to 64 bits, not of {array.dtype}")
    if array.size and int(array.min()) < 0:
        raise ValueError("an unsigned integer cannot be negative")
    if array.size and int(array.max()) > np.iinfo(wanted).max:
        raise ValueError(f"an integer is out of range: it must fit in {wanted}")
    return array.astype(wanted)


def complex_array(value: Any, source: Format | None) -> Array | None:
    """An operand as an array of a complex dtype, unless it is a single value."""
    is_pair = isinstance(value, tuple) and len(value) == 2
    if not any(map(_has_axis, value if is_pair else [value])):
        return None
    parts = [
        to_numpy(float(part) if isinstance(part, Float) and part.format.bits <= 64 else part)
        for part in (value if is_pair else [value, 0.0])
    ]
    if not is_pair and parts[0].dtype in [dtype for dtype, _, is_complex in float_dtypes() if is_complex]:
        return parts[0]
    wide = np.empty(
        np.broadcast(*parts).shape, np.result_type(np.complex128, *(it for it in parts if it.dtype.char == "g"))
    )
    for part, out in zip(parts, (wide.real, wide.imag), strict=True):
        own = None if part.dtype.kind == "f" else source
        cast(np.broadcast_to(part, wide.shape), out.dtype, source=own, out=out)
        if part.dtype.itemsize >= 8 and (
            part.dtype.kind == "V" or part.dtype.kind == "i" and (out.astype(object) != part).any()
        ):
            raise TypeError("no complex dtype holds these parts exactly")
    return wide

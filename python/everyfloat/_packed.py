"""Arrays as bytes without gaps, and back."""

import math
import operator
from collections.abc import Iterable, Iterator
from typing import Any, SupportsIndex

import numpy as np

from . import _native
from ._arrays import BAND, FormatLike, contiguous, is_tensor, like, to_numpy
from ._native import Format


def _runs(count: int, stride: int) -> Iterator[tuple[slice, slice]]:
    """The values of each run, and its packed bytes."""
    for start in range(0, count, BAND):
        yield slice(start, start + BAND), slice(start * stride // 8, (start + BAND) * stride // 8)


def pack(x: Any, *, source: FormatLike | None = None, layout: str = "packed") -> Any:
    """The codes of `x`, in C order, as a flat array of `uint8`. A complex element is its two parts.

    In the layout "packed" there are no gaps, and the least significant bit comes first, as in ONNX and safetensors.
    "bytes" gives each code whole bytes, as MLIR's dense constants do. `source` is as in `cast`.
    """
    array = to_numpy(x, None if source is None else _native.code_dtype(source))
    format, _ = _native.format_of(array, source)
    values = contiguous(array).reshape(-1).view(format.dtype)
    stride = _native.stride(format, layout)
    data = np.empty(-(-values.size * stride // 8), np.uint8)
    for run, place in _runs(values.size, stride):
        _native.repack(format, values[run].size, (values[run], "native"), (data[place], layout))
    return like(data, x)


def unpack(
    data: Any,
    source: FormatLike,
    *,
    shape: SupportsIndex | Iterable[SupportsIndex] | None = None,
    layout: str = "packed",
) -> Any:
    """The array whose codes, in the format `source`, are packed in `data`. This undoes `pack`.

    `data` is `bytes` or the like, or an array or tensor of one-byte elements. Bytes do not tell how many values they
    hold: without a `shape`, the result is flat and has as many as fit.
    """
    format = Format(source)
    if isinstance(data, list | tuple):
        raw = to_numpy(data, np.dtype(np.uint8))
    elif is_tensor(data):
        raw = to_numpy(data.view(like(np.empty(0, np.uint8), data).dtype) if data.itemsize == 1 else data)
    else:
        raw = to_numpy(data if hasattr(data, "dtype") else memoryview(data))
    if raw.itemsize != 1:
        raise TypeError(f"packed data is bytes, not {raw.dtype}")
    raw = contiguous(raw).reshape(-1)
    stride = _native.stride(format, layout)
    if shape is None:
        shape = 8 * raw.size // stride
    extents = [operator.index(extent) for extent in (shape if isinstance(shape, Iterable) else [shape])]
    if any(extent < 0 for extent in extents):
        raise ValueError(f"the shape {tuple(extents)} has a negative extent")
    count = math.prod(extents)
    if (needed := -(-count * stride // 8)) != raw.size:
        raise ValueError(f"{count} values of {format} take {needed} bytes, but the data has {raw.size}")
    values = np.empty(count, format.dtype)
    for run, place in _runs(count, stride):
        _native.repack(format, values[run].size, (raw[place], layout), (values[run], "native"))
    return like(values.reshape(extents), data)

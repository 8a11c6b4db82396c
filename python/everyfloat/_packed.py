"""Arrays as bytes without gaps, and back."""

import operator
import sys
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np

from . import _native
from ._arrays import FormatLike, is_tensor


def pack(x: Any, *, source: FormatLike | None = None, layout: str = "packed") -> Any:
    """The codes of `x`, in C order, as a flat array of `uint8`. A complex element is its two parts.

    In the layout "packed" there are no gaps, and the least significant bit comes first, as in ONNX and safetensors.
    "bytes" gives each code whole bytes, as MLIR's dense constants do. `source` is as in `cast`.
    """
    return _native.pack(x, source, layout)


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
    if isinstance(data, list | tuple):
        data = np.frombuffer(bytes(data), np.uint8)
    elif is_tensor(data) and data.itemsize == 1:
        data = data.view(sys.modules["torch"].uint8)
    elif not hasattr(data, "dtype") and not hasattr(data, "__dlpack__"):
        data = memoryview(data)
    if shape is None:
        return _native.unpack(data, source, None, layout)
    extents = [operator.index(extent) for extent in (shape if isinstance(shape, Iterable) else [shape])]
    if not all(0 <= extent < 2**63 for extent in extents):
        raise ValueError(f"the shape {tuple(extents)} has a negative extent, or one that is too large")
    return _native.unpack(data, source, extents, layout)

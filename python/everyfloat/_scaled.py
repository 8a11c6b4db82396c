"""Arrays whose narrow elements share scales: MX, NVFP4 and scaled fp8."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import BAND, Array, FormatLike, contiguous, like, to_numpy
from ._native import Format, Scheme, format_of


@dataclass(frozen=True, eq=False, kw_only=True)
class ScaledArray:
    """What `quantize` returns. A value is its element times its block's scale, over `tensor_divisor`."""

    scheme: str
    """The name of the scaled format, such as "mxfp4"."""
    elements: Any
    """An array with the shape of the values, and a byte for each. `pack` closes the gaps."""
    scales: Any
    """An array with a scale for each block."""
    tensor_divisor: float | None = None
    """The divisor of the whole tensor, if the scheme has one, as compressed-tensors stores it."""


class _Matrix:
    """An array seen as a matrix whose columns are its last axis. Tiles stay within its last two axes."""

    def __init__(self, scheme: Scheme, shape: tuple[int, ...]) -> None:
        if not shape:
            raise ValueError("a scaled array needs at least one axis")
        self.scheme = scheme
        self.shape = math.prod(shape[:-1]), shape[-1]
        stack = shape[:-2] if (scheme.height or 1) > 1 else ()
        self.layers, self.rows = math.prod(stack), math.prod(shape[len(stack) : -1])
        self.scale_rows, scale_columns = scheme.scale_shape(self.rows, shape[-1])
        self.scale_matrix = self.layers * self.scale_rows, scale_columns
        tiled = (*stack, self.scale_rows, scale_columns)
        self.scale_shape = {None: (1,), 1: (*shape[:-1], scale_columns)}.get(scheme.height, tiled)

    def bands(self) -> Iterator[tuple[slice, slice]]:
        """The rows of each band of whole blocks, and those of its scales."""
        height = self.scheme.height or 1
        step = max(BAND // max(self.shape[1], 1) // height, 1) * height
        for layer, start in itertools.product(range(self.layers), range(0, max(self.rows, 1), step)):
            end, first, first_scale = min(start + step, self.rows), layer * self.rows, layer * self.scale_rows
            scales = slice(first_scale + start // height, first_scale + (end + height - 1) // height)
            yield slice(first + start, first + end), scales if self.scheme.height else slice(None)


def quantize(x: Any, scheme: str, *, scale_rule: str | None = None, threads: int | None = None) -> ScaledArray:
    """Puts an array of f32, bf16 or f16 into a scaled format.

    Blocks run along the last axis, and the tiles of "fp8-block" over the last two.

    `scheme` is "mxfp8", "mxfp8-e5m2", "mxfp6-e2m3", "mxfp6-e3m2", "mxfp4", "nvfp4", "fp8-tensor", "fp8-channel" or
    "fp8-block". For MX, `scale_rule` is "floor" (the default), "ceil", "rceil" or "even". A block with an infinity or
    a NaN gets a NaN scale.
    """
    array = to_numpy(x)
    plain, is_complex = format_of(array.dtype, None)
    if is_complex:
        raise TypeError("a scaled format holds real values, not complex ones")
    native = Scheme(scheme, scale_rule, plain, threads)
    matrix = _Matrix(native, array.shape)
    values = array.reshape(matrix.shape)
    elements = np.empty(matrix.shape, native.element.dtype)
    scales = np.empty(matrix.scale_matrix, native.scale.dtype)
    amax, tensor_divisor = 0, None
    if native.has_tensor_scale or native.height is None:
        amax = max(native.amax(contiguous(values[rows])) for rows, _ in matrix.bands())
    for rows, scale_rows in matrix.bands():
        band = contiguous(values[rows])
        tensor_divisor = native.quantize(band.shape, amax, band, elements[rows], scales[scale_rows])
    return ScaledArray(
        scheme=native.name,
        elements=like(elements.reshape(array.shape), x),
        scales=like(scales.reshape(matrix.scale_shape), x),
        tensor_divisor=tensor_divisor,
    )


def _holding(x: Any, format: Format) -> Array:
    array = to_numpy(x)
    if format_of(array.dtype, format)[1]:
        raise TypeError("a scaled format holds real values, not complex ones")
    return array


def dequantize(x: ScaledArray, to: FormatLike, *, threads: int | None = None) -> Any:
    """The values of a scaled array, each rounded once into `to`, which is f32, bf16 or f16."""
    if not isinstance(x, ScaledArray):
        raise TypeError(f"dequantize takes a ScaledArray, not {type(x).__name__}")
    native = Scheme(x.scheme, None, to, threads)
    elements, scales = _holding(x.elements, native.element), _holding(x.scales, native.scale)
    shape, matrix = elements.shape, _Matrix(native, elements.shape)
    if scales.squeeze().shape != tuple(extent for extent in matrix.scale_shape if extent != 1):
        raise ValueError(f"{native.name} of shape {shape} has scales of shape {matrix.scale_shape}, not {scales.shape}")
    elements, scales = elements.reshape(matrix.shape), scales.reshape(matrix.scale_matrix)
    values = np.empty(matrix.shape, Format(to).dtype)
    for rows, scale_rows in matrix.bands():
        band = contiguous(elements[rows])
        native.dequantize(band.shape, x.tensor_divisor, band, contiguous(scales[scale_rows]), values[rows])
    return like(values.reshape(shape), x.elements)

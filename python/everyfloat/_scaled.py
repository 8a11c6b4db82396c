"""Arrays whose narrow elements share scales: MX, NVFP4 and scaled fp8."""

import math
import operator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ._arrays import BAND, Array, FormatLike, contiguous, like, to_numpy
from ._native import Format, Scheme, format_of

_BAND = BAND // 4
"""Some runs pass through buffers of doubles."""

_Axis: TypeAlias = int | tuple[int, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class ScaledArray:
    """What `quantize` returns. A value is its element times its block's scale, over `tensor_divisor`."""

    scheme: str
    """The name of the scaled format, such as "mxfp4"."""
    elements: Any
    """An array with the shape of the values, as `cast` gives it. `pack` closes the gaps."""
    scales: Any
    """An array with a scale for each block."""
    tensor_divisor: float | None = None
    """The divisor of the whole tensor, if the scheme has one, as compressed-tensors stores it."""
    axis: _Axis = -1
    """The axis along which the blocks run, or several that count as one."""
    block: tuple[int, int] | None = None
    """The rows and columns of a block, if not the scheme's."""
    element: Format | None = None
    """The format of the elements, if not the scheme's."""

    @property
    def T(self) -> "ScaledArray":
        """The transpose of a matrix, in the same memory."""
        if self.elements.ndim != 2:
            raise ValueError(f"only a matrix has a transpose, and this has {self.elements.ndim} axes")
        scales = self.scales.T if self.scales.ndim == 2 else self.scales
        axes = tuple(-1 if it == 0 else 0 for it in normalize_axis_tuple(self.axis, 2))
        return replace(self, elements=self.elements.T, scales=scales, axis=axes if len(axes) > 1 else axes[0])


def _matrix(array: Array) -> Array:
    """The array as a matrix whose columns are its last axis."""
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def _along(array: Array, axis: _Axis) -> Array:
    """The array with that axis last, or with those axes merged into its last."""
    if axis == -1:
        return array
    axes = normalize_axis_tuple(axis, array.ndim, "axis")
    if not axes:
        raise ValueError("axis must name at least one axis")
    moved = np.moveaxis(array, axes, range(-len(axes), 0))
    return moved.reshape(*moved.shape[: -len(axes)], math.prod(moved.shape[-len(axes) :]))


def _back(array: Array, axis: _Axis, shape: tuple[int, ...], are_scales: bool = False) -> Array:
    """Undoes `_along` of an array of `shape`. The scales of merged axes lie along the first of them."""
    axes = () if axis == -1 else normalize_axis_tuple(axis, len(shape))
    if not axes or array.ndim != len(shape) + 1 - len(axes):
        return array
    extents = [array.shape[-1]] + [1] * (len(axes) - 1) if are_scales else [shape[it] for it in axes]
    return np.moveaxis(array.reshape(*array.shape[:-1], *extents), range(-len(axes), 0), axes)


def quantize(
    x: Any,
    scheme: str,
    *,
    axis: _Axis | None = None,
    block: int | tuple[int, int] | None = None,
    element: FormatLike | None = None,
    scale_rule: str | None = None,
    round: str | None = None,
    seed: int | None = None,
    threads: int | None = None,
) -> ScaledArray:
    """Puts an array of floats into a scaled format. A block with an infinity or a NaN gets a NaN scale.

    `scheme` is "mxfp8", "mxfp8-e5m2", "mxfp6-e2m3", "mxfp6-e3m2", "mxfp4", "nvfp4", "fp8-tensor", "fp8-channel" or
    "fp8-block". The options change its parts:

    - `axis`: the axis along which blocks run, or a tuple of axes that count as one. The rows of a tile lie along the
      last of the others. The default is the last, unless there are three or more and it is shorter than 8, as in a
      convolution's weight: that needs `axis` or `block`.
    - `block`: the length of a block, or the rows and columns of a tile.
    - `element`: a signed format of up to 16 bits.
    - `scale_rule`: for MX, "floor" (the default), "ceil", "rceil" or "even". For MX and NVFP4, "search" takes
      the scale with the least squared error.
    - `round`, `seed`: how elements are rounded, "nearest-even" (the default) or "stochastic", as in `cast`.
    """
    given = to_numpy(x)
    plain, is_complex = format_of(given, None)
    if is_complex:
        raise TypeError("a scaled format holds real values, not complex ones")
    tile = block if block is None or isinstance(block, tuple) else (1, operator.index(block))
    native = Scheme(scheme, scale_rule, element, tile, plain, threads)
    if axis is None and block is None and given.ndim > 2 and 0 < given.shape[-1] < 8 and not native.has_one_scale:
        raise ValueError(
            f"the shape {given.shape} would get a scale for each row of {given.shape[-1]}: say where the blocks run, "
            f"such as axis={tuple(range(1, given.ndim))} for each output channel of a convolution, or axis=-1"
        )
    axis = -1 if axis is None else axis
    array, seed = _along(given, axis), native.seed(round, seed, x)
    scales = np.empty(native.scale_shape(array.shape), native.scale.dtype)
    elements = np.empty(array.shape, native.element.dtype)
    values, codes, scale_codes = _matrix(array), _matrix(elements), _matrix(scales)
    runs, divisor = native.row_runs(array.shape, _BAND), None
    amax = max(native.amax(contiguous(values[rows])) for rows, _ in runs) if native.needs_amax else 0
    for rows, scale_rows in runs:
        run = contiguous(values[rows])
        stochastic = None if seed is None else (seed, rows.start * run.shape[1])
        divisor = native.quantize(run.shape, amax, stochastic, run, codes[rows], scale_codes[scale_rows])
    return ScaledArray(
        scheme=native.name,
        elements=like(contiguous(_back(elements, axis, given.shape)), x),
        scales=like(scales if native.has_one_scale else contiguous(_back(scales, axis, given.shape, True)), x),
        tensor_divisor=divisor,
        axis=axis,
        block=tile,
        element=None if element is None else native.element,
    )


def _holding(x: Any, format: Format) -> Array:
    array = to_numpy(x)
    if format_of(array, format)[1]:
        raise TypeError("a scaled format holds real values, not complex ones")
    return array


def parts_of(x: ScaledArray, to: FormatLike, threads: int | None) -> tuple[Scheme, Array, Array]:
    """The scheme, the elements and the scales."""
    native = Scheme(x.scheme, None, x.element, x.block, to, threads)
    return native, _holding(x.elements, native.element), _holding(x.scales, native.scale)


def matrices_of(x: ScaledArray, to: FormatLike, threads: int | None) -> tuple[Scheme, tuple[int, ...], Array, Array]:
    """The scheme, the shape with the blocks' axis last, and the elements and the scales as matrices in that order."""
    native, elements, scales = parts_of(x, to, threads)
    rows = _along(elements, x.axis)
    flat = np.broadcast_to(0, native.scale_shape(rows.shape))
    wanted = _back(flat, x.axis, elements.shape, True).shape
    if scales.squeeze().shape != tuple(extent for extent in wanted if extent != 1):
        raise ValueError(f"{native.name} of shape {elements.shape} has scales of shape {wanted}, not {scales.shape}")
    scales = _along(scales.reshape(wanted), x.axis if flat.ndim == rows.ndim else -1)
    return native, rows.shape, _matrix(rows), _matrix(scales)


def dequantize(x: ScaledArray, to: FormatLike, *, threads: int | None = None) -> Any:
    """The values of a scaled array, each rounded once into `to`."""
    if not isinstance(x, ScaledArray):
        raise TypeError(f"dequantize takes a ScaledArray, not {type(x).__name__}")
    native, shape, elements, scales = matrices_of(x, to, threads)
    values = np.empty(elements.shape, Format(to).dtype)
    for rows, scale_rows in native.row_runs(shape, _BAND):
        run = contiguous(elements[rows])
        native.dequantize(run.shape, x.tensor_divisor, run, contiguous(scales[scale_rows]), values[rows])
    return like(contiguous(_back(values.reshape(shape), x.axis, np.shape(x.elements))), x.elements)

"""Arrays whose narrow elements share scales: MX, NVFP4 and scaled fp8."""

import operator
import os
import sys
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from numpy.lib.array_utils import normalize_axis_tuple

from . import _native
from ._arrays import FormatLike, is_tensor
from ._native import Format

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
    scale: Format | None = None
    """The format of the scales, if not the scheme's."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the values."""
        return tuple(self.elements.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that a file takes for the elements, packed, and all the scales."""
        return _native.scaled_bytes(self)

    @property
    def T(self) -> "ScaledArray":
        """The transpose of a matrix, in the same memory."""
        if self.elements.ndim != 2:
            raise ValueError(f"only a matrix has a transpose, and this has {self.elements.ndim} axes")
        scales = self.scales.T if self.scales.ndim == 2 else self.scales
        axes = tuple(-1 if it == 0 else 0 for it in normalize_axis_tuple(self.axis, 2))
        return replace(self, elements=self.elements.T, scales=scales, axis=axes if len(axes) > 1 else axes[0])

    def __getstate__(self) -> dict[str, Any]:
        """Arrays and plain values alone, so that `torch.load` need trust no other class."""
        trust_in_pytorch()
        return {name: fields_of(it) if isinstance(it, Format) else it for name, it in vars(self).items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: Format.define(**it) if isinstance(it, dict) else it for name, it in state.items()})


def fields_of(format: Format) -> dict[str, Any]:
    """The arguments with which `Format.define` gives this format."""
    define: Any = format.__reduce__()[0]
    return dict(define.keywords)


def trust_in_pytorch() -> None:
    """Lets `torch.load` make a `ScaledArray`, if PyTorch has been imported."""
    if serialization := sys.modules.get("torch.serialization"):
        serialization.add_safe_globals([ScaledArray])


def quantize(
    x: Any,
    scheme: str | os.PathLike[str],
    *,
    axis: _Axis | None = None,
    block: int | tuple[int, int] | None = None,
    element: FormatLike | None = None,
    scale: FormatLike | None = None,
    scale_rule: str | None = None,
    round: str | None = None,
    seed: int | None = None,
    amax: float | None = None,
    source: FormatLike | None = None,
    threads: int | None = None,
) -> ScaledArray:
    """Puts an array of floats into a scaled format. A block with an infinity or a NaN gets a NaN scale.

    `scheme` is "mxfp8", "mxfp8-e5m2", "mxfp6-e2m3", "mxfp6-e3m2", "mxfp4", "mxint8", "nvfp4", "fp8-tensor",
    "fp8-channel", "fp8-block", or the path of a scheme's file. The options change its parts:

    - `axis`: the axis along which blocks run, or a tuple of axes that count as one. The rows of a tile lie along the
      last of the others. The default is the last, unless there are three or more and it is shorter than 8, as in a
      convolution's weight: that needs `axis` or `block`.
    - `block`: the length of a block, or the rows and columns of a tile.
    - `element`: a signed format of up to 16 bits.
    - `scale`: the format of the scales. Any but "f8E8M0FNU" needs the rule "nearest" or "search".
    - `scale_rule`: for MX, "floor" (the default), "ceil", "rceil" or "even". For MX and NVFP4, "search" takes
      the scale with the least squared error.
    - `round`, `seed`: how elements are rounded, as in `cast`.
    - `amax`: the largest magnitude to scale the whole tensor for, in place of its own, in NVFP4 and "fp8-tensor".
    - `source`: the format of `x`, if its dtype does not say.
    """
    tile = block if block is None or isinstance(block, tuple) else (1, operator.index(block))
    asked = (os.fspath(scheme), scale_rule, (element, scale), tile)
    parts, elements, scales, divisor, is_int8 = _native.quantize(x, asked, axis, (round, seed), (source, amax), threads)
    return ScaledArray(
        scheme=parts[0],
        elements=elements.view(sys.modules["torch"].int8 if is_tensor(elements) else "int8") if is_int8 else elements,
        scales=scales,
        tensor_divisor=divisor,
        axis=-1 if axis is None else axis,
        block=tile or parts[3],
        element=parts[1] if element is None else Format(element),
        scale=parts[2],
    )


def dequantize(x: ScaledArray, to: FormatLike, *, threads: int | None = None) -> Any:
    """The values of a scaled array, each rounded once into `to`."""
    return _native.dequantize(x, to, threads)

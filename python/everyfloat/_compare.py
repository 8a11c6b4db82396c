"""How far one array's values lie from another's."""

import json
from typing import Any, NamedTuple

from . import _native
from ._arrays import Array, detached, to_numpy
from ._native import Format, format_of
from ._scaled import ScaledArray, dequantize, parts_of


class _Side(NamedTuple):
    values: tuple[Array, Format | None]
    name: str
    bits: int
    """What a file takes for it, in which narrow elements are packed."""
    is_complex: bool = False
    elements: tuple[Array, Format] | None = None


def _side(x: Any) -> _Side:
    if isinstance(x, ScaledArray):
        scheme, elements, scales = parts_of(x, "f32", None)
        bits = (
            elements.size * scheme.element.bits + scales.size * scheme.scale.bits + 32 * (x.tensor_divisor is not None)
        )
        values = to_numpy(dequantize(x, "f32")), Format("f32")
        return _Side(values, scheme.description, bits, elements=(elements, scheme.element))
    array = to_numpy(detached(x))
    if array.dtype.kind in "iub":
        name = "bool" if array.dtype.kind == "b" else f"{array.dtype.kind}{8 * array.itemsize}"
        return _Side((array, None), name, 8 * array.nbytes)
    format, is_complex = format_of(array, None)
    name = f"complex<{format}>" if is_complex else str(format)
    return _Side((array, format), name, array.size * format.bits * (1 + is_complex), is_complex)


def with_infinities(figures: dict[str, Any]) -> dict[str, Any]:
    """Figures from JSON, which spells an infinity as a word."""
    return figures | {key: float(figures[key]) for key in ("snr_db", "largest_error") if figures[key] is not None}


def compare(a: Any, b: Any) -> dict[str, Any]:
    """How the array `b` differs from the reference `a`, with the figures that `compare_files` gives for a tensor.

    Either may be a `ScaledArray`, which counts with its scales applied. Integers are values.
    """
    sides = first, second = _side(a), _side(b)
    shapes = [side.values[0].shape for side in sides]
    if shapes[0] != shapes[1]:
        raise ValueError(f"a has shape {shapes[0]}, but b has shape {shapes[1]}")
    if 0 in shapes[0]:
        raise ValueError(f"there is nothing to compare: the arrays have the shape {shapes[0]}")
    if first.is_complex != second.is_complex:
        raise TypeError("only one of the arrays is complex")
    figures = _native.compare(first.values, second.values, second.elements, [(side.bits + 7) // 8 for side in sides])
    storage = {key: {"format": side.name, "shape": list(shapes[0])} for key, side in zip("ab", sides, strict=True)}
    return storage | with_infinities(json.loads(figures))

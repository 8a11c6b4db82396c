"""The operands of a matrix product, from vectors, batches, scaled arrays and any strides to single matrices."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._arrays import Array, FormatLike, contiguous, to_numpy
from ._native import Float, Format, code_dtype, format_of
from ._scaled import ScaledArray, matrices_of

Source: TypeAlias = FormatLike | tuple[FormatLike | None, FormatLike | None] | None


@dataclass(frozen=True)
class _Operand:
    values: Array
    format: Format
    scaled: "_native._Operand | None" = None

    def matrix(self, values: Array) -> "_native._Operand":
        """One of its matrices, without a copy if that lies by rows or by columns."""
        by_columns = values.flags.f_contiguous and not values.flags.c_contiguous
        return self.scaled or (contiguous(values.T if by_columns else values), self.format, by_columns, None)


def _shift(format: Format) -> int:
    """The bits below a code in an array: a format such as tf32 lies at the top of the float32 that holds it."""
    return 32 - format.bits if format.dtype == np.float32 else 0


def single(array: Array, format: Format) -> Float:
    """The one value of an array in `format`."""
    return Float.from_bits(format, int.from_bytes(array.tobytes(), "little") >> _shift(format))


def _plain(x: Any, source: FormatLike | None, name: str) -> _Operand:
    values = to_numpy(x, None if source is None else code_dtype(source))
    format, is_complex = format_of(values, source, name)
    if is_complex:
        raise TypeError(f"{name} is complex, and a matrix product takes real values")
    return _Operand(values, format)


def _factor(x: Any, source: FormatLike | None, name: str) -> _Operand:
    if not isinstance(x, ScaledArray):
        return _plain(x, source, name)
    scheme, shape, elements, scales = matrices_of(x, "f32", None)
    if len(shape) != 2 or np.ndim(x.elements) != 2:
        raise ValueError(f"{name} is scaled, so it must have 2 axes, with blocks along one of them")
    is_transposed = x.T.axis == -1
    parts = (contiguous(elements), scheme.element, is_transposed, (scheme, contiguous(scales), x.tensor_divisor))
    return _Operand(elements.T if is_transposed else elements, scheme.element, parts)


def _addend(context: _native.Context, c: Any) -> _Operand:
    """Codes are those of the results' format. So is a value without a dtype, if that format has it."""
    if isinstance(c, ScaledArray):
        raise TypeError("c cannot be scaled: dequantize it")
    if isinstance(c, Float):
        code = (c.to_bits() << _shift(c.format)).to_bytes(c.format.dtype.itemsize, "little")
        return _Operand(np.frombuffer(code, c.format.dtype).reshape(()), c.format)
    addend = _plain(c, context.format if to_numpy(c).dtype.kind == "u" else None, "c")
    if hasattr(c, "dtype"):
        return addend
    values, flags = _native.Context(context.format)._apply("convert", (addend.values[None],), 64, None, None, 1)
    return addend if flags else _Operand(values.reshape(addend.values.shape), context.format)


def multiply(
    context: _native.Context, operands: tuple[Any, Any, Any], source: Source, threads: int | None, bounds: bool = False
) -> tuple[Array, int]:
    """`a @ b + c` and its flags, or its error bounds."""
    sources = source if isinstance(source, tuple) else (source, source)
    a, b = (_factor(x, it, name) for x, it, name in zip(operands[:2], sources, "ab", strict=True))
    mismatch = ValueError(f"cannot multiply the shapes {a.values.shape} and {b.values.shape}")
    if a.values.ndim == 0 or b.values.ndim == 0:
        raise mismatch
    # A vector is a matrix whose extra axis the result lacks.
    extra = (-2,) * (a.values.ndim == 1) + (-1,) * (b.values.ndim == 1)
    arrays = [a.values[None] if -2 in extra else a.values, b.values[:, None] if -1 in extra else b.values]
    try:
        batch = np.broadcast_shapes(*(it.shape[:-2] for it in arrays))
    except ValueError:
        raise mismatch from None
    if arrays[0].shape[-1] != arrays[1].shape[-2]:
        raise mismatch
    out = np.empty((*batch, arrays[0].shape[-2], arrays[1].shape[-1]), np.float64 if bounds else context.format.dtype)
    result, given = out.squeeze(extra), [a, b]
    arrays = [np.broadcast_to(it, batch + it.shape[-2:]) for it in arrays]
    if operands[2] is not None:
        given.append(c := _addend(context, operands[2]))
        try:
            arrays.append(np.expand_dims(np.broadcast_to(c.values, result.shape), extra))
        except ValueError:
            raise ValueError(f"c has the shape {c.values.shape}, but the product has {result.shape}") from None
    flags = 0
    for index in np.ndindex(batch):
        matrices = [operand.matrix(array[index]) for operand, array in zip(given, arrays, strict=True)]
        flags |= _native.matmul(context, matrices, out[index], bounds, threads)
    return result, flags

"""MLIR's builtin types and their sizes, in the habit of MLIR's own Python helpers. No context is needed.

>>> import everyfloat.types as T
>>> T.tensor(12, T.complex(T.f32())).size_in_bits
768
"""

import builtins
from collections.abc import Iterable, Sequence
from typing import SupportsIndex

from ._float_types import (
    BF16Type,
    F16Type,
    F32Type,
    F64Type,
    F80Type,
    F128Type,
    Float4E2M1FNType,
    Float6E2M3FNType,
    Float6E3M2FNType,
    Float8E3M4Type,
    Float8E4M3B11FNUZType,
    Float8E4M3FNType,
    Float8E4M3FNUZType,
    Float8E4M3Type,
    Float8E5M2FNUZType,
    Float8E5M2Type,
    Float8E5M3FNUType,
    Float8E8M0FNUType,
    FloatTF32Type,
    FloatType,
)
from ._types import (
    ComplexType,
    DataLayout,
    FunctionType,
    IndexType,
    IntegerType,
    MemRefType,
    NoneType,
    OpaqueType,
    RankedTensorType,
    ShapedType,
    TupleType,
    Type,
    TypeID,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
)

__all__ = [
    "BF16Type",
    "ComplexType",
    "DataLayout",
    "F128Type",
    "F16Type",
    "F32Type",
    "F64Type",
    "F80Type",
    "Float4E2M1FNType",
    "Float6E2M3FNType",
    "Float6E3M2FNType",
    "Float8E3M4Type",
    "Float8E4M3B11FNUZType",
    "Float8E4M3FNType",
    "Float8E4M3FNUZType",
    "Float8E4M3Type",
    "Float8E5M2FNUZType",
    "Float8E5M2Type",
    "Float8E5M3FNUType",
    "Float8E8M0FNUType",
    "FloatTF32Type",
    "FloatType",
    "FunctionType",
    "IndexType",
    "IntegerType",
    "MemRefType",
    "NoneType",
    "OpaqueType",
    "RankedTensorType",
    "ShapedType",
    "TupleType",
    "Type",
    "TypeID",
    "UnrankedMemRefType",
    "UnrankedTensorType",
    "VectorType",
    "bf16",
    "bool",
    "complex",
    "f128",
    "f16",
    "f32",
    "f4E2M1FN",
    "f64",
    "f6E2M3FN",
    "f6E3M2FN",
    "f80",
    "f8E3M4",
    "f8E4M3",
    "f8E4M3B11FNUZ",
    "f8E4M3FN",
    "f8E4M3FNUZ",
    "f8E5M2",
    "f8E5M2FNUZ",
    "f8E5M3FNU",
    "f8E8M0FNU",
    "function",
    "i",
    "i16",
    "i32",
    "i64",
    "i8",
    "index",
    "memref",
    "none",
    "opaque",
    "parse",
    "si",
    "si16",
    "si32",
    "si64",
    "si8",
    "tensor",
    "tf32",
    "tuple",
    "ui",
    "ui16",
    "ui32",
    "ui64",
    "ui8",
    "vector",
]

parse = Type.parse
index = IndexType.get
none = NoneType.get
complex = ComplexType.get
opaque = OpaqueType.get
i = IntegerType.get_signless
si = IntegerType.get_signed
ui = IntegerType.get_unsigned

f4E2M1FN = Float4E2M1FNType.get
f6E2M3FN = Float6E2M3FNType.get
f6E3M2FN = Float6E3M2FNType.get
f8E3M4 = Float8E3M4Type.get
f8E4M3 = Float8E4M3Type.get
f8E4M3B11FNUZ = Float8E4M3B11FNUZType.get
f8E4M3FN = Float8E4M3FNType.get
f8E4M3FNUZ = Float8E4M3FNUZType.get
f8E5M2 = Float8E5M2Type.get
f8E5M2FNUZ = Float8E5M2FNUZType.get
f8E5M3FNU = Float8E5M3FNUType.get
f8E8M0FNU = Float8E8M0FNUType.get
bf16 = BF16Type.get
f16 = F16Type.get
tf32 = FloatTF32Type.get
f32 = F32Type.get
f64 = F64Type.get
f80 = F80Type.get
f128 = F128Type.get


def bool() -> IntegerType:
    """`i1`."""
    return i(1)


def i8() -> IntegerType:
    """`i8`."""
    return i(8)


def i16() -> IntegerType:
    """`i16`."""
    return i(16)


def i32() -> IntegerType:
    """`i32`."""
    return i(32)


def i64() -> IntegerType:
    """`i64`."""
    return i(64)


def si8() -> IntegerType:
    """`si8`."""
    return si(8)


def si16() -> IntegerType:
    """`si16`."""
    return si(16)


def si32() -> IntegerType:
    """`si32`."""
    return si(32)


def si64() -> IntegerType:
    """`si64`."""
    return si(64)


def ui8() -> IntegerType:
    """`ui8`."""
    return ui(8)


def ui16() -> IntegerType:
    """`ui16`."""
    return ui(16)


def ui32() -> IntegerType:
    """`ui32`."""
    return ui(32)


def ui64() -> IntegerType:
    """`ui64`."""
    return ui(64)


def _split(
    arguments: Sequence[SupportsIndex | Type | None], element_type: Type | None
) -> builtins.tuple[list[SupportsIndex | None], Type]:
    shape = [argument for argument in arguments if not isinstance(argument, Type)]
    rest = [*arguments[len(shape) :], *([] if element_type is None else [element_type])]
    if len(rest) != 1 or not isinstance(rest[0], Type):
        raise TypeError("give one element type: after the extents, or as element_type=")
    return shape, rest[0]


def vector(
    *shape: SupportsIndex | Type,
    element_type: Type | None = None,
    scalable: Sequence[builtins.bool] | None = None,
    scalable_dims: Iterable[int] | None = None,
) -> VectorType:
    """A vector, as in `vector(2, 4, f32())`. The options are those of `VectorType.get`."""
    return VectorType.get(*_split(shape, element_type), scalable=scalable, scalable_dims=scalable_dims)


def tensor(
    *shape: SupportsIndex | Type | None, element_type: Type | None = None, encoding: str | None = None
) -> RankedTensorType | UnrankedTensorType:
    """A tensor, as in `tensor(None, 4, f32())`, where `None` is `?`. With no extents, it is unranked.

    `encoding` is the value of a string attribute. `RankedTensorType.get` takes any attribute, and makes a rank of 0.
    """
    extents, element = _split(shape, element_type)
    if encoding is not None:
        if not extents:
            raise ValueError("an unranked tensor cannot have an encoding")
        encoding = '"' + "".join(f"\\{byte:02X}" for byte in encoding.encode()) + '"'
    return RankedTensorType.get(extents, element, encoding) if extents else UnrankedTensorType.get(element)


def memref(
    *shape: SupportsIndex | Type | None,
    element_type: Type | None = None,
    memory_space: int | str | None = None,
    layout: builtins.tuple[Sequence[int | None], int | None] | str | None = None,
) -> MemRefType | UnrankedMemRefType:
    """A memref, as in `memref(8, 4, f32())`. With no extents, it is unranked. The options are `MemRefType.get`'s."""
    extents, element = _split(shape, element_type)
    if not extents and layout is not None:
        raise ValueError("an unranked memref cannot have a layout")
    if not extents:
        return UnrankedMemRefType.get(element, memory_space)
    return MemRefType.get(extents, element, layout, memory_space)


def tuple(*elements: Type) -> TupleType:
    """A tuple of these types."""
    return TupleType.get_tuple(elements)


def function(inputs: Iterable[Type], results: Iterable[Type]) -> FunctionType:
    """A function between these types."""
    return FunctionType.get(inputs, results)


# Pickles and messages then name the public module, and outlive a move of the code.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__

"""The classes of MLIR's builtin types, apart from the floats. Attributes are text in MLIR's syntax."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, SupportsIndex, TypeAlias

from ._native import TypeHandle

_DYNAMIC = -(1 << 63)
_CLASSES: dict[str, type["Type"]] = {}

_Shape: TypeAlias = Iterable[SupportsIndex | None]
_Strided: TypeAlias = tuple[Sequence[int | None], int | None]


@dataclass(frozen=True)
class TypeID:
    """What the types of one concrete class share."""

    _name: str

    def __repr__(self) -> str:
        return f"TypeID({self._name})"


class DataLayout(NamedTuple):
    """Size and alignment under MLIR 22's default `DataLayout`. Alignments are in bytes."""

    bits: int
    bytes: int
    abi_align: int
    preferred_align: int


class Type:
    """Any type. Each is an instance of its concrete class, and compares, hashes and pickles by structure.

    As in MLIR, `IntegerType(t)` is `t` if that is an integer type, and else a `ValueError`. Asking for a size that a
    type lacks is a `ValueError` too.
    """

    static_typeid: ClassVar[TypeID]
    """The `typeid` of a concrete class."""
    _kind: ClassVar[str]
    _handle: TypeHandle

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            cls._kind, cls.static_typeid, _CLASSES[kind] = kind, TypeID(cls.__name__), cls

    def __new__(cls, cast_from_type: "Type") -> Self:
        handle = _handle(cast_from_type)
        if not isinstance(cast_from_type, cls):
            raise ValueError(f"cannot cast the type {handle} to {cls.__name__}")
        return cast_from_type

    @classmethod
    def _wrap(cls, handle: TypeHandle) -> Self:
        wrapped = object.__new__(_CLASSES[handle.kind])
        wrapped._handle = handle
        return cls(wrapped)

    def _field(self, name: str) -> Any:
        return self._handle.fields()[name]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads a type in MLIR's syntax."""
        return cls._wrap(TypeHandle.parse(text))

    @property
    def typeid(self) -> TypeID:
        """What this type shares with the others of its concrete class."""
        return self.static_typeid

    def maybe_downcast(self) -> Self:
        """This type, which has its concrete class already."""
        return self

    def size(self, measure: str = "bits", *, extents: Sequence[int] | None = None, index_width: int = 64) -> int:
        """The "bits", "packed_bytes", "dense_bytes" or "span_bytes" of a type that leaves something open.

        `extents` has one for each `?` and `[n]`, from left to right, or the whole shape of an unranked type.
        """
        return self._handle.size(measure, extents, index_width)

    @property
    def size_in_bits(self) -> int:
        """Elements times their bits, with no padding. A complex number is twice its part, and a tuple sums."""
        return self.size()

    @property
    def packed_bytes(self) -> int:
        """Those bits, rounded up to whole bytes once."""
        return self.size("packed_bytes")

    @property
    def dense_bytes(self) -> int:
        """The raw buffer of an MLIR 22 dense constant that is not a splat."""
        return self.size("dense_bytes")

    @property
    def data_layout(self) -> DataLayout:
        """The size and alignment of a scalar, a complex number or a vector."""
        return DataLayout(*self._handle.data_layout())

    def __eq__(self, other: object) -> bool:
        return self._handle == other._handle if isinstance(other, Type) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._handle)

    def __str__(self) -> str:
        return str(self._handle)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Type.parse, (str(self),)

    @classmethod
    def isinstance(cls, other: "Type") -> bool:
        """Whether `other` is of this class."""
        return isinstance(other, cls)


def _handle(of: Type) -> TypeHandle:
    if not isinstance(of, Type):
        hint = ": call it" if callable(of) else ": read it with parse" if isinstance(of, str) else ""
        raise TypeError(f"expected a Type, not {type(of).__name__}{hint}")
    return of._handle


def _extents(shape: _Shape) -> list[int | None]:
    extents = [None if extent is None or extent == _DYNAMIC else operator.index(extent) for extent in shape]
    if any(extent is not None and extent < 0 for extent in extents):
        raise ValueError("an extent cannot be negative: a dynamic one is None")
    return extents


def _text(attribute: int | str | None) -> str | None:
    return attribute if attribute is None or isinstance(attribute, str) else str(operator.index(attribute))


class IntegerType(Type, kind="integer"):
    """An integer of up to 16,777,215 bits."""

    @classmethod
    def get_signless(cls, width: int) -> Self:
        """`iN`."""
        return cls._wrap(TypeHandle.integer(width, None))

    @classmethod
    def get_signed(cls, width: int) -> Self:
        """`siN`."""
        return cls._wrap(TypeHandle.integer(width, True))

    @classmethod
    def get_unsigned(cls, width: int) -> Self:
        """`uiN`."""
        return cls._wrap(TypeHandle.integer(width, False))

    @property
    def width(self) -> int:
        """The bits in a value."""
        return int(self._field("width"))

    @property
    def is_signless(self) -> bool:
        """Whether this is `iN`."""
        return self._field("signed") is None

    @property
    def is_signed(self) -> bool:
        """Whether this is `siN`."""
        return self._field("signed") is True

    @property
    def is_unsigned(self) -> bool:
        """Whether this is `uiN`."""
        return self._field("signed") is False


class IndexType(Type, kind="index"):
    """`index`."""

    @classmethod
    def get(cls) -> Self:
        """The one type of this class."""
        return cls.parse("index")


class NoneType(Type, kind="none"):
    """`none`."""

    @classmethod
    def get(cls) -> Self:
        """The one type of this class."""
        return cls.parse("none")


class ComplexType(Type, kind="complex"):
    """A complex number."""

    @classmethod
    def get(cls, element_type: Type) -> Self:
        """A complex number whose parts are these floats or integers."""
        return cls._wrap(TypeHandle.complex(_handle(element_type)))

    @property
    def element_type(self) -> Type:
        """The type of a part."""
        return Type._wrap(self._field("element"))


class ShapedType(Type):
    """A vector, a tensor or a memref."""

    @staticmethod
    def get_dynamic_size() -> int:
        """The extent that stands for `?` in a `shape`."""
        return _DYNAMIC

    @property
    def element_type(self) -> Type:
        """The type of an element."""
        return Type._wrap(self._field("element"))

    @property
    def has_rank(self) -> bool:
        """Whether it has a `shape`."""
        return self._field("shape") is not None

    @property
    def shape(self) -> list[int]:
        """The extents of a ranked type."""
        if not self.has_rank:
            raise ValueError(f"{self} is unranked")
        return [_DYNAMIC if extent is None else extent for extent, _ in self._field("shape")]

    @property
    def rank(self) -> int:
        """The length of the `shape`."""
        return len(self.shape)

    @property
    def has_static_shape(self) -> bool:
        """Whether it is ranked, with no `?`."""
        return self.has_rank and _DYNAMIC not in self.shape

    def get_dim_size(self, dim: int) -> int:
        """The extent of one dimension."""
        return self.shape[dim]

    def is_dynamic_dim(self, dim: int) -> bool:
        """Whether one dimension is `?`."""
        return self.shape[dim] == _DYNAMIC


class VectorType(ShapedType, kind="vector"):
    """A vector."""

    @classmethod
    def get(
        cls,
        shape: _Shape,
        element_type: Type,
        *,
        scalable: Sequence[bool] | None = None,
        scalable_dims: Iterable[int] | None = None,
    ) -> Self:
        """A vector. `scalable` says of each dimension whether it is; or else `scalable_dims` lists those that are."""
        extents, listed = _extents(shape), set(scalable_dims or ())
        if scalable is not None and scalable_dims is not None:
            raise ValueError("give scalable or scalable_dims, not both")
        if scalable is None:
            scalable = [dim in listed for dim in range(len(extents))]
        if len(scalable) != len(extents) or not listed <= set(range(len(extents))):
            raise ValueError(f"the scalable dimensions do not suit a rank of {len(extents)}")
        return cls._wrap(TypeHandle.vector(extents, scalable, _handle(element_type)))

    @property
    def scalable_dims(self) -> list[bool]:
        """Whether each dimension is scalable."""
        return [scalable for _, scalable in self._field("shape")]

    @property
    def scalable(self) -> bool:
        """Whether any dimension is scalable."""
        return any(self.scalable_dims)


class RankedTensorType(ShapedType, kind="tensor"):
    """A tensor with a shape."""

    @classmethod
    def get(cls, shape: _Shape, element_type: Type, encoding: str | None = None) -> Self:
        """A tensor, in whose shape `None` is `?`."""
        return cls._wrap(TypeHandle.tensor(_extents(shape), _handle(element_type), encoding))

    @property
    def encoding(self) -> str | None:
        """The attribute after the element type."""
        return _text(self._field("encoding"))


class UnrankedTensorType(ShapedType, kind="unranked tensor"):
    """`tensor<*x...>`."""

    @classmethod
    def get(cls, element_type: Type) -> Self:
        """An unranked tensor of these elements."""
        return cls._wrap(TypeHandle.tensor(None, _handle(element_type), None))


class MemRefType(ShapedType, kind="memref"):
    """A reference to memory, with a shape."""

    @classmethod
    def get(
        cls,
        shape: _Shape,
        element_type: Type,
        layout: _Strided | str | None = None,
        memory_space: int | str | None = None,
    ) -> Self:
        """A memref. `layout` is an attribute, or the strides and the offset. In those and the shape, `None` is `?`."""
        if layout is not None and not isinstance(layout, str):
            *strides, offset = ("?" if n in (None, _DYNAMIC) else _text(n) or "" for n in (*layout[0], layout[1]))
            layout = f"strided<[{', '.join(strides)}], offset: {offset}>"
        return cls._wrap(TypeHandle.memref(_extents(shape), _handle(element_type), layout, _text(memory_space)))

    @property
    def layout(self) -> _Strided | str | None:
        """The strides and the offset, or an affine map, or `None` for the identity."""
        layout: _Strided | str | None = self._field("layout")
        return layout

    @property
    def memory_space(self) -> str | None:
        """The attribute that names the memory, or `None` for the default."""
        return _text(self._field("memory_space"))

    @property
    def span_bytes(self) -> int:
        """The bytes from the lowest element of a strided memref to the end of its highest."""
        return self.size("span_bytes")


class UnrankedMemRefType(ShapedType, kind="unranked memref"):
    """`memref<*x...>`."""

    @classmethod
    def get(cls, element_type: Type, memory_space: int | str | None = None) -> Self:
        """An unranked memref of these elements."""
        return cls._wrap(TypeHandle.memref(None, _handle(element_type), None, _text(memory_space)))

    @property
    def memory_space(self) -> str | None:
        """The attribute that names the memory, or `None` for the default."""
        return _text(self._field("memory_space"))


class TupleType(Type, kind="tuple"):
    """A tuple."""

    @classmethod
    def get_tuple(cls, elements: Iterable[Type]) -> Self:
        """A tuple of these types."""
        return cls._wrap(TypeHandle.of_members([_handle(element) for element in elements]))

    @property
    def num_types(self) -> int:
        """How many members it has."""
        return len(self._field("members"))

    def get_type(self, pos: int) -> Type:
        """One member."""
        return Type._wrap(self._field("members")[pos])


class FunctionType(Type, kind="function"):
    """A function."""

    @classmethod
    def get(cls, inputs: Iterable[Type], results: Iterable[Type]) -> Self:
        """A function between these types."""
        return cls._wrap(TypeHandle.function([_handle(of) for of in inputs], [_handle(of) for of in results]))

    @property
    def inputs(self) -> list[Type]:
        """The types of its arguments."""
        return [Type._wrap(handle) for handle in self._field("inputs")]

    @property
    def results(self) -> list[Type]:
        """The types of its results."""
        return [Type._wrap(handle) for handle in self._field("results")]


class OpaqueType(Type, kind="opaque"):
    """A type of another dialect."""

    @classmethod
    def get(cls, dialect_namespace: str, buffer: str) -> Self:
        """`!dialect_namespace<buffer>`."""
        return cls._wrap(TypeHandle.opaque(dialect_namespace, buffer))

    @property
    def dialect_namespace(self) -> str:
        """The dialect's name."""
        return str(self._field("dialect"))

    @property
    def data(self) -> str:
        """The rest, as written."""
        return str(self._field("data"))

"""A class for each built-in float format, named as in MLIR."""

from typing import Self

from ._native import Format, TypeHandle
from ._types import Type


class FloatType(Type):
    """Any float type."""

    @property
    def format(self) -> Format:
        """The format of its values."""
        return Format(str(self))

    @property
    def width(self) -> int:
        """The bits in a value."""
        return self.format.bits


class _NamedFloatType(FloatType):
    @classmethod
    def get(cls) -> Self:
        """The one type of this class."""
        return cls._wrap(TypeHandle.parse(cls._kind))


class Float4E2M1FNType(_NamedFloatType, kind="f4E2M1FN"):
    """`f4E2M1FN`."""


class Float6E2M3FNType(_NamedFloatType, kind="f6E2M3FN"):
    """`f6E2M3FN`."""


class Float6E3M2FNType(_NamedFloatType, kind="f6E3M2FN"):
    """`f6E3M2FN`."""


class Float8E3M4Type(_NamedFloatType, kind="f8E3M4"):
    """`f8E3M4`."""


class Float8E4M3Type(_NamedFloatType, kind="f8E4M3"):
    """`f8E4M3`."""


class Float8E4M3B11FNUZType(_NamedFloatType, kind="f8E4M3B11FNUZ"):
    """`f8E4M3B11FNUZ`."""


class Float8E4M3FNType(_NamedFloatType, kind="f8E4M3FN"):
    """`f8E4M3FN`."""


class Float8E4M3FNUZType(_NamedFloatType, kind="f8E4M3FNUZ"):
    """`f8E4M3FNUZ`."""


class Float8E5M2Type(_NamedFloatType, kind="f8E5M2"):
    """`f8E5M2`."""


class Float8E5M2FNUZType(_NamedFloatType, kind="f8E5M2FNUZ"):
    """`f8E5M2FNUZ`."""


class Float8E5M3FNUType(_NamedFloatType, kind="f8E5M3FNU"):
    """`f8E5M3FNU`."""


class Float8E8M0FNUType(_NamedFloatType, kind="f8E8M0FNU"):
    """`f8E8M0FNU`."""


class BF16Type(_NamedFloatType, kind="bf16"):
    """`bf16`."""


class F16Type(_NamedFloatType, kind="f16"):
    """`f16`."""


class FloatTF32Type(_NamedFloatType, kind="tf32"):
    """`tf32`."""


class F32Type(_NamedFloatType, kind="f32"):
    """`f32`."""


class F64Type(_NamedFloatType, kind="f64"):
    """`f64`."""


class F80Type(_NamedFloatType, kind="f80"):
    """`f80`."""


class F128Type(_NamedFloatType, kind="f128"):
    """`f128`."""

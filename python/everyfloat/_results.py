"""What an operation returns."""

import enum
from typing import Generic, NamedTuple, TypeVar

R = TypeVar("R", covariant=True)


class Flags(enum.Flag):
    """The exceptions of IEEE 754 that an operation raised. The values are Berkeley TestFloat's."""

    NONE = 0
    INEXACT = 0x01
    UNDERFLOW = 0x02
    OVERFLOW = 0x04
    DIVIDE_BY_ZERO = 0x08
    INVALID = 0x10

    def __int__(self) -> int:
        return self.value


class Rounded(NamedTuple, Generic[R]):
    """The result of an operation, and what it raised. It is true if its value is."""

    value: R
    flags: Flags

    def __bool__(self) -> bool:
        return bool(self.value)


PARTS = (Rounded, [Flags(bits) for bits in range(0x20)])
"""What the native module makes a `Rounded` from."""

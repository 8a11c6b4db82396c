"""The limits of a format, under NumPy's names."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ._arrays import FormatLike
from ._native import Float, Format


@dataclass(frozen=True, init=False)
class finfo:
    """The limits of a format, named as in `numpy.finfo`.

    They are exact: each is a `float`, or a `fractions.Fraction` if the format has values that a `float` lacks.
    """

    format: Format
    dtype: np.dtype[Any]
    """The dtype of an array in this format."""
    bits: int
    nexp: int
    """The bits of the exponent field."""
    nmant: int
    """The bits of the fraction, without the leading one."""
    minexp: int
    """The exponent of the smallest normal value."""
    maxexp: int
    """The exponent of the smallest power of two above every finite value."""
    eps: float
    """The distance between neighbours in the binade from 1 to 2."""
    max: float
    min: float
    """The lowest finite value. In an unsigned format, it is the one with the smallest magnitude."""
    smallest_normal: float
    smallest_subnormal: float
    """The smallest positive value."""

    def __init__(self, format: FormatLike) -> None:
        format = Format(format)
        number = float if Format("f64").holds(format) else Fraction

        def exact(value: Float) -> float | Fraction:
            return number(Fraction(*value.as_integer_ratio()))

        largest = exact(format.largest)
        vars(self).update(
            format=format,
            dtype=format.dtype,
            bits=format.bits,
            nexp=format.exponent_bits,
            nmant=format.precision - 1,
            minexp=format.min_exponent,
            maxexp=format.max_exponent + 1,
            eps=number(Fraction(2, 1 << format.precision)),
            max=largest,
            min=-largest if format.is_signed else exact(Float.from_bits(format, 0)),
            smallest_normal=exact(format.smallest_normal),
            smallest_subnormal=exact(format.smallest_positive),
        )

    @property
    def tiny(self) -> float:
        """NumPy's other name for `smallest_normal`."""
        return self.smallest_normal

    def __repr__(self) -> str:
        # A fraction of f128 has more digits than Python will print.
        return f"finfo({self.format.name!r})"

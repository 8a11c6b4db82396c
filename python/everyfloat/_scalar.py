"""Correctly rounded operations on single values and on arrays, with their flags."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, TypeAlias, TypedDict, TypeVar, Unpack, overload

import numpy as np

from . import _native
from ._arrays import FormatLike
from ._native import Float, apply
from ._results import Flags, Rounded

A = TypeVar("A", contravariant=True)
B = TypeVar("B", contravariant=True)
R = TypeVar("R", covariant=True)


Source: TypeAlias = FormatLike | tuple[FormatLike | None, FormatLike | None] | None
_Axis: TypeAlias = int | tuple[int, ...]
_Real: TypeAlias = Float | float | np.generic
_Integer: TypeAlias = int | np.integer[Any]
_Complex: TypeAlias = complex | tuple[_Real, _Real]


class _Options(TypedDict, total=False):
    out: Any
    source: FormatLike | None
    threads: int | None
    seed: int | None


class _Of1(Protocol[A, R]):
    @overload
    def __call__(self, x: A, /) -> Rounded[R]: ...
    @overload
    def __call__(self, x: object, /, **options: Unpack[_Options]) -> Rounded[Any]: ...


class _Of2(Protocol[A, B, R]):
    @overload
    def __call__(self, x: A, y: B, /) -> Rounded[R]: ...
    @overload
    def __call__(self, x: object, y: object, /, **options: Unpack[_Options]) -> Rounded[Any]: ...


class _Ternary(Protocol):
    @overload
    def __call__(self, x: _Real, y: _Real, z: _Real, /) -> Rounded[Float]: ...
    @overload
    def __call__(self, x: object, y: object, z: object, /, **options: Unpack[_Options]) -> Rounded[Any]: ...


_Unary: TypeAlias = _Of1[_Real, Float]
_Binary: TypeAlias = _Of2[_Real, _Real, Float]
_ComplexUnary: TypeAlias = _Of1[_Complex, tuple[Float, Float]]
_ComplexBinary: TypeAlias = _Of2[_Complex, _Complex, tuple[Float, Float]]


class Context(_native.Context):
    """A format for results, and how to round into it. `cast` takes one in place of a format.

    Each operation takes the exact values of its operands, whatever their formats, rounds once, and returns a `Rounded`.
    An operand is a `Float`, a `float`, an `int`, or a scalar of NumPy, ml_dtypes, PyTorch or JAX. A complex one is a
    `complex` or a tuple of its parts.

    Operands may also be arrays, tensors or lists, which broadcast as in NumPy. The value is then an array as `cast`
    gives it, and the flags are those that any element raised. Each operation takes these options:

    - `out`: an array to fill and return, or for `frexp` a tuple of two. It may be one of the operands.
    - `source`: the format of the operands that hold codes. Signed integers are values, unless it can mean no others.
    - `threads`: the most to use; by default, one per core. The result does not depend on it.
    - `seed`: under `round="stochastic"`, the seed of this call's random bits, as in `cast`. Without one it draws anew.

    The context's own options are those of `cast`, and `tininess`, which is "after-rounding" (the default) or
    "before-rounding". Its `like` may also be a matrix unit, or the path of a unit's file: it then has only `dot`.
    """

    add: _Binary
    sub: _Binary
    mul: _Binary
    div: _Binary
    remainder: _Binary
    fmod: _Binary
    copysign: _Binary
    minimum: _Binary
    maximum: _Binary
    minnum: _Binary
    maxnum: _Binary
    minnum_2008: _Binary
    maxnum_2008: _Binary
    min_select: _Binary
    max_select: _Binary
    pow: _Binary
    atan2: _Binary
    atan2pi: _Binary
    hypot: _Binary
    nextafter: _Binary
    fdim: _Binary
    convert: _Unary
    sqrt: _Unary
    rsqrt: _Unary
    neg: _Unary
    abs: _Unary
    floor: _Unary
    ceil: _Unary
    trunc: _Unary
    round: _Unary
    roundeven: _Unary
    rint: _Unary
    next_up: _Unary
    next_down: _Unary
    exp: _Unary
    exp2: _Unary
    exp10: _Unary
    expm1: _Unary
    logistic: _Unary
    log: _Unary
    log2: _Unary
    log10: _Unary
    log1p: _Unary
    cbrt: _Unary
    erf: _Unary
    erfc: _Unary
    sin: _Unary
    cos: _Unary
    tan: _Unary
    asin: _Unary
    acos: _Unary
    atan: _Unary
    sinpi: _Unary
    cospi: _Unary
    tanpi: _Unary
    asinpi: _Unary
    acospi: _Unary
    atanpi: _Unary
    sinh: _Unary
    cosh: _Unary
    tanh: _Unary
    asinh: _Unary
    acosh: _Unary
    atanh: _Unary
    recip: _Unary
    fma: _Ternary
    fmsub: _Ternary
    fnmsub: _Ternary
    fnmadd: _Ternary
    powi: _Of2[_Real, _Integer, Float]
    scalbn: _Of2[_Real, _Integer, Float]
    ilogb: _Of1[_Real, int | None]
    frexp: _Of1[_Real, tuple[Float, int]]
    from_signed: _Of1[_Integer, Float]
    from_unsigned: _Of1[_Integer, Float]
    total_order: _Of2[_Real, _Real, bool]
    complex_add: _ComplexBinary
    complex_sub: _ComplexBinary
    complex_mul: _ComplexBinary
    complex_div: _ComplexBinary
    complex_neg: _ComplexUnary
    complex_conj: _ComplexUnary
    complex_sqrt: _ComplexUnary
    complex_exp: _ComplexUnary
    complex_log: _ComplexUnary
    complex_abs: _Of1[_Complex, Float]

    def __init__(
        self,
        format: "FormatLike | Context",
        *,
        round: str | None = None,
        overflow: str | None = None,
        subnormals: str | None = None,
        tininess: str | None = None,
        like: str | None = None,
    ) -> None:
        options = {"round": round, "overflow": overflow, "subnormals": subnormals, "tininess": tininess, "like": like}
        self._base: object = format if isinstance(format, Context) else self.format
        self._options = {name: value for name, value in options.items() if value is not None}

    def _run(
        self,
        operation: str,
        *operands: object,
        bits: int = 64,
        out: Any = None,
        source: FormatLike | None = None,
        threads: int | None = None,
        seed: int | None = None,
    ) -> Rounded[Any]:
        return apply(self, operation, operands, out, source, threads, seed, bits)

    def _rounded(self, compute: Callable[[_native.Context], Rounded[Any]], seed: int | None) -> Rounded[Any]:
        """What `compute` gives in this context. A stochastic one gives it a wide context, and rounds its result."""
        if (exact := self._exact) is None:
            if seed is not None:
                raise ValueError('seed= applies only to round="stochastic"')
            return compute(self)
        wide = compute(exact)
        value, flags = self._run("convert", wide.value, seed=seed, source=exact.format)
        return Rounded(value, flags | wide.flags)

    def parse(self, text: str, *, seed: int | None = None) -> Rounded[Float]:
        """Rounds a decimal, a hex float such as `0x1.8p3`, `inf` or `nan`, once."""

        def read(context: _native.Context) -> Rounded[Float]:
            value, flags = context._parse(text)
            return Rounded(value, Flags(flags))

        return self._rounded(read, seed)

    def dot(
        self,
        a: Any,
        b: Any,
        c: Any = 0.0,
        /,
        *,
        axis: _Axis | None = None,
        source: Source = None,
        threads: int | None = None,
        seed: int | None = None,
    ) -> Rounded[Any]:
        """`a[0] * b[0] + a[1] * b[1] + ... + c`, computed exactly and rounded once, or as a matrix unit computes it.

        Without `axis`, `a` and `b` are vectors, and the value is a `Float`. With one, they broadcast, and the value is
        an array without that axis, to which `c` broadcasts. `source` is as in `matmul`.
        """
        if source is None and axis is None and isinstance(a, list | tuple) and isinstance(b, list | tuple):
            if len(a) != len(b):
                raise ValueError(f"a dot product needs factors of one length, not of {len(a)} and {len(b)}")
            # A unit takes only an addend in its own format.
            own = Context(self.format).convert(c)
            is_put = self._has_unit and type(c) in (int, float) and not own.flags
            return self._run("dot", *a, *b, own.value if is_put else c, seed=seed)
        return self._rounded(lambda it: _native.reduce(it, ([a, b], c), axis, source, threads), seed)

    def sum(
        self,
        terms: Any,
        c: Any = 0.0,
        /,
        *,
        axis: _Axis | None = None,
        source: FormatLike | None = None,
        threads: int | None = None,
        seed: int | None = None,
    ) -> Rounded[Any]:
        """The sum of all the `terms` and `c`, or the sums along `axis`, each computed exactly and rounded once."""
        if source is None and axis is None and isinstance(terms, list | tuple):
            return self._run("sum", *terms, c, seed=seed)
        if "like" in self._options:
            # A context that has no sum says so here, and not in the words of a dot product.
            self._run("sum", 0.0)
        return self._rounded(lambda it: _native.reduce(it, ([terms], c), axis, source, threads), seed)

    @overload
    def compare(self, predicate: str, a: _Real, b: _Real, /) -> Rounded[bool]: ...
    @overload
    def compare(self, predicate: str, a: object, b: object, /, **options: Unpack[_Options]) -> Rounded[Any]: ...
    def compare(self, predicate: str, a: object, b: object, /, **options: Unpack[_Options]) -> Rounded[Any]:
        """Compares values under a predicate of `arith.cmpf`, such as "olt". Only a signalling NaN is invalid."""
        return self._run(f"compare_{predicate}", a, b, **options)

    @overload
    def compare_signalling(self, predicate: str, a: _Real, b: _Real, /) -> Rounded[bool]: ...
    @overload
    def compare_signalling(
        self, predicate: str, a: object, b: object, /, **options: Unpack[_Options]
    ) -> Rounded[Any]: ...
    def compare_signalling(self, predicate: str, a: object, b: object, /, **options: Unpack[_Options]) -> Rounded[Any]:
        """As `compare`, but any NaN is invalid."""
        return self._run(f"compare_signalling_{predicate}", a, b, **options)

    @overload
    def to_signed(self, x: _Real, /, *, bits: int = 64) -> Rounded[int]: ...
    @overload
    def to_signed(self, x: object, /, *, bits: int = 64, **options: Unpack[_Options]) -> Rounded[Any]: ...
    def to_signed(self, x: object, /, *, bits: int = 64, **options: Unpack[_Options]) -> Rounded[Any]:
        """Rounds to a signed integer of `bits` bits. Out of range it saturates, and NaN gives 0; both are invalid.

        An array's integers have up to 64 bits, and the narrowest dtype that holds them.
        """
        return self._run("to_signed", x, bits=bits, **options)

    @overload
    def to_unsigned(self, x: _Real, /, *, bits: int = 64) -> Rounded[int]: ...
    @overload
    def to_unsigned(self, x: object, /, *, bits: int = 64, **options: Unpack[_Options]) -> Rounded[Any]: ...
    def to_unsigned(self, x: object, /, *, bits: int = 64, **options: Unpack[_Options]) -> Rounded[Any]:
        """As `to_signed`, for an unsigned integer."""
        return self._run("to_unsigned", x, bits=bits, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._options), (self._base,)

    def __repr__(self) -> str:
        base = self._base if isinstance(self._base, Context) else str(self._base)
        return f"Context({base!r}{''.join(f', {name}={value!r}' for name, value in self._options.items())})"


def _method(number: int, operation: str, description: str) -> Callable[..., Rounded[Any]]:
    def method(
        self: Context,
        /,
        *operands: object,
        out: Any = None,
        source: FormatLike | None = None,
        threads: int | None = None,
        seed: int | None = None,
    ) -> Rounded[Any]:
        return apply(self, number, operands, out, source, threads, seed)

    method.__name__, method.__qualname__ = operation, f"Context.{operation}"
    method.__doc__ = (
        f"Gives {description}.\n\nThe result is a `Rounded`, in which a float is the exact value rounded once. "
        "The operands and options are described under `Context`."
    )
    return method


# Every operation of the table is a method. The annotations above only tell type checkers of it.
for _number, (_operation, _description) in enumerate(_native.operations().items()):
    if not hasattr(Context, _operation) and not _operation.startswith("compare_"):
        setattr(Context, _operation, _method(_number, _operation, _description))
        Context.__annotations__.setdefault(_operation, Callable[..., Rounded[Any]])

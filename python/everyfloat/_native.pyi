import os
from collections.abc import Callable, Sequence
from typing import Any, AnyStr, Self, TypeAlias, final

import numpy as np
from typing_extensions import disjoint_base

from ._arrays import Array, FormatLike
from ._results import Rounded

__all__ = [
    "Cases",
    "Checker",
    "Context",
    "Float",
    "Format",
    "Program",
    "TypeHandle",
    "VERSION",
    "apply",
    "arities",
    "cast",
    "cast_file",
    "compare",
    "compare_files",
    "dequantize",
    "dequantize_file",
    "fold",
    "inspect_file",
    "formats",
    "matmul",
    "operations",
    "pack",
    "quantize",
    "quantize_file",
    "random_key",
    "read",
    "reduce",
    "round_to",
    "scaled_bytes",
    "schemes",
    "storing",
    "unpack",
]

def cast(
    x: Any,
    to: FormatLike | Context,
    *,
    source: FormatLike | None = None,
    round: str | None = None,
    overflow: str | None = None,
    subnormals: str | None = None,
    like: str | None = None,
    seed: int | None = None,
    offset: int = 0,
    random: Any = None,
    random_bits: int | None = None,
    out: Any = None,
    threads: int | None = None,
) -> Any:
    """Converts an array to the format `to`, rounding each value once.

    `x` is an array of NumPy or ml_dtypes, a CPU tensor of PyTorch or JAX, or a list. The result has the dtype of
    `to`, or holds unsigned codes if there is none. It is a tensor if `x` is PyTorch's, and else a NumPy array.
    Signed integers are values. Unsigned ones are codes: `Context.from_unsigned` rounds them as values.
    A tensor's gradient passes straight through, as in `Tensor.to`. Codes and `out` cannot carry one, and refuse it.

    - `source`: the format of `x`, if its dtype does not say.
    - `round`: "nearest-even" (the default), "nearest-away", "toward-zero", "up", "down", "odd" or "stochastic".
    - `overflow`: "ieee" (the default), "saturate" or "saturate-keep-inf".
    - `subnormals`: "keep" (the default), "flush-inputs", "flush-results" or "flush".
    - `like`: a library whose results to match, such as "torch". The options above override it.
    - `seed`, `offset`: the seed of stochastic rounding, and the index of the first element in a larger array. Without
      a seed, each call draws new bits, from PyTorch's generator for a tensor.
    - `out`: an array to fill and return.
    - `threads`: the most to use; by default, one per core. The result does not depend on it.
    """

def round_to(
    x: Any,
    to: FormatLike | Context,
    *,
    source: FormatLike | None = None,
    round: str | None = None,
    overflow: str | None = None,
    subnormals: str | None = None,
    like: str | None = None,
    seed: int | None = None,
    offset: int = 0,
    random: Any = None,
    random_bits: int | None = None,
    out: Any = None,
    threads: int | None = None,
) -> Any:
    """Rounds an array to the format `to`, and returns those values in the dtype that it had.

    The options are those of `cast`. A tensor's gradient passes straight through, without being rounded.
    """

def fold(text: AnyStr, *, exact: bool = False, prune: bool = False, max_elements: int = 65536) -> AnyStr:
    """Replaces the operations on constants in MLIR text, or in the bytes of a SPIR-V module, with constants.

    All else stays as it is. With `exact`, it folds only what loses nothing. With `prune`, the constants that only
    folded operations used go.
    `max_elements` is the limit on a constant that is made from fewer, as by a broadcast.
    """

def formats() -> list[Format]:
    """The built-in formats."""

@final
class Format:
    """A binary floating-point format of up to 128 bits.

    `Format("e4m3fn")` finds one by its name, an alias or a dtype. Formats are equal when their fields are.
    """
    def __new__(cls, format: FormatLike) -> Self: ...
    @staticmethod
    def define(
        *,
        exponent_bits: int,
        precision: int,
        name: str | None = None,
        bias: int | None = None,
        infinity: bool = True,
        nan: str = "ieee",
        signed: bool = True,
        zero: bool = True,
        explicit_leading_bit: bool = False,
        parity: str = "significand",
    ) -> Format:
        """A format of your own, from the fields that a format file has. `bias` defaults to IEEE 754's."""
    @staticmethod
    def from_toml(text: str) -> Format:
        """Reads the text of a format file."""
    @property
    def name(self) -> str:
        """The main name. A built-in format's is MLIR's."""
    @property
    def aliases(self) -> tuple[str, ...]:
        """The other names that find this format."""
    @property
    def bits(self) -> int:
        """The width of a code."""
    @property
    def exponent_bits(self) -> int:
        """The width of the exponent field."""
    @property
    def precision(self) -> int:
        """The bits in a significand, counting the leading one."""
    @property
    def bias(self) -> int:
        """What is subtracted from the exponent field to give the exponent."""
    @property
    def min_exponent(self) -> int:
        """The exponent of the smallest normal value."""
    @property
    def max_exponent(self) -> int:
        """The exponent of the largest value."""
    @property
    def has_infinity(self) -> bool:
        """Whether the format has infinity."""
    @property
    def has_nan(self) -> bool:
        """Whether any code is NaN."""
    @property
    def has_zero(self) -> bool:
        """Whether the format has zero, and with it subnormals."""
    @property
    def is_signed(self) -> bool:
        """Whether a code has a sign bit."""
    @property
    def largest(self) -> Float:
        """The largest finite value."""
    @property
    def smallest_normal(self) -> Float:
        """The smallest positive value with full precision."""
    @property
    def smallest_positive(self) -> Float:
        """The smallest positive value."""
    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy dtype of an array in this format."""
    def holds(self, other: FormatLike) -> bool:
        """Whether every value of `other` is a value of this format."""
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Float:
    """A format and one of its codes.

    `==` compares both, so a NaN equals itself and the two zeros differ. `Context.compare` compares values.
    """
    @staticmethod
    def from_bits(format: FormatLike, bits: int) -> Float:
        """The value with this code, which must fit the format."""
    @property
    def format(self) -> Format:
        """The format."""
    def to_bits(self) -> int:
        """The code, right-aligned."""
    def to_exact_decimal(self) -> str:
        """Every digit of the value, without an exponent."""
    def to_c_literal(self) -> str:
        """The exact value as C and LLVM write it in hex, with every bit of a NaN."""
    def __format__(self, specification: str, /) -> str: ...
    def as_integer_ratio(self) -> tuple[int, int]:
        """The exact value as a numerator and a denominator, in lowest terms."""
    def is_nan(self) -> bool:
        """Whether this is a NaN."""
    def is_finite(self) -> bool:
        """Whether this is neither infinite nor a NaN."""
    def __float__(self) -> float: ...
    def __bool__(self) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

# The rest serves the package's own modules.

VERSION: str

_Paths: TypeAlias = tuple[str | os.PathLike[str], str | os.PathLike[str]]
_Globs: TypeAlias = tuple[list[str], list[str]]
_Words: TypeAlias = Sequence[str | None]
_Shape: TypeAlias = Sequence[int | None]

@disjoint_base
class Context:
    def __new__(
        cls,
        format: FormatLike | Context,
        *,
        round: str | None = None,
        overflow: str | None = None,
        subnormals: str | None = None,
        tininess: str | None = None,
        like: str | None = None,
    ) -> Self: ...
    @property
    def format(self) -> Format:
        """The format of the results."""
    def _parse(self, text: str) -> tuple[Float, int]: ...
    @property
    def _has_unit(self) -> bool: ...
    @property
    def _exact(self) -> Context | None: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class TypeHandle:
    @staticmethod
    def parse(text: str) -> TypeHandle: ...
    @staticmethod
    def integer(width: int, signed: bool | None) -> TypeHandle: ...
    @staticmethod
    def complex(element: TypeHandle) -> TypeHandle: ...
    @staticmethod
    def vector(shape: _Shape, scalable: Sequence[bool], element: TypeHandle) -> TypeHandle: ...
    @staticmethod
    def tensor(shape: _Shape | None, element: TypeHandle, encoding: str | None) -> TypeHandle: ...
    @staticmethod
    def memref(
        shape: _Shape | None, element: TypeHandle, layout: str | None, memory_space: str | None
    ) -> TypeHandle: ...
    @staticmethod
    def of_members(members: list[TypeHandle]) -> TypeHandle: ...
    @staticmethod
    def function(inputs: list[TypeHandle], results: list[TypeHandle]) -> TypeHandle: ...
    @staticmethod
    def opaque(dialect: str, data: str) -> TypeHandle: ...
    @property
    def kind(self) -> str: ...
    def fields(self) -> dict[str, Any]: ...
    def size(self, measure: str, extents: Sequence[int] | None, index_width: int) -> int: ...
    def data_layout(self) -> tuple[int, int, int, int]: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

def schemes() -> list[str]: ...

_Axis: TypeAlias = int | tuple[int, ...] | None

def apply(
    context: Context,
    operation: int | str,
    operands: tuple[object, ...],
    out: object = None,
    source: FormatLike | None = None,
    threads: int | None = None,
    seed: int | None = None,
    bits: int = ...,
    /,
) -> Rounded[Any]: ...
def compare(a: object, b: object, source: FormatLike | None) -> tuple[str, list[int], list[str]]: ...
def matmul(
    context: Context, operands: tuple[object, object, object], sources: object, threads: int | None, bounds: bool
) -> Any: ...
def reduce(
    context: Context, operands: tuple[list[object], object], axis: _Axis, sources: object, threads: int | None
) -> Rounded[Any]: ...
def quantize(
    x: object,
    scheme: tuple[str, str | None, Sequence[FormatLike | None], tuple[int, int] | None],
    axes: _Axis,
    rounding: tuple[str | None, int | None],
    values: tuple[FormatLike | None, float | None],
    threads: int | None,
) -> tuple[tuple[str, Format | None, Format | None, tuple[int, int] | None], Any, Any, float | None, bool]: ...
def dequantize(x: object, to: FormatLike, threads: int | None) -> Any: ...
def scaled_bytes(x: object) -> int: ...
def pack(x: object, source: FormatLike | None, layout: str) -> Any: ...
def unpack(data: object, source: FormatLike, shape: list[int] | None, layout: str) -> Any: ...
def read(x: object, source: FormatLike | None, name: str) -> tuple[Array, Format, bool]: ...
def arities() -> dict[str, int]: ...
def operations() -> dict[str, str]: ...

_Line: TypeAlias = tuple[str, list[int], list[int], int]
_Summary: TypeAlias = tuple[
    str,
    int,
    list[tuple[str, int, list[Float | int], list[Float | int], list[Float | int]]],
    list[tuple[str, list[str], int | None]],
    list[str],
    tuple[float, list[Float | int], list[tuple[float, int]]] | None,
]

@final
class Cases:
    def __iter__(self) -> Self: ...
    def __next__(self) -> _Line: ...

@final
class Checker:
    def __new__(
        cls,
        operation: str,
        formats: tuple[FormatLike, FormatLike | None],
        target: tuple[Context, bool],
        counts: tuple[int | None, int | None, int | None],
        nans: tuple[bool, bool],
        more: dict[str, Any],
    ) -> Self: ...
    def cases(self, hard: bool, count: int | None, seed: int) -> Cases: ...
    def expected(self, operands: list[int]) -> _Line: ...
    def add(self, operands: list[int], results: list[int] | None, flags: int | None) -> str | None: ...
    def run(self, function: Callable[[Any], Any], seed: int) -> _Summary: ...
    def report(self) -> _Summary: ...

@final
class Program:
    def __new__(cls, source: FormatLike, to: FormatLike | Context, words: _Words, random_bits: int | None) -> Self: ...
    def print(self, language: str, name: str) -> str: ...
    def data(self) -> tuple[int, int | None, list[tuple[str, list[str | int], bool, int]], str | int]: ...

def random_key(seed: int, index: int) -> int: ...
def storing(to: FormatLike | Context, words: _Words) -> tuple[Format, str]: ...
def cast_file(
    paths: _Paths,
    to: FormatLike | Context,
    rounding: _Words,
    seed: int | None,
    formats: Sequence[Format | None],
    layouts: _Words,
    count: int | None,
    globs: _Globs,
    switches: Sequence[bool],
    threads: int | None,
) -> str: ...
def quantize_file(
    paths: _Paths, scheme: str, words: _Words, globs: _Globs, ignore_key: list[str], force: bool, threads: int | None
) -> str: ...
def dequantize_file(
    paths: _Paths, to: Format, dialect: str | None, ignore_key: list[str], force: bool, threads: int | None
) -> str: ...
def compare_files(paths: _Paths, globs: _Globs, ignore_key: list[str], threads: int | None) -> str: ...
def inspect_file(
    path: str | os.PathLike[str],
    schemes: list[str | Format],
    rule: str | None,
    globs: _Globs,
    ignore_key: list[str],
    threads: int | None,
) -> str: ...

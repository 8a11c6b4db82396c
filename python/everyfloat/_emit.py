"""A cast as a straight-line program of integer operations: as source code, or as data."""

from dataclasses import dataclass

from . import _native
from ._arrays import FormatLike
from ._scalar import Context


@dataclass(frozen=True)
class Step:
    """One operation on unsigned words, or on truth values."""

    name: str
    """How later steps refer to its result."""
    operator: str
    """One of "add", "sub", "and", "or", "xor", "shift-left", "shift-right", "min", "max", "equal", "less", "not",
    "select" and "leading-zeros". Sums wrap, and a shift is by less than the width of a word."""
    operands: tuple[str | int, ...]
    """Each is a constant, "code", "random" or the name of an earlier step."""
    is_truth: bool
    """Whether the result is a truth value."""
    largest: int
    """A number that the result never exceeds."""


@dataclass(frozen=True)
class Program:
    """What `emit_steps` returns. The code and the random bits are extended with zeros to a word."""

    word_bits: int
    random_bits: int | None
    steps: tuple[Step, ...]
    result: str | int


def emit(
    source: FormatLike,
    to: FormatLike | Context,
    *,
    lang: str = "c",
    name: str = "cast",
    round: str | None = None,
    overflow: str | None = None,
    subnormals: str | None = None,
    like: str | None = None,
    random_bits: int | None = None,
) -> str:
    """The source of a function that casts a right-aligned code, with integer operations alone.

    `lang` is "c" (also C++ and CUDA), "mlir", "triton" or "systemverilog". The options of rounding are those of `cast`.
    With `round="stochastic"` the function takes `random_bits` random bits, 24 by default, as a second operand.
    """
    return _native.Program(source, to, (round, overflow, subnormals, like), random_bits).print(lang, name)


def emit_steps(
    source: FormatLike,
    to: FormatLike | Context,
    *,
    round: str | None = None,
    overflow: str | None = None,
    subnormals: str | None = None,
    like: str | None = None,
    random_bits: int | None = None,
) -> Program:
    """The program that `emit` prints, as data for a generator of your own."""
    bits, drawn, steps, result = _native.Program(source, to, (round, overflow, subnormals, like), random_bits).data()
    named = (Step(f"step{index}", it[0], tuple(it[1]), it[2], it[3]) for index, it in enumerate(steps))
    return Program(bits, drawn, tuple(named), result)

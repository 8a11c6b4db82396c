"""Test vectors, and testing someone else's encoder or unit."""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, SupportsIndex, TypeAlias, TypedDict, Unpack

import numpy as np

from . import _native
from ._arrays import FormatLike
from ._native import Float, Format
from ._results import Flags
from ._scalar import Context

_Code: TypeAlias = SupportsIndex | Float
_Result: TypeAlias = _Code | tuple[_Code, ...] | list[_Code] | None


class _Rounding(TypedDict, total=False):
    round: str | None
    overflow: str | None
    subnormals: str | None
    tininess: str | None
    like: str | None


class _More(_Rounding, total=False):
    relative: float | None
    ignore_flags: str | Flags | None
    second: FormatLike | None
    scale: FormatLike | None
    block: int | None
    random_bits: int | None
    scheme: str | None
    scale_rule: str | None
    tensor_divisor: float | None


@dataclass(frozen=True, kw_only=True)
class Group:
    """Mismatches that look alike, with the simplest of them."""

    description: str
    count: int
    operands: tuple[Any, ...]
    """A float is a `Float`, and an integer or a truth value is its code."""
    expected: Any
    """The same, or a tuple for two results."""
    actual: Any
    """As `expected`, and None if it has unknown bits."""


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """The errors of the answers, in units in the last place of the exact values."""

    largest: float
    operands: tuple[Any, ...]
    """Those of the largest error."""
    histogram: tuple[tuple[float, int], ...]
    """Pairs of a bound, and of how many errors are at most that but above the bound before."""


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """What the function does in place of what was intended. It prints as its description."""

    description: str
    """As in "rounds twice, through f32"."""
    causes: tuple[str, ...]
    """The ways in which it differs, such as "double-rounding". All are needed."""
    count: int | None = None
    """For a partial diagnosis, how many mismatches it explains beyond those that the ones before it do."""

    def __str__(self) -> str:
        return self.description


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """What a check found. It is true if it `passed`, and prints as an account for a person to read."""

    cases: int
    groups: tuple[Group, ...]
    """The mismatches by what they look like, the commonest first."""
    diagnoses: tuple[Diagnosis, ...]
    """The simplest explanations of all that the function did."""
    partial_diagnoses: tuple[Diagnosis, ...] = ()
    """Where none of those names a fault: the best explanation of some mismatches, then of the rest, and so on."""
    warnings: tuple[str, ...]
    """Why the answers are no whole test: they are only the start of the vectors, or repeat a few inputs."""
    accuracy: Accuracy | None
    """The errors, if a `Checker` was given `ulps`."""
    _text: str

    @property
    def mismatches(self) -> int:
        """How many cases were wrong."""
        return sum(group.count for group in self.groups)

    @property
    def passed(self) -> bool:
        """Whether every case was right, and there is no warning."""
        return not self.groups and not self.warnings

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self._text


def check(
    function: Callable[[Any], Any],
    source: FormatLike,
    target: FormatLike | Context | None = None,
    *,
    operation: str = "convert",
    bits: int | None = None,
    round: str | None = None,
    overflow: str | None = None,
    subnormals: str | None = None,
    tininess: str | None = None,
    like: str | None = None,
    exact_nan: bool = False,
    any_nan: bool = False,
    ulps: float | None = None,
    relative: float | None = None,
    count: int | None = None,
    seed: int = 0,
) -> Report:
    """Tests a function on arrays, for a cast or any `operation` of one operand, and names the fault if it has one.

    `function` gets flat NumPy arrays of `source`, and returns arrays or tensors of `target`, or of its codes. In a
    conversion to or from an integer of `bits` bits, that side has the narrowest dtype that holds it. The other options
    are those of a `Checker`, and say what was intended. The cases are every input of a source of up to 18 bits, and
    else every boundary and some drawn from `seed`. `count` sets their number: `2**32` is every f32.
    """
    rounding = _More(
        round=round, overflow=overflow, subnormals=subnormals, tininess=tininess, like=like, relative=relative
    )
    checker = Checker(
        operation, source, target, bits=bits, exact_nan=exact_nan, any_nan=any_nan, ulps=ulps, count=count, **rounding
    )
    format = target.format if isinstance(target, Context) else Format(source if target is None else target)
    size = max(8, 1 << ((bits or 64) - 1).bit_length()) // 8
    integers = f"{'u' if operation.endswith('unsigned') else 'i'}{size}"
    dtype = integers if operation.startswith("from_") else Format(source).dtype

    def call(data: Any) -> Any:
        values = data.view(dtype)
        shape = values.shape
        # The cases overflow on purpose.
        with np.errstate(all="ignore"):
            given = function(values)
        if operation.startswith("to_"):
            results, is_complex = np.asarray(given).astype(integers, casting="equiv"), False
        else:
            results, _, is_complex = _native.read(given, format, "the function's result")
        if is_complex:
            raise TypeError("the function's result is complex")
        if results.shape != shape:
            raise ValueError(f"the function returned the shape {results.shape} for an array of shape {shape}")
        return np.ascontiguousarray(results, results.dtype.newbyteorder("="))

    return _report(checker._native.run(call, seed))


def _report(summary: "_native._Summary") -> Report:
    def answer(results: list[Float | int]) -> Any:
        return results[0] if len(results) == 1 else tuple(results) or None

    text, cases, found, explanations, warnings, errors = summary
    groups = tuple(
        Group(description=it, count=count, operands=tuple(operands), expected=answer(right), actual=answer(got))
        for it, count, operands, right, got in found
    )
    every = [Diagnosis(description=it, causes=tuple(causes), count=count) for it, causes, count in explanations]
    whole, partial = (tuple(it for it in every if (it.count is None) == is_whole) for is_whole in (True, False))
    accuracy = Accuracy(largest=errors[0], operands=tuple(errors[1]), histogram=tuple(errors[2])) if errors else None
    return Report(
        cases=cases,
        groups=groups,
        diagnoses=whole,
        partial_diagnoses=partial,
        warnings=tuple(warnings),
        accuracy=accuracy,
        _text=text,
    )


@dataclass(frozen=True, kw_only=True)
class Case:
    """A test vector. It prints as a line of `everyfloat vectors`."""

    operands: tuple[int, ...]
    """The codes. A complex number has two, and a signed integer is in two's complement."""
    results: tuple[int, ...]
    flags: Flags
    _line: str = field(repr=False)

    def __str__(self) -> str:
        return self._line


def _case(line: str, operands: list[int], results: list[int], flags: int) -> Case:
    return Case(operands=tuple(operands), results=tuple(results), flags=Flags(flags), _line=line)


def _code(value: _Code) -> int:
    return value.to_bits() if isinstance(value, Float) else operator.index(value)


class Checker:
    """An operation as it was meant to work, which is fed answers one at a time, as in a test bench.

    `target` is the format of the results, or a `Context`, and `addend` that of the last operand of "fma", "dot" or
    "sum". Each defaults to the format before it. `bits` is the width of the integer in a conversion, and `terms` the
    number of terms in "dot" or "sum". The options of rounding are those of `Context`. Any quiet NaN matches any NaN, or
    those that an instruction set allows; `any_nan` allows all, and `exact_nan` only the expected one. With `ulps`, a
    result may be so many units in the last place from the exact value. `count` says how many vectors the test has.

    `relative` is a bound on the error over the exact value, and `ignore_flags` names flags that are not compared. With
    `round="stochastic"`, the last operand has `random_bits` random bits. A "dot" may have `second` factors in another
    format, and a `scale` for each `block` of factors. The operation "quantize" takes a `scheme`, with a `scale_rule`
    and a `tensor_divisor`: its operands are a block's values, and its results the scale and then the elements.

    A code is an `int`, a `Float`, or anything with `__index__`, such as the value of a signal in cocotb.
    """

    def __init__(
        self,
        operation: str,
        source: FormatLike,
        target: FormatLike | Context | None = None,
        *,
        addend: FormatLike | None = None,
        bits: int | None = None,
        terms: int | None = None,
        exact_nan: bool = False,
        any_nan: bool = False,
        ulps: float | None = None,
        count: int | None = None,
        **options: Unpack[_More],
    ) -> None:
        usual = Format(source if addend is None else addend)
        rounding: dict[str, Any] = dict(options)
        more = {name: rounding.pop(name, None) for name in _More.__optional_keys__ - _Rounding.__optional_keys__}
        if isinstance(ignored := more["ignore_flags"], Flags):
            more["ignore_flags"] = ",".join(str(flag.name) for flag in ignored)
        context, more["ulps"] = Context(usual if target is None else target, **rounding), ulps
        result, counts, nans = (context, context.format != usual), (bits, terms, count), (exact_nan, any_nan)
        self._native, self._count = _native.Checker(operation, (source, addend), result, counts, nans, more), count
        self.last_mismatch: str | None = None
        """The latest wrong answer beside the right one, in words."""

    def cases(self, *, hard: bool = True, count: int | None = None, seed: int = 0) -> Iterator[Case]:
        """The test vectors, with the hard ones by default. The report fails if the answers stop partway through."""
        return itertools.starmap(_case, self._native.cases(hard, self._count if count is None else count, seed))

    def expected(self, operands: Iterable[_Code]) -> Case:
        """These operands with their right answer. It counts nothing."""
        return _case(*self._native.expected([_code(it) for it in operands]))

    def add(self, operands: Iterable[_Code], result: _Result, flags: Flags | SupportsIndex | None = None) -> bool:
        """Counts an answer for any operands, and returns whether it is right. Flags are compared if they are given.

        Two results go in a tuple, and an "ilogb" without one is None. A value that has X or Z in it is wrong.
        """
        results = () if result is None else result if isinstance(result, tuple | list) else (result,)
        codes = [_code(it) for it in operands]
        if all(getattr(it, "is_resolvable", True) for it in (*results, flags)):
            raised = None if flags is None else flags.value if isinstance(flags, Flags) else operator.index(flags)
            mismatch = self._native.add(codes, [_code(it) % 2**128 for it in results], raised)
        else:
            mismatch = self._native.add(codes, None, None)
        self.last_mismatch = mismatch or self.last_mismatch
        return mismatch is None

    def report(self) -> Report:
        """Reports on the answers so far. Having none is an error, so that a test which ran nothing cannot pass."""
        return _report(self._native.report())


def vectors(
    operation: str,
    source: FormatLike,
    target: FormatLike | Context | None = None,
    *,
    addend: FormatLike | None = None,
    bits: int | None = None,
    terms: int | None = None,
    hard: bool = False,
    count: int | None = None,
    seed: int = 0,
    **options: Unpack[_More],
) -> Iterator[Case]:
    """The cases of `everyfloat vectors`, with their right answers. The formats and options are those of `Checker`.

    `hard` adds cases built by number theory. `count` sets the number of cases, and `seed` draws the random ones.
    """
    checker = Checker(operation, source, target, addend=addend, bits=bits, terms=terms, **options)
    return checker.cases(hard=hard, count=count, seed=seed)

"""Single values with their flags, and folding."""

import math
import pickle
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from oracles import normal

import everyfloat as ef
from everyfloat import Context, Flags, Float, _native

HALF = Context("f16")


def plain(result):
    return float(result.value), result.flags


def test_every_operation_is_a_declared_method():
    declared = {*Context.__annotations__, "to_signed", "to_unsigned", "dot", "sum"}
    assert declared == {name for name in _native.operations() if not name.startswith("compare_")}
    assert all(callable(getattr(HALF, name)) for name in declared)
    assert len({getattr(Context, name).__doc__.replace(name, "") for name in declared}) == len(declared)
    assert Context.hypot.__doc__.startswith("Gives the square root of x² + y².")


@pytest.mark.parametrize(
    "name, expected", {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}.items()
)
def test_arithmetic_matches_numpy(name, expected):
    for a, b in normal(200, 2):
        assert getattr(Context("f32"), name)(a, b).value.to_bits() == expected(a, b).view(np.uint32)


def test_flags():
    assert plain(HALF.add(1, 2)) == (3, Flags.NONE)
    assert plain(HALF.div(1, 0)) == (math.inf, Flags.DIVIDE_BY_ZERO)
    assert plain(HALF.mul(300, 300)) == (math.inf, Flags.OVERFLOW | Flags.INEXACT)
    assert plain(HALF.convert(1e-9)) == (0, Flags.UNDERFLOW | Flags.INEXACT)
    assert HALF.sqrt(-1) == (Float.from_bits("f16", 0x7E00), Flags.INVALID)
    just_below = 2.0**-14 * (1 - 2.0**-13)
    assert HALF.convert(just_below).flags == Flags.INEXACT
    assert Flags.UNDERFLOW in Context("f16", tininess="before-rounding").convert(just_below).flags


def test_operands_are_exact_whatever_their_formats():
    assert plain(Context("f16", round="up").add(ml_dtypes.bfloat16(1), 1e-300)) == (1 + 2.0**-10, Flags.INEXACT)
    assert plain(HALF.sub(2**100 + 1, np.float32(2.0**100))) == (1, Flags.NONE)
    assert plain(HALF.fma(np.int8(3), HALF.parse("0x1.8p1").value, -0.5)) == (8.5, Flags.NONE)
    tenth = Context("f128").parse("0.1").value
    assert Fraction(*tenth.as_integer_ratio()) == Fraction(round(Fraction(2**116, 10)), 2**116)


def test_results_of_other_kinds():
    assert HALF.compare("olt", 1, math.nan) == (False, Flags.NONE)
    assert HALF.compare_signalling("ult", 1, math.nan) == (True, Flags.INVALID)
    assert HALF.to_signed(-1e9, bits=8) == (-128, Flags.INVALID)
    assert HALF.to_unsigned(2.0**200, bits=201) == (2**200, Flags.NONE)
    assert plain(Context("f64").from_signed(-(2**200) - 1)) == (-(2.0**200), Flags.INEXACT)
    assert plain(Context("f32").from_unsigned(2**63)) == (2.0**63, Flags.NONE)
    assert (HALF.ilogb(12).value, HALF.ilogb(0).value, float(HALF.scalbn(3, -1).value)) == (3, None, 1.5)
    assert [float(part) for part in HALF.frexp(12).value] == [0.75, 4]
    assert [float(part) for part in HALF.complex_mul(1 + 2j, (3, 4)).value] == [-5, 10]


def test_floats_and_contexts_print_and_pickle():
    largest = ef.Format("e4m3fn").largest
    assert (repr(largest), largest.to_exact_decimal()) == ("<Float f8E4M3FN(0x7E) = 448>", "448")
    assert HALF.convert(0.0).value != HALF.convert(-0.0).value
    context = Context("half", round="odd", tininess="before-rounding")
    assert repr(context) == "Context('f16', round='odd', tininess='before-rounding')"
    assert context != HALF
    for value in (largest, context, Context(context, overflow="saturate"), HALF.div(1, 3)):
        copy = pickle.loads(pickle.dumps(value))
        assert (type(copy), copy, hash(copy)) == (type(value), value, hash(value))


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda: HALF.add(1), TypeError, "add takes 2 operands, not 1"),
        (lambda: HALF.sqrt("2"), TypeError, "Context.parse"),
        (lambda: HALF.sqrt(Fraction(1, 3)), TypeError, "not Fraction"),
        (lambda: HALF.sqrt({2}), TypeError, "not set"),
        (lambda: HALF.sqrt(np.complex64(1)), TypeError, "real operand"),
        (lambda: HALF.sqrt(2**200 + 1), ValueError, "from_signed"),
        (lambda: HALF.from_unsigned(-1), ValueError, "negative"),
        (lambda: HALF.to_signed(1, bits=2**31), ValueError, "bits must be"),
        (lambda: HALF.parse("1..2"), ValueError, "expected|unexpected"),
        (lambda: Float.from_bits("fp4", 16), ValueError, "does not fit in the 4 bits"),
        (lambda: Context("f16", round="random"), ValueError, "unknown rounding mode"),
        (lambda: ef.Format.define(exponent_bits=40, precision=3), ValueError, "exponent"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_comparison_is_as_true_as_its_value():
    assert HALF.compare("olt", 1, 2) and not HALF.compare("olt", 2, 1)


def test_folding():
    with pytest.raises(ValueError, match="not the name of a file"):
        ef.fold("samples/kernel.mlir")
    text = "%x = arith.constant 2.0 : f16\n%y = math.sqrt %x : f16 // é"
    assert ef.fold(text) == "%x = arith.constant 2.0 : f16\n%y = arith.constant 1.414 : f16 // é"
    assert ef.fold(text, exact=True) == text
    with pytest.raises(ValueError, match="line 2, column "):
        ef.fold("// é\n%x = arith.constant dense<[1.0, > : tensor<2xf32>\n%y = math.sqrt %x : tensor<2xf32>")

"""A stochastic context rounds each exact result by the documented random bits. Fractions give the exact results."""

import math
import operator
import pickle
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import everyfloat as ef
from everyfloat import Context, Flags


def draw(seed, index):
    """As docs/rounding.md defines it."""

    def mix(z):
        z = (z + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    key = mix(mix(seed) ^ index >> 32)
    x = (index + key) % 2**32
    x = (x ^ x >> 16) * 0x7FEB352D % 2**32
    x = (x ^ x >> 15 ^ key >> 32) * 0x846CA68B % 2**32
    return (x ^ x >> 16) >> 8


def rounded(exact, dtype, random):
    info, size = ml_dtypes.finfo(dtype), abs(exact)
    binade = size.numerator.bit_length() - size.denominator.bit_length()
    unit = Fraction(2) ** (max(binade - (size < Fraction(2) ** binade), info.minexp) - info.nmant)
    return math.copysign(float((math.floor(size / unit * 2**24) + random >> 24) * unit), exact)


OPERATIONS = {"add": operator.add, "mul": operator.mul, "div": operator.truediv, "fma": lambda a, b, c: a * b + c}


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e5m2, ml_dtypes.bfloat16, np.float32, np.float64])
@pytest.mark.parametrize("name", OPERATIONS)
def test_arrays_and_single_values(name, dtype):
    rng, context = np.random.default_rng(1), Context(dtype, round="stochastic")
    shape = (3 if name == "fma" else 2, 50, 50)
    operands = (rng.uniform(0.5, 1, shape) * rng.choice([-4, -1, 2**-7, 2**-13, 1], shape)).astype(dtype)
    operands[1] = np.abs(operands[1].astype(float)).clip(2**-7).astype(dtype)
    exact = [OPERATIONS[name](*map(Fraction, row)) for row in operands.reshape(shape[0], -1).T.astype(float).tolist()]
    wanted = [rounded(it, dtype, draw(9, index)) if it else 0 for index, it in enumerate(exact)]
    found = getattr(context, name)(*map(np.asfortranarray, operands), seed=9)
    assert found.value.astype(float).ravel().tolist() == wanted
    assert found.flags & ~Flags.UNDERFLOW == Flags.INEXACT
    assert float(getattr(context, name)(*operands[:, 0, 0], seed=9).value) == wanted[0]
    assert getattr(context, name)(*operands, out=operands[0], seed=9).value.astype(float).ravel().tolist() == wanted


def test_sums_literals_and_complex_numbers():
    context, third = Context("bf16", round="stochastic"), Fraction(1, 3)
    for seed in range(40):
        wanted = [rounded(Fraction(1025, 4), ml_dtypes.bfloat16, draw(seed, index)) for index in range(2)]
        assert float(context.sum([256.0, 0.25], seed=seed).value) == wanted[0]
        assert float(context.parse("256.25", seed=seed).value) == wanted[0]
        assert context.dot(np.ones((2, 2)), np.array([256, 0.25]), axis=1, seed=seed).value.tolist() == wanted
        assert [float(it) for it in context.complex_add(256 + 256j, 0.25 + 0.25j, seed=seed).value] == wanted
        parts = context.complex_add(np.array([256 + 256j]), 0.25 + 0.25j, seed=seed).value
        assert parts.view(ml_dtypes.bfloat16).tolist() == wanted
        assert float(context.div(1, 3, seed=seed).value) == rounded(third, ml_dtypes.bfloat16, draw(seed, 0))


@pytest.mark.parametrize("wrap", [float, lambda x: np.full(200, x)])
def test_flags(wrap):
    context = Context("f16", round="stochastic")
    assert context.add(wrap(1), 2).flags == Flags(0)
    assert context.div(wrap(1), 0).flags == Flags.DIVIDE_BY_ZERO
    assert context.mul(wrap(2**-20), 0.3).flags == Flags.UNDERFLOW | Flags.INEXACT
    assert context.add(wrap(65504), 31.999, seed=0).flags == Flags.OVERFLOW | Flags.INEXACT
    assert context.add(wrap(65504), 2**-30, seed=0).flags == Flags.INEXACT
    assert np.all(np.asarray(context.next_up(wrap(1)).value, float) == 1 + 2**-10)


def test_each_call_draws_anew_and_the_mode_travels_with_the_context():
    context, x = pickle.loads(pickle.dumps(Context("bf16", round="stochastic"))), np.full(1000, 257.0)
    assert (context.convert(x).value != context.convert(x).value).any()
    assert (
        set(ef.cast(x, context).tolist()) == set(Context(context, overflow="saturate").convert(x).value) == {256, 258}
    )
    with pytest.raises(ValueError, match="only to"):
        Context("bf16").add(1.0, 2.0, seed=1)
    with pytest.raises(ValueError, match="f128 is too wide"):
        Context("f128", round="stochastic").add(1.0, 2.0)
    with pytest.raises(ValueError, match="no stochastic"):
        ef.matmul(np.eye(2), np.eye(2), to=context)


def test_given_random_bits():
    rng = np.random.default_rng(2)
    x, bits = rng.normal(size=(300, 70)).astype(np.float32).T, rng.integers(1 << 16, size=(70, 300), dtype=np.uint16)
    found = ef.cast(x, "bf16", round="stochastic", random=bits, random_bits=16)
    assert np.array_equal(found.view(np.uint16), x.view(np.uint32) + bits >> 16)
    with pytest.raises(ValueError, match="does not fit in 8 bits"):
        ef.cast(x, "bf16", round="stochastic", random=bits, random_bits=8)
    checker = ef.Checker("convert", "f32", "bf16", round="stochastic", random_bits=16, ignore_flags=Flags.INEXACT)
    assert checker.add([0x3F804000, 0xC000], 0x3F81, 0) and not checker.add([0x3F804000, 0xBFFF], 0x3F81, 0)

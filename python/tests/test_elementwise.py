"""The operations of `Context` on arrays."""

import numpy as np
import pytest
from oracles import DTYPES, NARROW, assert_same, codes, every_code, normal

import everyfloat as ef
from everyfloat import Context, Flags, _native

HALF, SINGLE = Context("f16"), Context("f32")
BASIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}


@pytest.mark.parametrize("name", ["f16", "f32", "f64"])
def test_arithmetic_matches_numpy(name):
    a, b = normal(2, 5000).astype(DTYPES[name])
    for operation, expected in BASIC.items():
        value, flags = getattr(Context(name), operation)(a / 3, b)
        assert_same(value, expected(a / 3, b))
        assert Flags.INEXACT in flags
    assert_same(Context(name).compare("olt", a, b).value, a < b)
    assert_same(Context(name).to_signed(a * 100, bits=16).value, np.rint(a * 100).astype(np.int16))


@pytest.mark.parametrize("name", ["f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f6E3M2FN", "f4E2M1FN"])
def test_every_pair_matches_ml_dtypes(name):
    x = every_code(name)
    with np.errstate(all="ignore"):
        for operation in ("add", "sub", "mul"):
            found, expected = getattr(Context(name), operation)(x[:, None], x).value, BASIC[operation](x[:, None], x)
            assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
            assert ((codes(found) == codes(expected)) | np.isnan(found) & np.isnan(expected)).all()


def operands_of(operation):
    x, y, z = normal(3, 70)
    x[:4] = [0, np.inf, np.nan, 1e-7]
    if operation.startswith("complex_"):
        return [x + 1j * y, y + 1j * z] if operation[8:] in BASIC else [y + 1j * z]
    integers = {"from_signed": [np.arange(-35, 35) * 1001], "from_unsigned": [np.arange(70, dtype="u2") * 77]}
    integers |= dict.fromkeys(["scalbn", "powi"], [x, np.arange(-35, 35, dtype="i1")])
    return integers.get(operation, [x, y.astype("bfloat16"), z.astype("f8")])


# The arrays of dot and sum are terms, not elements.
@pytest.mark.parametrize("operation", [it for it in _native.operations() if it not in ("dot", "sum")])
def test_each_element_is_what_a_single_value_gives(operation):
    operands = operands_of(operation)
    while True:
        try:
            found, flags = SINGLE._run(operation, *operands)
            break
        except TypeError as error:
            assert "operands, not" in str(error)
            operands.pop()
    expected = [SINGLE._run(operation, *each) for each in zip(*operands, strict=True)]
    assert int(flags) == np.bitwise_or.reduce([int(it.flags) for it in expected])
    parts = found if isinstance(found, tuple) else (found.real, found.imag) if found.dtype.kind == "c" else (found,)
    for index, (value, _) in enumerate(expected):
        for part, wanted in zip(parts, value if isinstance(value, tuple) else (value,), strict=True):
            if isinstance(wanted, ef.Float):
                assert part[index].view("u4") == wanted.to_bits()
            else:
                assert part[index] == ([-(2**31), 2**31 - 1, -(2**31)][index] if wanted is None else wanted)


@pytest.mark.parametrize(
    "shapes", [((3, 1, 50), (40, 1)), ((100,), ()), ((1,), (70,)), ((1, 1), (1,)), ((0, 3), (3,)), ((0,), (1,))]
)
def test_broadcasting(shapes):
    a, b = (normal(*shape) for shape in shapes)
    assert_same(SINGLE.sub(a, b).value, a - b)


def test_strides_byte_order_and_lists():
    a = normal(300, 200)
    for x, y in [(a.T, a.T), (a.T, a.T.copy()), (a[::-1, ::2], a[:, 1::2]), (a.astype(">f4"), a[0])]:
        assert_same(SINGLE.mul(x, y).value, x * y)
    assert SINGLE.mul(a.T, a.T).value.flags.f_contiguous
    assert HALF.add([1, 2], (0.5, 0.25)).value.tolist() == [1.5, 2.25]
    assert HALF.scalbn([1.0], [[1], [2]]).value.tolist() == [[2], [4]]


def test_a_single_value_counts_exactly():
    x = np.full(100, 2048, np.float16)
    assert (HALF.add(x, 1 + 2**-40).value == 2050).all() and (HALF.add(x, 1).value == 2048).all()
    assert np.signbit(HALF.copysign(x.astype("float8_e5m2fnuz"), -0.0).value).all()
    assert SINGLE.complex_mul(np.complex64([1 + 2j]), 1j).value == -2 + 1j
    assert SINGLE.complex_abs((np.float16([3, 5]), np.int8([4, 12]))).value.tolist() == [5, 13]
    assert Context("e5m2").complex_conj(np.float32([2])).value.tolist() == [[2, 0]]


def test_integers():
    big = np.array([2**62 + 2**38 + 1, -3])
    assert ef.cast(big, "f32").tolist() == [2**62 + 2**39, -3] == SINGLE.add(big, 0.0).value.tolist()
    assert_same(ef.cast(np.arange(-128, 128, dtype="i1"), "bf16"), np.arange(-128, 128).astype("bfloat16"))
    assert ef.cast(np.int32([2049]), "f16", round="up") == 2050
    assert ef.cast(np.int8([0x38]), "f32", source="f8E4M3FN") == 1
    assert SINGLE.from_unsigned(np.uint64([2**64 - 1])).value == 2.0**64
    value, flags = HALF.to_signed(np.float32([-1e9, -2.5, 1e9] * 20), bits=12)
    assert (value.dtype, value[:3].tolist(), flags) == (np.int16, [-2048, -2, 2047], Flags.INVALID | Flags.INEXACT)
    assert int(flags) == 0x11


def test_codes_of_a_format_without_a_dtype():
    fp7 = ef.Format.define(exponent_bits=3, precision=4, infinity=False, nan="none")
    sums = Context(fp7).add(ef.cast([1.0, 20.0], fp7), np.float32([0.5, 20]), source=fp7).value
    assert ef.cast(sums, "f32", source=fp7).tolist() == [1.5, 30]


@pytest.mark.parametrize("threads", [1, 3])
def test_out_may_be_an_operand(threads):
    a, b = normal(2, 1_100_000)
    expected = (a + b) * (a + b)
    assert SINGLE.add(a, b, out=a, threads=threads).value is a
    SINGLE.mul(a[::-1], a[::-1], out=a[::-1], threads=threads)
    assert_same(a, expected)
    fractions, exponents = np.frexp(b[:20_000])
    out = b[:20_000], np.empty(40_000, np.int32)[::2]
    assert SINGLE.frexp(out[0], out=out, threads=threads).value is out
    assert (out[0] == fractions).all() and (out[1] == exponents).all()


def test_out_may_be_larger_or_hold_codes():
    assert HALF.add(1, [1.0, 2.0], out=np.empty((2, 2), "u2")).value.tolist() == [[0x4000, 0x4200]] * 2
    assert HALF.from_signed(3, out=np.empty(40, "f2")).value.tolist() == [3] * 40


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda x: SINGLE.add(x, x[:3], out=x), ValueError, r"shapes \(8,\) and \(3,\) do not broadcast"),
        (lambda x: SINGLE.add(x, x, out=x[:1]), ValueError, r"out has shape \(1,\), but the result has shape \(8,\)"),
        (lambda x: SINGLE.frexp(x, out=(x, x.view("i4"))), ValueError, "outputs overlap"),
        (lambda x: SINGLE.frexp(x, out=x), TypeError, "one array for each result"),
        (lambda x: SINGLE.neg(x, out=np.broadcast_to(x, 8)), ValueError, "read-only"),
        (lambda x: HALF.neg(x, out=x), TypeError, "does not hold f16"),
        (lambda x: HALF.compare("olt", x, 1, out=x), TypeError, "the result has bool"),
        (lambda x: HALF.to_signed(x, bits=65), ValueError, "from 1 to 64"),
        (lambda x: HALF.neg(x.view("u4")), TypeError, "source=.*from_unsigned"),
        (lambda x: ef.cast(x.view("u4"), "f16"), TypeError, "source=.*from_unsigned"),
        (lambda x: HALF.neg(x.view("c8")), TypeError, "takes real values"),
        (lambda x: HALF.from_signed(x), TypeError, "array of integers"),
        (lambda x: HALF.from_unsigned([-1]), ValueError, "negative"),
        (lambda x: HALF.neg(x, threads=0), ValueError, "threads"),
        (lambda x: Context("f16", like="torch").neg(x), ValueError, "like="),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(call, error, message):
    x = normal(8)
    with pytest.raises(error, match=message):
        call(x)
    assert_same(x, normal(8))


@pytest.mark.torch
@pytest.mark.parametrize("name", ["bf16", "f16"])
def test_tensors(name):
    import torch

    a, b = torch.from_numpy(normal(2, 30, 40)).to(getattr(torch, np.dtype(NARROW[name]).name))
    context = Context(name)
    assert torch.equal(context.mul(a, b[0]).value, a * b[0])
    assert torch.equal(context.compare("oge", 0.5, b).value, 0.5 >= b)
    assert torch.equal(context.from_signed(torch.arange(999)).value, torch.arange(999).to(a.dtype))
    expected = a + b
    assert context.add(a, b, out=b).value is b and torch.equal(b, expected)

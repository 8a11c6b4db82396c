"""Dot products and matrix products, against exact fractions and values worked out from the units' rules."""

import math
import pickle
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from oracles import DTYPES, assert_same

import everyfloat as ef

RANDOM = np.random.default_rng(0)


def sample(dtype, *shape):
    return (RANDOM.standard_normal(shape) * 2.0 ** RANDOM.integers(-6, 3, shape)).astype(dtype)


def fractions(x):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(x).astype(np.float64))


def nearest(exact):
    """Python rounds a fraction correctly."""
    return np.asarray(exact, object).astype(np.float64)


@pytest.mark.parametrize("name", ["f4E2M1FN", "f8E4M3FN", "f8E5M2FNUZ", "bf16", "f16", "f32", "f64"])
def test_each_sum_is_rounded_once(name):
    a, b, c = sample(DTYPES[name], 7, 33), sample("f8", 33, 17), sample("f4", 17)
    assert_same(ef.matmul(a, b, c, "f64"), nearest(fractions(a) @ fractions(b) + fractions(c)))


@pytest.mark.parametrize(
    "left, right",
    [((5,), (5,)), ((5,), (5, 3)), ((4, 5), (5,)), ((2, 1, 4, 5), (3, 5, 2)), ((5,), (2, 5, 3)), ((2, 4, 5), (5,))]
    + [((0, 5), (5, 3)), ((4, 0), (0, 3)), ((0, 4, 5), (5, 3))],
)
def test_shapes_combine_as_in_numpy(left, right):
    a, b = (RANDOM.integers(-9, 9, shape).astype("f4") for shape in (left, right))
    c = RANDOM.integers(1, 9, np.shape(a @ b)).astype("f4")
    assert_same(ef.matmul(a, b, c), np.asarray(a @ b + c))
    assert ef.matmul_error_bound(a, b, c).shape == c.shape


def test_strides_byte_order_and_threads_change_nothing():
    a, b = sample("f4", 150, 140), sample("f4", 140, 130)
    expected = ef.matmul(a, b, threads=1)
    for x in (np.asfortranarray(a), np.repeat(a, 2, axis=1)[:, ::2], a.astype(">f4"), a[::-1].copy()[::-1]):
        assert_same(ef.matmul(x, np.asfortranarray(b), threads=2), expected)


def test_options_of_rounding():
    a, b = np.float32([[1, 2**-60]]), np.float32([[448], [1]])
    assert ef.matmul(a, b, to="bf16", round="up").tolist() == [[450]]
    assert np.isnan(ef.matmul(a, b, to="f8E4M3FN", round="up"))
    assert ef.matmul(a, b, to=ef.Context("f8E4M3FN", round="up"), overflow="saturate").tolist() == [[448]]


@pytest.mark.parametrize("scheme", ["mxfp4", "mxfp8", "nvfp4", "fp8-channel", "fp8-tensor", "fp8-block"])
def test_scaled_arrays(scheme):
    def exact(x):
        scales = x.scales.reshape(-1, 1) if x.scales.ndim < 2 else x.scales
        values = fractions(x.elements) * np.repeat(fractions(scales), 64 // scales.shape[1], axis=1)
        return values / Fraction(float(x.tensor_divisor or 1))

    weights = sample("f4", 5, 64)
    x, w, plain = ef.quantize(sample("f4", 3, 64), scheme), ef.quantize(weights, scheme), sample("f2", 3, 64)
    expected = nearest(exact(x) @ exact(w).T)
    assert_same(ef.matmul(x, w.T, to="f64"), expected)
    assert_same(ef.matmul(x, ef.quantize(weights.T, scheme, axis=0), to="f64"), expected)
    assert_same(ef.matmul(plain, w.T, to="f64"), nearest(fractions(plain) @ exact(w).T))
    assert_same(ef.dequantize(w.T, "f32"), ef.dequantize(w, "f32").T)


def test_units_keep_their_own_bits():
    # Beside 2^16, Ada's 13 bits keep multiples of 8, and Blackwell's 25 keep everything.
    x = np.tile(np.array([256, 3, 1], ml_dtypes.float8_e4m3fn), (4, 1))
    for unit, expected in {"ada-mma": 65544, "blackwell-tcgen05": 65546}.items():
        assert_same(ef.matmul(x, x.T, like=unit), np.full((4, 4), expected, "f4"))
        context = pickle.loads(pickle.dumps(ef.Context("f32", like=unit)))
        assert float(context.dot(x[0], x[0]).value) == float(context.dot(list(x[0]), list(x[0])).value) == expected
    assert ef.matmul(x[0], x[0], 8.0, like="ada-mma") == 65552
    assert ef.matmul(x[0], x[0], to="f16", like="ada-mma") == np.inf


def test_tf32_ignores_the_low_bits():
    x = np.float32([1 + 2**-10 - 2**-23])
    assert ef.matmul(x, x, like="ampere-mma", source="tf32") == 1


def test_a_unit_of_your_own(tmp_path):
    rule = "inputs = ['f16']\naccumulator = 'f32'\nblock = 2\nkept_bits = 3\nrounding = 'toward-zero'"
    (tmp_path / "unit.toml").write_text(f"name = 'mine'\n[[rules]]\n{rule}")
    assert ef.matmul(np.float16([16, 3]), np.float16([1, 1]), like=tmp_path / "unit.toml") == 18
    with pytest.raises(OSError, match="missing.toml"):
        ef.matmul([1.0], [1.0], like=tmp_path / "missing.toml")


def test_dot_and_sum():
    double, terms = ef.Context("f64"), RANDOM.standard_normal(1000) * 10.0 ** RANDOM.integers(-30, 30, 1000)
    for given in (terms, terms.tolist()):
        assert float(double.sum(given, 0.5).value) == math.fsum([*terms, 0.5])
        value, flags = double.dot(given, given[::-1])
        assert (float(value), flags) == (float(fractions(terms) @ fractions(terms[::-1])), ef.Flags.INEXACT)
    for empty in ([], np.zeros(0)):
        assert float(double.sum(empty, 3).value) == float(double.dot(empty, empty, 3).value) == 3
    assert double.dot([0.0], [math.inf]).flags == ef.Flags.INVALID
    tiny = ef.Context("f128").parse("0x1p-2000").value
    assert ef.Context("tf32", round="up").dot(np.ones(1), np.ones(1), tiny).value.to_bits() == 0x1FC01


def test_numpy_is_within_the_bound_and_half_precision_is_not():
    a, b = sample("f4", 20, 300), sample("f4", 300, 20)
    exact, bound = ef.matmul(a, b, to="f64"), ef.matmul_error_bound(a, b)
    np.testing.assert_allclose(bound, 301 * 2.0**-23 * (abs(a) @ abs(b)), rtol=1e-4)
    assert (abs(a @ b - exact) <= bound).all() and (abs((a @ b).astype("f2") - exact) > bound).any()


def test_a_checker_names_the_unit():
    checker = ef.Checker("dot", "f16", addend="f32", terms=16, like="hopper-mma")
    for case in ef.vectors("dot", "f16", addend="f32", terms=16, like="volta-mma", count=200):
        checker.add(case.operands, case.results[0])
    assert [str(it) for it in checker.report().diagnoses] == ['adds as volta-mma does (like="volta-mma")']


HALF = np.ones((2, 2), "f2")


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: ef.matmul(HALF, np.ones((3, 2))), ValueError, r"shapes \(2, 2\) and \(3, 2\)"),
        (lambda: ef.matmul(np.ones((2, 1, 1)), np.ones((3, 1, 1))), ValueError, "cannot multiply"),
        (lambda: ef.matmul(HALF, 2.0), ValueError, "cannot multiply"),
        (lambda: ef.matmul(HALF, HALF, np.ones(3)), ValueError, "c has the shape"),
        (lambda: ef.matmul(HALF.astype("c8"), HALF), TypeError, "complex"),
        (lambda: ef.matmul(HALF.view("u2"), HALF), TypeError, "source"),
        (lambda: ef.matmul(HALF.astype("f4"), HALF, like="volta-mma"), ValueError, "it takes f16 into f32"),
        (lambda: ef.matmul(HALF, HALF, HALF, like="volta-mma"), ValueError, "in one format"),
        (lambda: ef.matmul(HALF, HALF, like="volta-mma", round="up"), ValueError, "does not apply"),
        (lambda: ef.matmul(HALF, HALF, like="volta"), ValueError, "volta-mma"),
        (lambda: ef.matmul(HALF, HALF, like="torch"), ValueError, "casts alone"),
        (lambda: ef.matmul(ef.quantize(HALF, "mxfp8"), HALF, like="ada-mma"), ValueError, "no scaled matrix"),
        (lambda: ef.Context("f32").dot([1.0], [1.0, 2.0]), ValueError, "one length"),
        (lambda: ef.Context("f32").dot(HALF, HALF), ValueError, "use matmul"),
        (lambda: ef.Context("f32", like="ada-mma").add(1, 2), ValueError, "only dot"),
        (lambda: ef.Context("f32", like="ada-mma").sum(HALF[0]), ValueError, "only dot"),
        (lambda: ef.cast(HALF, "f32", like="ada-mma"), ValueError, "only dot"),
        (lambda: ef.cast(HALF, ef.Context("f32", like="ada-mma")), ValueError, "only dot"),
        (lambda: ef.vectors("dot", "f16"), ValueError, "terms"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.torch
def test_tensors():
    import torch

    a, b = (torch.randint(-8, 8, shape).float() for shape in [(2, 5, 40), (7, 40)])
    for dtype in (torch.bfloat16, torch.float8_e4m3fn):
        for like in (None, "hopper-wgmma"):
            assert torch.equal(ef.matmul(a.to(dtype), b.to(dtype).T, like=like), a @ b.T)
    assert torch.equal(ef.matmul(a, b.T, to=torch.bfloat16), (a @ b.T).bfloat16())
    scaled = ef.quantize(b, "mxfp8")
    assert torch.equal(ef.matmul(a, scaled.T), a @ b.T)
    assert ef.matmul_error_bound(a, b.T).dtype == torch.float64

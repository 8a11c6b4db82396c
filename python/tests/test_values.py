"""Casts give the values of ml_dtypes and gfloat, in every format that those have."""

import functools
import pickle
from fractions import Fraction

import gfloat
import ml_dtypes
import numpy as np
import pytest
from oracles import DTYPES, GFLOAT, NARROW, assert_same, codes, every_code, normal, singles

import everyfloat as ef

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

MODES = {
    "nearest-even": gfloat.RoundMode.TiesToEven,
    "nearest-away": gfloat.RoundMode.TiesToAway,
    "toward-zero": gfloat.RoundMode.TowardZero,
    "up": gfloat.RoundMode.TowardPositive,
    "down": gfloat.RoundMode.TowardNegative,
}


def assert_same_values(found, expected):
    is_nan = np.isnan(expected)
    np.testing.assert_array_equal(np.isnan(found), is_nan)
    assert_same(found[~is_nan], expected[~is_nan])


def test_every_float_of_ml_dtypes_is_covered():
    theirs = {getattr(ml_dtypes, name) for name in ml_dtypes.__all__ if "float" in name}
    assert theirs == set(NARROW.values()) - {np.float16}


@pytest.mark.parametrize("name", DTYPES)
def test_encoding_matches_ml_dtypes(name):
    x = singles()
    if name.startswith(("f4", "f6")):
        x = x[~np.isnan(x)]  # It makes NaN a zero, where we give the largest value.
    if name == "f8E8M0FNU":
        x = x[~((0 < x) & (x < 2.0**-126))]  # It rounds the subnormals of f32 by a rule of its own.
    assert_same_values(ef.cast(x, name), x.astype(DTYPES[name]))


@pytest.mark.parametrize("name", NARROW)
def test_decoding_matches_ml_dtypes(name):
    x = every_code(name)
    assert_same_values(ef.cast(x, "f32"), x.astype(np.float32))
    assert_same_values(ef.cast(codes(x), np.float64, source=name), x.astype(np.float64))


@pytest.mark.parametrize("name", GFLOAT)
def test_rounding_matches_gfloat(name):
    info = GFLOAT[name]
    x = singles()[::7].astype(np.float64)
    x = np.concatenate([x, x * (1 + 2.0**-40)])
    x = x[np.isfinite(x) if info.is_signed else np.isfinite(x) & (x > 0)]
    if name == "f8E8M0FNU":
        # Its ties go to the even code and ours go up, and it underflows to NaN.
        x = x[(x >= 2.0**-127) & (np.frexp(x)[0] != 0.75)]
    for round, mode in MODES.items():
        expected = gfloat.round_ndarray(info, x, mode, sat=True)
        assert_same(ef.round_to(x, name, round=round, overflow="saturate"), expected)
        found = codes(ef.cast(x, name, round=round, overflow="saturate"))
        assert_same(gfloat.decode_ndarray(info, found.astype(np.uint64)), expected)


def test_a_double_is_rounded_once():
    assert codes(ef.cast([1 + 2.0**-11 + 2.0**-40], "f16")) == [0x3C01]
    assert ef.cast([0.5, 2**60 + 1], "f32", round="up").tolist() == [0.5, 2**60 + 2**37]
    assert ef.cast([1, 2**60], "f32").tolist() == [1, 2**60]


def test_tf32_is_held_in_float32():
    found = ef.cast(np.float32([1 + 2.0**-11, 1 + 3 * 2.0**-11]), "tf32")
    assert_same(found, np.float32([1, 1 + 2.0**-9]))
    assert_same(ef.cast(found, "f64", source="tf32"), found.astype(np.float64))


def test_formats_without_a_dtype_are_codes():
    assert_same(ef.cast([1.0, -np.inf], "binary8p4se"), np.uint8([0x40, 0xFF]))
    assert ef.cast([0x40, 0xFF], "f32", source="binary8p4se").tolist() == [1, -np.inf]
    quad = ef.cast([1.0], "f128")
    assert quad.tobytes() == (0x3FFF << 112).to_bytes(16, "little")
    assert ef.cast(quad, "f16", source="f128").tolist() == [1]


def test_longdouble_keeps_its_precision():
    x = np.longdouble([1, 2]) / 3
    assert_same(ef.cast(x, "f64"), x.astype(np.float64))
    assert (ef.cast(ef.cast(x, "f128"), np.longdouble, source="f128") == x).all()


def test_complex_arrays_go_part_by_part():
    parts = normal(5, 3, 2)
    z = parts.view(np.complex64)[..., 0]
    assert_same(ef.cast(z, "f64"), z.astype(np.complex128))
    assert_same(ef.cast(z, "f16"), parts.astype(np.float16).view(ml_dtypes.complex32)[..., 0])
    assert_same(ef.cast(z.T, "e5m2"), parts.transpose(1, 0, 2).astype(NARROW["f8E5M2"]))
    assert_same(ef.cast(z.astype(">c8"), "f32"), z)
    assert_same(ef.round_to(z, "e5m2"), parts.astype(NARROW["f8E5M2"]).astype("f4").view("c8")[..., 0])


def test_subnormals_can_be_flushed():
    x = np.float32([2.0**-20, 1])
    assert ef.round_to(x, "f16").tolist() == x.tolist()
    assert ef.round_to(x, "f16", subnormals="flush-results").tolist() == [0, 1]


def test_a_context_stands_for_its_options():
    context = pickle.loads(pickle.dumps(ef.Context("e4m3fn", round="up", overflow="saturate")))
    assert ef.round_to([1.01, 1e9], context).tolist() == [1.125, 448]
    assert ef.round_to([1.01, 1e9], context, round="down").tolist() == [1, 448]


def test_a_call_with_its_options_pickles():
    encode = pickle.loads(pickle.dumps(functools.partial(ef.cast, to=ef.Format("f16"), round="up")))
    assert encode([1.0001]).tolist() == [1 + 2.0**-10]


def test_stochastic_rounding_is_unbiased_and_seeded():
    x = np.full(100_000, 1 + 0.125 / 4, np.float32)
    found = ef.round_to(x, "e4m3fn", round="stochastic", seed=1)
    assert set(found.tolist()) == {1, 1.125}
    assert abs((found > 1).mean() - 0.25) < 0.007  # Five standard deviations.
    assert (found != ef.round_to(x, "e4m3fn", round="stochastic", seed=2)).any()
    assert_same(ef.cast(x, "e4m3fn", round="stochastic", seed=1).astype(np.float32), found)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_stochastic_rounding_ignores_chunks_strides_and_threads(dtype):
    x = normal(1200, 2000).view(dtype)
    whole = ef.cast(x, "bf16", round="stochastic", seed=3, threads=1)
    assert_same(ef.cast(x, "bf16", round="stochastic", seed=3, threads=3), whole)
    assert_same(ef.cast(np.asfortranarray(x), "bf16", round="stochastic", seed=3), whole)
    assert_same(ef.cast(x[7:9], "bf16", round="stochastic", seed=3, offset=x[:7].size), whole[7:9])


@pytest.mark.parametrize("name", DTYPES)
def test_finfo_matches_ml_dtypes(name):
    ours, theirs = ef.finfo(name), ml_dtypes.finfo(DTYPES[name])
    assert ours.dtype == theirs.dtype
    for field in "bits nexp nmant minexp maxexp eps max min tiny smallest_normal smallest_subnormal".split():
        assert getattr(ours, field) == float(getattr(theirs, field)), field


def test_finfo_is_exact_beyond_float():
    quad = pickle.loads(pickle.dumps(ef.finfo("f128")))
    assert (quad.max, quad.smallest_subnormal) == (2**16384 - 2**16271, Fraction(1, 2**16494))


def test_formats_are_found_by_any_name_and_pickle():
    for spelling in ("F8_E4M3", "e4m3fn", NARROW["f8E4M3FN"], np.dtype("float8_e4m3fn"), ef.Format("f8E4M3FN")):
        assert repr(ef.Format(spelling)) == "Format('f8E4M3FN')"
    own = ef.Format.from_toml('name = "f5"\nexponent_bits = 2\nprecision = 3\nbias = 1\ninfinity = false\nnan = "none"')
    assert own == ef.Format.define(exponent_bits=2, precision=3, infinity=False, nan="none")
    assert ef.round_to([100.0, 0.3], own).tolist() == [7, 0.25]
    for format in [*ef.formats(), own, ef.Format("binary8p1ue")]:
        copy = pickle.loads(pickle.dumps(format))
        assert (copy, hash(copy), copy.name) == (format, hash(format), format.name)


@pytest.mark.parametrize("specification", [".1e", ".3f", "+010.2f", ">12,.1f", ".3", "G", ".0%"])
def test_a_float_takes_the_specifications_of_float(specification):
    for number in 3.140625, -1234.0, 0.0, float("inf"), float("nan"):
        assert format(ef.Context("f16").convert(number).value, specification) == format(number, specification)


def test_a_specification_keeps_the_digits_of_any_format():
    third, tenth = ef.Context("f128").div(1, 3).value, ef.Context("bf16").parse("0.1").value
    assert f"{third:.30f} {tenth} {tenth:>5} {tenth:.6f}" == "0." + "3" * 30 + " 0.1   0.1 0.100098"
    assert ef.Context("f32").parse("-snan(0x12)").value.to_c_literal() == "-snan(0x12)"

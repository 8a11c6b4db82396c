"""`like` and `check`."""

import pickle

import numpy as np
import pytest
from oracles import DTYPES, NARROW, assert_same, codes, singles

import everyfloat as ef


@pytest.mark.parametrize("name", DTYPES)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_like_ml_dtypes_gives_its_every_bit(name):
    assert_same(ef.cast(singles(), name, like="ml_dtypes"), singles().astype(DTYPES[name]))


@pytest.mark.torch
@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu"])
def test_like_torch_gives_its_every_bit(name):
    import torch

    x, dtype = torch.from_numpy(singles()), getattr(torch, name)
    assert torch.equal(ef.cast(x, dtype, like="torch").view(torch.uint8), x.to(dtype).view(torch.uint8))
    assert ef.check(lambda x: torch.from_numpy(x).to(dtype), "f32", dtype, like="torch", exact_nan=True)


def test_options_override_a_profile(tmp_path):
    assert codes(ef.cast([1e9], "e4m3fn", like="torch")) == [0x7E]
    assert codes(ef.cast([1e9], "e4m3fn", like="torch", overflow="ieee")) == [0x7F]
    assert pickle.loads(pickle.dumps(ef.Context("e4m3fn", like="torch"))).convert(1e9).value.to_bits() == 0x7E
    np.float32([1e9]).tofile(tmp_path / "in")
    ef.cast_file(tmp_path / "in", tmp_path / "out", "e4m3fn", source="f32", like="torch")
    assert (tmp_path / "out").read_bytes() == b"\x7e"


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: ef.cast([1.0], "f16", like="pytorch"), "unknown profile"),
        (lambda: ef.cast([1.0], "e2m3", like="torch"), "f6E2M3FN"),
        (lambda: ef.cast([1], "f16", source="e2m3", like="torch"), "f6E2M3FN"),
        (lambda: ef.Context("f16", like="torch").convert(ef.Format("f80").largest), "f80"),
        (lambda: ef.Context("f16", like="torch").add(1, 2), "casts alone"),
        (lambda: ef.cast([1.0], ef.Context("f16"), like="torch"), "give a format"),
    ],
)
def test_a_profile_refuses_what_its_library_lacks(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("source, target", [("f32", "f8E4M3FN"), ("bf16", "f8E5M2"), ("f8E5M2", "f32"), ("f64", "f32")])
def test_a_right_encoder_passes(source, target):
    report = ef.check(lambda x: x.astype(DTYPES[target]), source, target)
    assert report and report.mismatches == 0 and report.cases >= 256, report


def test_a_fault_is_named():
    def truncate(x):
        return np.where(np.isnan(x), 0x7F, codes(x) >> 8).astype(np.uint8)

    report = pickle.loads(pickle.dumps(ef.check(truncate, "f16", "e5m2")))
    assert not report and report.cases == 65536
    first = report.diagnoses[0]
    assert first == ef.Diagnosis(description='rounds toward-zero (round="toward-zero")', causes=("rounding",))
    assert str(first) in str(report)
    group = report.groups[0]
    example = np.uint16([group.operands[0].to_bits()]).view(np.float16)
    assert [group.expected.to_bits()] == codes(example.astype(NARROW["f8E5M2"])) != [group.actual.to_bits()]

    twice = ef.check(lambda x: x.astype(np.float32).astype(np.float16), "f64", "f16")
    assert "twice, through f32" in twice.diagnoses[0].description


def test_stray_bits_are_wrong():
    def encode(x):
        return x.astype(DTYPES["f4E2M1FN"]).view(np.uint8)

    assert ef.check(encode, "f32", "f4E2M1FN", like="ml_dtypes")
    report = ef.check(lambda x: encode(x) | 0xF0, "f32", "f4E2M1FN", like="ml_dtypes")
    assert not report and report.diagnoses[0].causes == ("stray-bits",)


def test_the_options_of_a_diagnosis_are_accepted():
    def flush(x):
        return np.where(abs(x) < 2.0**-6, np.copysign(np.float32(0), x), x).astype(NARROW["f8E4M3FN"])

    assert 'tininess="before-rounding"' in ef.check(flush, "f32", "e4m3fn").diagnoses[0].description
    assert ef.check(flush, "f32", "e4m3fn", subnormals="flush-results", tininess="before-rounding")


def test_the_options_say_what_was_intended():
    def clamp(x):
        return np.clip(x, -448, 448).astype(NARROW["f8E4M3FN"])

    assert not ef.check(clamp, "f32", "e4m3fn")
    assert ef.check(clamp, "f32", "e4m3fn", overflow="saturate", count=70_000).cases == 70_000
    assert ef.check(clamp, "f32", ef.Context("e4m3fn", overflow="saturate"))


@pytest.mark.parametrize(
    "function, error, message",
    [
        (lambda x: x, TypeError, "result has dtype float32, which does not hold f16"),
        (lambda x: x.astype(np.float16)[1:], ValueError, "returned the shape"),
        (lambda x: None, TypeError, "not NoneType"),
        (lambda x: 1 // 0, ZeroDivisionError, "by zero"),
    ],
)
def test_a_misbehaving_function(function, error, message):
    with pytest.raises(error, match=message):
        ef.check(function, "f32", "f16")


def test_any_operation_of_one_operand_is_checked_on_arrays():
    assert ef.check(np.sqrt, "f32", operation="sqrt")
    assert ef.check(lambda n: n.astype("f4"), "f32", operation="from_signed", bits=32)
    assert "computes floor" in str(ef.check(np.floor, "f16", operation="trunc", any_nan=True).diagnoses[0])
    saturate = lambda x: np.nan_to_num(x.astype("f4")).clip(-128, 127).astype("i1")  # noqa: E731
    assert ef.check(saturate, "f16", operation="to_signed", bits=8, round="toward-zero")
    with pytest.raises(ValueError, match="does not take one number to another"):
        ef.check(np.add, "f32", operation="add")

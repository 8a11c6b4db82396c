"""Packing, and scaled formats."""

import dataclasses
import pickle

import numpy as np
import pytest
from oracles import NARROW, assert_same, codes, every_code, normal

import everyfloat as ef


@pytest.mark.parametrize("name", NARROW)
def test_packing_matches_packbits(name):
    x = np.resize(every_code(name)[::-1], (7, 43)).T
    bits = (codes(x).reshape(-1, 1) >> np.arange(ef.Format(name).bits)) & 1
    expected = np.packbits(bits, bitorder="little")
    assert_same(ef.pack(x), expected)
    assert_same(ef.unpack(expected.tobytes(), name, shape=x.shape), x)
    assert ef.pack(x, layout="bytes").tobytes() == x.tobytes()


def test_packing_known_bytes():
    assert ef.pack([1, 2, 3, 4, 5], source="e2m3").tobytes() == bytes.fromhex("81301005")
    assert ef.unpack(b"\x71\x02", "fp4").tolist() == [0.5, 6, 1, 0]
    assert ef.pack(np.float32([1]), source="tf32").tobytes() == (127 << 10).to_bytes(3, "little")
    assert ef.unpack((127 << 10).to_bytes(3, "little"), "tf32", layout="bytes").tolist() == [1]
    assert ef.pack(np.array([1 + 2j], ">c8")).tobytes() == np.float32([1, 2]).tobytes()
    assert ef.unpack(b"", "fp4").shape == (0,)


def test_bad_packed_data():
    with pytest.raises(ValueError, match="5 values of f4E2M1FN take 3 bytes, but the data has 2"):
        ef.unpack(b"ab", "fp4", shape=5)
    with pytest.raises(ValueError, match="take 2 bytes, but the data has 3"):
        ef.unpack(b"abc", "f16")
    with pytest.raises(TypeError, match="bytes, not float32"):
        ef.unpack(normal(2), "fp4")
    with pytest.raises(ValueError, match="unknown layout"):
        ef.pack(normal(2), layout="dense")


@pytest.mark.parametrize("scheme, name", [("mxfp4", "f4E2M1FN"), ("mxfp6-e3m2", "f6E3M2FN"), ("mxfp8", "f8E4M3FN")])
def test_mx_follows_the_specification(scheme, name):
    x = normal(3, 64, 5).transpose(0, 2, 1)
    blocks, largest = x.reshape(3, 5, 2, 32), float(np.nanmax(every_code(name).astype("f4")))
    scales = np.ldexp(np.float32(1), np.frexp(abs(blocks).max(-1, keepdims=True))[1] - np.frexp(largest)[1])
    elements = np.clip(blocks / scales, -largest, largest).astype(NARROW[name])
    found = pickle.loads(pickle.dumps(ef.quantize(x, scheme)))
    assert_same(found.scales, scales[..., 0].astype(NARROW["f8E8M0FNU"]))
    assert_same(found.elements, elements.reshape(x.shape))
    assert_same(ef.dequantize(found, "f32"), (elements.astype("f4") * scales).reshape(x.shape))


def test_scales_of_fp8():
    x = normal(300, 130)
    tiles = [[abs(x[i : i + 128, j : j + 128]).max() for j in (0, 128)] for i in (0, 128, 256)]
    amaxes = {"fp8-tensor": [abs(x).max()], "fp8-channel": abs(x).max(1, keepdims=True), "fp8-block": tiles}
    for scheme, amax in amaxes.items():
        found, scales = ef.quantize(x, scheme), np.float32(amax) / np.float32(448)
        assert_same(found.scales, scales)
        each = scales.repeat(128, 0).repeat(128, 1)[:300, :130] if scheme == "fp8-block" else scales
        assert_same(ef.dequantize(found, "f32"), found.elements.astype("f4") * each)


def test_tiles_do_not_cross_a_stack_of_matrices():
    x = np.stack([np.full((130, 8), 448, np.float32), np.full((130, 8), 448 / 2**20, np.float32)])
    found = ef.quantize(x, "fp8-block")
    assert found.scales.tolist() == [[[1], [1]], [[2**-20], [2**-20]]]
    assert (ef.dequantize(found, "f32") == x).all()


def test_nvfp4_shares_one_tensor_scale():
    x = np.float32([[6] * 16, [3] * 16] * 10 + [[-12] * 16])
    found = ef.quantize(x.astype("bfloat16"), "nvfp4")
    assert (found.tensor_divisor, found.scales[-3:].tolist()) == (2688 / 12, [[224], [112], [448]])
    assert_same(ef.dequantize(found, "f32"), x)


def test_scale_rule_and_empty_arrays():
    rules = {rule: ef.quantize(np.float32([7]), "mxfp4", scale_rule=rule).scales.item() for rule in ("floor", "rceil")}
    assert rules == {"floor": 1, "rceil": 2}
    for shape in ((0,), (0, 32), (3, 0)):
        for scheme in ("nvfp4", "fp8-tensor", "fp8-block"):
            assert ef.dequantize(ef.quantize(np.zeros(shape, "f4"), scheme), "f16").shape == shape


def test_bad_scaled_input():
    good = ef.quantize(normal(4, 32), "nvfp4")
    for change, error, message in [
        ({"tensor_divisor": None}, ValueError, "needs its tensor scale"),
        ({"scales": good.scales.T}, ValueError, r"scales of shape \(4, 2\), not \(2, 4\)"),
        ({"elements": normal(4, 32)}, TypeError, "does not hold f4E2M1FN"),
    ]:
        with pytest.raises(error, match=message):
            ef.dequantize(dataclasses.replace(good, **change), "f32")
    with pytest.raises(ValueError, match="did you mean mxfp4"):
        ef.quantize(normal(32), "mxpf4")


@pytest.mark.parametrize(
    ("scheme", "shape", "scales"),
    [
        ("fp8-block", (0, 130, 130), (0, 2, 2)),
        ("fp8-block", (3, 0, 130), (3, 0, 2)),
        ("fp8-block", (130,), (1, 2)),
        ("fp8-channel", (2, 3, 0), (2, 3, 1)),
        ("fp8-tensor", (0, 5), (1,)),
        ("nvfp4", (2, 0, 32), (2, 0, 2)),
    ],
)
def test_empty_and_flat_arrays_keep_their_shapes(scheme, shape, scales):
    scaled = ef.quantize(np.zeros(shape, np.float32), scheme)
    assert (scaled.elements.shape, scaled.scales.shape) == (shape, scales)
    assert_same(ef.dequantize(scaled, "f32"), np.zeros(shape, np.float32))

"""By default nothing is lost in silence: random bits are new, gradients pass or are refused, and codes are whole."""

import numpy as np
import pytest
from oracles import assert_same, normal

import everyfloat as ef

# All but the first lie halfway between two values of f8E4M3FN, and the first fixes the scale at 1.
TIES = np.float32([448] + [1.0625] * 1000)
DRAWS = {
    "cast": lambda x: ef.cast(ef.cast(x, "e4m3fn", round="stochastic"), "f32"),
    "round_to": lambda x: ef.round_to(x, "e4m3fn", round="stochastic"),
    "quantize": lambda x: ef.dequantize(ef.quantize(x, "fp8-tensor", round="stochastic"), "f32"),
    "fake format": lambda x: ef.fake_quantize(x, "e4m3fn", round="stochastic"),
    "fake scheme": lambda x: ef.fake_quantize(x, "fp8-tensor", round="stochastic"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_each_call_without_a_seed_draws_new_bits(draw):
    assert 400 < (draw(TIES) != draw(TIES)).sum() < 600  # Six standard deviations.


def test_small_updates_add_up_without_a_seed():
    weights = np.ones(2000, np.float32)
    for _ in range(512):
        weights = ef.round_to(weights + np.float32(2**-12), "bf16", round="stochastic")
    assert abs(weights.mean() - 1.125) < 0.005 and (weights == 1).mean() < 0.01 and weights.max() < 2


@pytest.mark.torch
@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_a_tensor_draws_from_the_generator_of_pytorch(draw):
    import torch

    x = torch.from_numpy(TIES)
    torch.manual_seed(1)
    first, second = draw(x), draw(x)
    torch.manual_seed(1)
    assert torch.equal(draw(x), first) and 400 < (first != second).sum() < 600


@pytest.mark.torch
@pytest.mark.parametrize("dtype", ["bfloat16", "float64", "float8_e5m2"])
def test_a_cast_has_the_gradient_of_pytorchs(dtype):
    import torch

    dtype, x, weights = getattr(torch, dtype), torch.randn(5, 3, requires_grad=True), torch.randn(3, 5)
    ours, theirs = (torch.autograd.grad(y.float(), x, weights)[0] for y in (ef.cast(x.T, dtype), x.T.to(dtype)))
    assert ours.dtype == x.dtype and torch.equal(ours, theirs)
    assert torch.equal(torch.autograd.grad(ef.round_to(x.T, dtype), x, weights)[0], weights.T)
    with torch.no_grad():
        assert not ef.cast(x, dtype).requires_grad


@pytest.mark.torch
def test_complex_and_forward_gradients_pass():
    import torch
    from torch.autograd import forward_ad

    z, weights = torch.randn(4, dtype=torch.complex64, requires_grad=True), torch.randn(4, dtype=torch.complex64)
    assert torch.equal(torch.autograd.grad(ef.round_to(z, "fp4"), z, weights)[0], weights)
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.randn(4), tangent := torch.randn(4))
        assert torch.equal(forward_ad.unpack_dual(ef.cast(x, "f16")).tangent, tangent.half())
        with pytest.raises(ValueError, match="gradient would be lost"):
            ef.quantize(x, "mxfp4")


@pytest.mark.torch
@pytest.mark.parametrize(
    "call",
    [
        lambda x: ef.cast(x, "fp4"),
        lambda x: ef.cast(x * 1j, "e5m2"),
        lambda x: ef.cast(x, "f32", out=np.empty((8, 8), "f4")),
        lambda x: ef.round_to(x, "f16", out=x.new_empty(8, 8)),
        lambda x: ef.pack(x),
        lambda x: ef.quantize(x, "mxfp8"),
        lambda x: ef.dequantize(ef.ScaledArray(scheme="fp8-tensor", elements=np.uint8([0]), scales=x[0, :1]), "f32"),
        lambda x: ef.matmul(x.detach(), x.detach(), x),
        lambda x: ef.Context("f32").add(1, x),
        lambda x: ef.Context("f32").exp(x[0, 0]),
        lambda x: ef.Context("f32").complex_abs((x, x)),
        lambda x: ef.Context("f32").sum(x[0]),
    ],
)
def test_what_would_lose_a_gradient_refuses_it(call):
    import torch

    x = torch.ones(8, 8, requires_grad=True)
    with pytest.raises(ValueError, match="gradient would be lost"):
        call(x)


@pytest.mark.torch
def test_measuring_loses_no_gradient():
    import torch

    x = torch.tensor([3.0, 4.0], requires_grad=True)
    assert ef.compare(x, x + torch.tensor([0, 0.5]))["snr_db"] == pytest.approx(20)


def test_fake_quantize_saturates_where_there_is_no_infinity():
    x = np.float32([1, 1e6, -1e6])
    for to, largest in [("e4m3fn", 448), ("e5m2fnuz", 57344), (ef.Context("e4m3fn", round="up"), 448), ("f16", np.inf)]:
        assert ef.fake_quantize(x, to).tolist() == [1, largest, -largest]
    ieee = ef.Context("e4m3fn", overflow="ieee")
    for to, options in [("e4m3fn", {"overflow": "ieee"}), ("e4m3fn", {"like": "ml_dtypes"}), (ef.Context(ieee), {})]:
        assert np.isnan(ef.fake_quantize(x, to, **options)).tolist() == [False, True, True]


def test_a_convolution_gets_a_scale_for_each_channel_or_is_refused():
    weight = normal(16, 64, 3, 3)
    for scheme in ("fp8-channel", "fp8-block", "mxfp4", "nvfp4"):
        with pytest.raises(ValueError, match=r"each row of 3.*axis=\(1, 2, 3\)"):
            ef.fake_quantize(weight, scheme)
    scales = abs(weight).max(axis=(1, 2, 3), keepdims=True) / np.float32(448)
    found = ef.quantize(weight, "fp8-channel", axis=(1, 2, 3))
    assert_same(found.scales, scales)
    assert_same(found.elements, (weight.astype("f8") / scales).clip(-448, 448).astype("float8_e4m3fn"))
    assert_same(ef.dequantize(found, "f32"), found.elements.astype("f4") * scales)
    for options in ({"axis": -1}, {"block": 4}):
        assert ef.quantize(weight, "mxfp4", **options).scales.shape == (16, 64, 3, 1)
    assert_same(ef.quantize(weight, "fp8-tensor").scales, scales.max().reshape(1))
    with pytest.raises(ValueError, match="must have 2 axes"):
        ef.matmul(found, normal(576, 2))


@pytest.mark.parametrize("scheme", ["mxfp4", "nvfp4", "fp8-tensor", "fp8-channel", "fp8-block"])
@pytest.mark.parametrize("axis", [(1, 2), (-1, 0), (1,), (2, 0, 1)])
def test_a_tuple_of_axes_counts_as_one(scheme, axis):
    x = normal(5, 14, 9)
    order = [it for it in range(3) if it not in np.mod(axis, 3)] + [it % 3 for it in axis]
    merged = x.transpose(order).reshape(*(x.shape[it] for it in order[: -len(axis)]), -1)
    found = ef.fake_quantize(x, scheme, axis=axis)
    assert_same(found.transpose(order).reshape(merged.shape), ef.fake_quantize(merged, scheme, axis=-1))
    matrix = ef.quantize(x[0], scheme, axis=(1, 0))
    assert_same(ef.dequantize(matrix.T, "f32"), ef.dequantize(matrix, "f32").T)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ef.cast(x, "f32", source="fp4"),
        lambda x: ef.cast(x.view("i1")[::-1], "f32", source="e2m3"),
        lambda x: ef.round_to(x.astype(">u2") << 8, "f16", source=ef.Format.define(exponent_bits=5, precision=7)),
        lambda x: ef.pack(x, source="fp4"),
        lambda x: ef.Context("f32").neg(x, source="fp4"),
        lambda x: ef.matmul(x, x, source="fp4"),
        lambda x: ef.dequantize(ef.ScaledArray(scheme="mxfp4", elements=x[-32:], scales=np.uint8([127])), "f32"),
    ],
)
@pytest.mark.parametrize("length", [1, 1_100_000])
def test_bits_above_a_code_are_refused(call, length):
    x = np.ones(length, np.uint8)
    x[-1] = 0x71
    with pytest.raises(ValueError, match="bits set above.*unpack"):
        call(x)


def test_comparing_nothing_is_an_error():
    with pytest.raises(ValueError, match="nothing to compare"):
        ef.compare(normal(3, 0), normal(3, 0))

"""The options of `quantize`, `fake_quantize` and `compare`."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from oracles import assert_same, normal
from safetensors.numpy import save_file

import everyfloat as ef


@pytest.mark.parametrize("element, dtype", [("f6E2M3FN", "float6_e2m3fn"), ("e3m4", "float8_e3m4"), ("f16", "f2")])
@pytest.mark.parametrize("plain", ["f4", "f8"])
def test_axis_block_and_element(element, dtype, plain):
    x, largest = normal(3, 24, 5).astype(plain), float(ef.finfo(element).max)
    found = pickle.loads(pickle.dumps(ef.quantize(x, "mxfp4", axis=1, block=8, element=element)))
    scales = 2 ** (np.floor(np.log2(abs(x).reshape(3, 3, 8, 5).max(2))) - np.floor(np.log2(largest)))
    elements = np.clip(x / scales.repeat(8, 1), -largest, largest).astype(dtype)
    assert_same(found.scales, scales.astype("float8_e8m0fnu"))
    assert_same(found.elements, elements)
    assert_same(ef.dequantize(found, x.dtype), (elements.astype("f8") * scales.repeat(8, 1)).astype(plain))


@pytest.mark.parametrize("scheme", ["mxfp8", "mxfp4", "nvfp4", "fp8-tensor", "fp8-channel", "fp8-block"])
def test_doubles_that_singles_hold_quantize_alike(scheme):
    x = normal(2, 130, 140)
    x[0, 0, :32], x[1, 5, 7] = 0, np.inf if scheme.startswith("mx") else 9
    single, double = ef.quantize(x, scheme), ef.quantize(x.astype("f8"), scheme)
    assert_same(double.elements, single.elements)
    assert_same(double.scales, single.scales)
    np.testing.assert_array_equal(ef.dequantize(double, "f64").astype("f4"), ef.dequantize(single, "f32"))
    assert_same(ef.quantize(x.T, scheme, axis=0).elements.T[0, 0], ef.quantize(x.swapaxes(0, 1), scheme).elements[0, 0])


def test_a_double_is_rounded_once():
    assert ef.quantize([4, 1.25, 1.25 + 2**-50], "mxfp4").elements.tolist() == [4, 1, 1.5]
    found = ef.quantize([5.0, 1.0], "nvfp4")
    unit = Fraction(float(found.scales[0])) / Fraction(found.tensor_divisor)
    tie = float(unit * Fraction(5, 4))
    near = [np.nextafter(tie, 0), np.nextafter(tie, 9)]
    assert ef.quantize([5.0, *near], "nvfp4").elements.tolist() == [6, 1, 1.5]
    assert ef.dequantize(found, "f64")[0] == float(6 * unit)


def test_stochastic_rounding_is_that_of_a_cast_of_the_quotients():
    x = normal(50, 64)
    found = ef.quantize(x, "mxfp4", round="stochastic", seed=7)
    assert_same(found.scales, ef.quantize(x, "mxfp4").scales)
    quotients = x / found.scales.astype("f4").repeat(32, 1)
    assert_same(found.elements, ef.cast(quotients, "fp4", round="stochastic", seed=7))
    x = np.tile(np.float32([3, 0.3]), 20_000)
    assert abs(ef.fake_quantize(x, "nvfp4", round="stochastic", seed=1)[1::2].mean() - 0.3) < 0.004


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda x: ef.quantize(x, "mxfp4", axis=2), ValueError, "axis 2 is out of bounds"),
        (lambda x: ef.quantize(x, "mxfp4", block=0), ValueError, "at least one"),
        (lambda x: ef.quantize(x, "mxfp4", block=-1), ValueError, "out of range"),
        (lambda x: ef.quantize(x, "mxfp4", element="f8E8M0FNU"), ValueError, "cannot be an element"),
        (lambda x: ef.quantize(x, "mxfp4", round="sideways"), ValueError, "nearest-even"),
        (lambda x: ef.quantize(x, "mxfp4", seed=1), ValueError, "stochastic"),
        (lambda x: ef.fake_quantize(x, "mxpf4"), ValueError, "the schemes are mxfp8"),
        (lambda x: ef.fake_quantize(x, "e5m2", block=4), TypeError, "block"),
        (lambda x: ef.fake_quantize(x, "e5m2", out=x), TypeError, "no out"),
        (lambda x: ef.compare(x, x.T), ValueError, r"a has shape \(4, 32\), but b has shape \(32, 4\)"),
        (lambda x: ef.compare(x, x * 1j), TypeError, "only one"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(normal(4, 32))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_compare_gives_what_files_do(tmp_path):
    x = normal(300, 64) * 100
    x[0, :3] = [np.inf, 1e-9, 1e6]
    pairs = {"half": (x, x.astype("f2")), "same": (x, x), "steps": (np.int64([2**60 + 1, 300]), np.int8([1, 127]))}
    pairs |= {"complex": (x[1:].view("c8"), x[1:].round().view("c8")), "up.weight": (x[1:], x[1:])}
    a, b, c = (tmp_path / f"{name}.safetensors" for name in "abc")
    for side, path in enumerate((a, b)):
        save_file({name: pair[side] for name, pair in pairs.items()}, path)
    ef.quantize_file(b, c, "mxfp4", scale_rule="floor", include="up.weight")
    pairs["up.weight"] = x[1:], ef.quantize(x[1:], "mxfp4", scale_rule="floor")
    tensors = ef.compare_files(a, c)["tensors"]
    assert len(tensors) == len(pairs)
    for expected in tensors:
        name, snr = expected.pop("name"), expected.pop("snr_db")
        found = ef.compare(*pairs[name])
        # A tensor in which a finite value became infinite has no SNR.
        assert found.pop("snr_db") == (None if name == "half" else pytest.approx(snr, rel=1e-12))
        assert found | {"place": None} == expected
    noise = x[1:].astype("f8") - x[1:].astype("f2")
    snr = 10 * np.log10((x[1:].astype("f8") ** 2).sum() / (noise**2).sum())
    assert ef.compare(x[1:].T, x[1:].astype("f2").T)["snr_db"] == pytest.approx(snr)


@pytest.mark.torch
@pytest.mark.parametrize("to", ["f8E4M3FN", "mxfp4"])
def test_the_gradient_passes_straight_through(to):
    import torch

    x = torch.from_numpy(normal(4, 32)).bfloat16().requires_grad_()
    y, gradient = ef.fake_quantize(x, to), torch.rand(4, 32).bfloat16()
    plain = ef.dequantize(ef.quantize(x.data, to), x.dtype) if to == "mxfp4" else x.to(torch.float8_e4m3fn).bfloat16()
    assert torch.equal(y, plain)
    y.mul_(2).backward(gradient)
    assert torch.equal(x.grad, 2 * gradient)


@pytest.mark.torch
def test_a_model_trains_as_through_the_cast_of_pytorch():
    import torch

    def train(narrow):
        torch.manual_seed(0)
        x = torch.randn(256, 32)
        y = torch.tanh(x @ torch.randn(32, 1) / 4)
        weights = [(torch.randn(shape) / 6).requires_grad_() for shape in [(64, 32), (1, 64)]]
        optimizer = torch.optim.Adam(weights, 3e-3)
        losses = []
        for _ in range(300):
            loss = (torch.relu(x @ narrow(weights[0]).T) @ narrow(weights[1]).T - y).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        return losses

    # Its cast would round the gradient to fp8 too, so the usual idiom goes round it.
    theirs = train(lambda w: w.detach().to(torch.float8_e4m3fn).float() + (w - w.detach()))
    assert train(lambda w: ef.fake_quantize(w, torch.float8_e4m3fn)) == theirs
    assert theirs[-1] < theirs[0] / 50
    assert train(lambda w: ef.fake_quantize(w, "bf16"))[-1] == pytest.approx(
        train(lambda w: w.bfloat16().float())[-1], abs=theirs[0] / 10_000
    )
    assert train(lambda w: ef.fake_quantize(w, "mxfp4"))[-1] < theirs[0] / 10

"""Tensors of PyTorch and JAX."""

import subprocess
import sys

import numpy as np
import pytest
from oracles import NARROW, assert_same, codes, every_code, normal

import everyfloat as ef

SHARED = ["bf16", "f16", "f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ", "f8E8M0FNU"]


def test_neither_is_imported():
    program = "import everyfloat, sys; everyfloat.cast([1.0], 'bf16'); assert not {'torch', 'jax'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.torch
@pytest.mark.parametrize("name", SHARED)
def test_torch_both_ways(name):
    import torch

    dtype = getattr(torch, np.dtype(NARROW[name]).name)
    x = torch.from_numpy(abs(normal(30, 40))).requires_grad_()
    for view in (x, x.T, x[::2, 1::3], x[0, 0], x[:0]):
        found, expected = ef.cast(view, dtype), view.to(dtype).detach()
        assert (type(found), found.dtype, found.shape) == (torch.Tensor, dtype, view.shape)
        assert torch.equal(found.float(), expected.float())
        assert torch.equal(ef.cast(expected, "f32"), expected.float())
        assert torch.equal(ef.round_to(view, name), expected.float())


@pytest.mark.torch
def test_torch_codes_and_complex():
    import torch

    fp4 = ef.cast(torch.tensor([0.5, 6, 1, -1]), "fp4")
    assert (fp4.dtype, fp4.tolist()) == (torch.uint8, [1, 7, 2, 10])
    pairs = ef.pack(fp4, source="fp4").view(torch.float4_e2m1fn_x2)
    assert ef.cast(ef.unpack(pairs, "fp4"), "f32", source="fp4").tolist() == [0.5, 6, 1, -1]
    with pytest.raises(TypeError, match="two values in a byte"):
        ef.cast(pairs, "f32")
    z = torch.tensor([1 + 2j, 0.1 - 3j]).conj()
    assert torch.equal(ef.cast(z, "f64"), z.to(torch.complex128))
    assert ef.cast(z, "f16").dtype == torch.complex32
    assert float(ef.Context("f32").add(torch.tensor(1.5, dtype=torch.bfloat16), 1).value) == 2.5


@pytest.mark.torch
def test_torch_out():
    import torch

    x, out = torch.from_numpy(normal(9)), torch.zeros(9, dtype=torch.bfloat16, requires_grad=True)
    with pytest.raises(ValueError, match="no_grad"):
        ef.cast(x, "bf16", out=out)
    loss = (out * out).sum()
    with torch.no_grad():
        assert ef.cast(x, "bf16", out=out) is out
    assert torch.equal(out, x.bfloat16())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert torch.equal(ef.cast(x, "f64", out=torch.zeros(9).double()), x.double())
    assert torch.equal(ef.round_to(copy := x.clone(), "bf16", out=copy), x.bfloat16().float())
    with pytest.raises(ValueError, match="overlap each other"):
        ef.cast(x, "f32", out=torch.zeros(1).expand(9))


@pytest.mark.torch
def test_a_thread_that_flushes_subnormals_gets_the_same_bits():
    import torch

    x = np.uint32([448 * 3, 448]).view(np.float32)
    torch.set_flush_denormal(True)
    try:
        scales, doubles = ef.quantize(x, "fp8-tensor").scales, ef.cast(x, "f64")
    finally:
        torch.set_flush_denormal(False)
    assert codes(scales) == [3]
    assert_same(doubles, x.astype(np.float64))


@pytest.mark.torch
def test_torch_elsewhere_is_refused():
    import torch
    from torch._subclasses.fake_tensor import FakeTensorMode

    with FakeTensorMode():
        on_gpu = torch.empty(3, device="cuda")
    for tensor, message in [(on_gpu, "on cuda:0.*CPU"), (torch.eye(2).to_sparse(), "sparse")]:
        with pytest.raises(TypeError, match=message):
            ef.cast(tensor, "bf16")
    with pytest.raises(TypeError, match="on meta"):
        ef.cast(torch.zeros(3), "f32", out=torch.zeros(3, device="meta"))


@pytest.mark.torch
@pytest.mark.parametrize("element, scheme", [("float8_e4m3fn", "mxfp8"), ("float4_e2m1fn_x2", "mxfp4")])
def test_quantizing_matches_torchao(element, scheme):
    import torch
    from torchao.prototype.mx_formats.mx_tensor import to_mx

    x = torch.from_numpy(normal(16, 128)).bfloat16()
    scales, elements = to_mx(x, getattr(torch, element), 32)
    found = ef.quantize(x, scheme)
    assert torch.equal(found.scales.view(torch.uint8), scales.view(torch.uint8))
    assert torch.equal(ef.pack(found.elements, source=element), elements.view(torch.uint8).ravel())
    assert ef.dequantize(found, torch.bfloat16).dtype == torch.bfloat16


@pytest.mark.jax
@pytest.mark.parametrize("name", [*SHARED, "f4E2M1FN", "f8E3M4", "f8E4M3B11FNUZ"])
def test_jax_both_ways(name):
    import jax.numpy as jnp

    dtype = getattr(jnp, np.dtype(NARROW[name]).name)
    x = jnp.asarray(abs(normal(30, 40)))
    assert_same(ef.cast(x, dtype), np.asarray(x.astype(dtype)))
    values = every_code(name)[~np.isnan(every_code(name).astype(np.float32))]
    assert_same(codes(ef.cast(jnp.asarray(values), "f32")), codes(values.astype(np.float32)))
    with pytest.raises(TypeError, match="out must be"):
        ef.cast(x, "f32", out=x + 1)

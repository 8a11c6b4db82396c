"""The library's scaled formats against torchao and compressed-tensors, through examples/quantize.rs."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.torch


@pytest.fixture(scope="module")
def quantize():
    subprocess.run(["cargo", "build", "--quiet", "--example", "quantize"], cwd=ROOT, check=True)

    def run(scheme, rule, matrix):
        """The elements, the scales and any tensor scale as bytes, and the dequantized values."""
        import torch

        plain = "bf16" if matrix.dtype == torch.bfloat16 else "f32"
        command = [ROOT / "target/debug/examples/quantize", scheme, rule, plain, str(matrix.shape[1])]
        data = matrix.contiguous().view(torch.uint8).numpy().tobytes()
        output = np.frombuffer(subprocess.run(command, input=data, capture_output=True, check=True).stdout, "u1")
        count = matrix.numel()
        return output[:count], output[count : -4 * count], np.frombuffer(output[-4 * count :].tobytes(), "<f4")

    return run


def weights(dtype):
    """Rows of very different sizes, with a row of zeros. None is near 2^-125, which torchao 0.18 mis-scales."""
    import torch

    generator = torch.Generator().manual_seed(0)
    sizes = torch.exp2(torch.randint(-60, 60, (512, 1), generator=generator).float())
    matrix = torch.randn(512, 2048, generator=generator) * sizes
    matrix[7] = 0
    return matrix.to(getattr(torch, dtype))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize("rule", ["floor", "ceil", "rceil", "even"])
@pytest.mark.parametrize("scheme", ["mxfp8", "mxfp8-e5m2", "mxfp6-e2m3", "mxfp6-e3m2", "mxfp4"])
def test_mx_bytes_equal_torchaos(quantize, scheme, rule, dtype):
    import torch
    from torchao.prototype.mx_formats.mx_tensor import ScaleCalculationMode, to_dtype, to_mx

    element = {
        "mxfp8": torch.float8_e4m3fn,
        "mxfp8-e5m2": torch.float8_e5m2,
        "mxfp6-e2m3": "fp6_e2m3",
        "mxfp6-e3m2": "fp6_e3m2",
        "mxfp4": torch.float4_e2m1fn_x2,
    }[scheme]
    matrix = weights(dtype)
    their_scales, their_elements = to_mx(matrix, element, 32, ScaleCalculationMode[rule.upper()])
    elements, scales, back = quantize(scheme, rule, matrix)
    if scheme == "mxfp4":
        elements = elements[::2] | elements[1::2] << 4
    np.testing.assert_array_equal(scales, their_scales.view(torch.uint8).numpy().ravel())
    np.testing.assert_array_equal(elements, their_elements.view(torch.uint8).numpy().ravel())
    their_back = to_dtype(their_elements, their_scales, element, 32, torch.float32).numpy().ravel()
    np.testing.assert_array_equal(back.view("u4"), their_back.view("u4"))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_nvfp4_differs_from_compressed_tensors_only_where_it_rounds_twice(quantize, dtype):
    import ml_dtypes
    import torch
    from compressed_tensors.quantization import preset_name_to_scheme
    from compressed_tensors.quantization.lifecycle.forward import quantize as their_quantize
    from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam

    matrix = (torch.randn(512, 2048, generator=torch.Generator().manual_seed(0)) * 0.02).to(getattr(torch, dtype))
    elements, scales, _ = quantize("nvfp4", "nearest", matrix)
    divisor = np.frombuffer(scales[-4:].tobytes(), "<f4")[0]
    scales = scales[:-4].view(ml_dtypes.float8_e4m3fn).astype("f8")
    elements = elements.view(ml_dtypes.float4_e2m1fn).astype("f8").reshape(-1, 16)

    arguments, values = preset_name_to_scheme("NVFP4A16", ["Linear"]).weights, matrix.float()
    # It takes a reciprocal and then multiplies, so its tensor scale can be one place off.
    assert abs(int(generate_gparam(values.min(), values.max()).view(torch.int32)) - int(divisor.view("i4"))) <= 1
    blocks, tensor_scale = values.reshape(512, -1, 16), torch.tensor([divisor])
    their_scales, zero = calculate_qparams(blocks.amin(-1), blocks.amax(-1), arguments, tensor_scale)
    their_elements = their_quantize(values, their_scales, zero, arguments, global_scale=tensor_scale)
    their_scales, their_elements = (
        their_scales.double().numpy().ravel(),
        their_elements.double().numpy().reshape(-1, 16),
    )

    def near_a_tie(exact, ours, theirs):
        """Whether two roundings in f32 can have crossed the midpoint of the two answers."""
        return np.abs(exact - (ours + theirs) / 2) <= np.abs(exact) * 2.0**-23

    exact = values.double().numpy().reshape(-1, 16) * float(divisor)
    same_scale = scales == their_scales
    assert np.all(same_scale | near_a_tie(np.abs(exact).max(1) / 6, scales, their_scales))
    same = elements == their_elements
    assert np.all((same | near_a_tie(exact / scales[:, None], elements, their_elements))[same_scale])
    print(f"{dtype}: {np.mean(~same_scale):.4%} of scales and {np.mean(~same):.4%} of elements differ")


@pytest.mark.models
@pytest.mark.parametrize(
    ("scheme", "rule", "decibels"),
    [
        ("fp8-tensor", "nearest", 31.55),
        ("mxfp8", "floor", 30.33),
        ("mxfp8", "rceil", 31.54),
        ("mxfp4", "floor", 18.60),
        ("mxfp4", "even", 18.86),
        ("mxfp4", "rceil", 18.45),
        ("mxfp4", "ceil", 16.72),
        ("nvfp4", "nearest", 20.50),
    ],
)
def test_signal_to_noise_on_real_weights(quantize, scheme, rule, decibels):
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    tensors = load_file(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors"))
    matrices = [tensor for name, tensor in tensors.items() if name.startswith("encoder.") and tensor.dim() == 2]
    assert len(matrices) == 36
    pairs = [(matrix.double().numpy().ravel(), quantize(scheme, rule, matrix)[2]) for matrix in matrices]
    measured = 10 * np.log10(
        sum((it**2).sum() for it, _ in pairs) / sum(((it - back) ** 2).sum() for it, back in pairs)
    )
    print(f"{scheme} {rule}: {measured:.3f} dB")
    assert abs(measured - decibels) <= 0.05

"""Times quantizing and dequantizing beside torchao on one thread, and prints the table of docs/performance.md.

pip install -r benches/requirements.txt && python benches/scaled.py
"""

import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torchao.prototype.mx_formats.mx_tensor import MXTensor
from torchao.prototype.mx_formats.nvfp4_tensor import NVFP4Tensor, per_tensor_amax_to_scale

ROOT = Path(__file__).resolve().parents[1]
ROWS = COLUMNS = 2048
QUANTIZERS: dict[str, Callable[[Any], Any]] = {
    "mxfp8": lambda matrix: MXTensor.to_mx(matrix, torch.float8_e4m3fn, 32),
    "mxfp4": lambda matrix: MXTensor.to_mx(matrix, torch.float4_e2m1fn_x2, 32),
    "nvfp4": lambda matrix: NVFP4Tensor.to_nvfp4(matrix, per_tensor_scale=per_tensor_amax_to_scale(matrix.abs().max())),
}


def best(work: Callable[[], object]) -> float:
    """Nanoseconds per element."""
    return min(timeit.repeat(work, number=1, repeat=5)) * 1e9 / (ROWS * COLUMNS)


def torchao_times(scheme: str, matrix: Any) -> list[float]:
    quantized = QUANTIZERS[scheme](matrix)
    return [best(lambda: QUANTIZERS[scheme](matrix)), best(lambda: quantized.dequantize(matrix.dtype))]


def main() -> None:
    subprocess.run(["cargo", "build", "-q", "--release", "-p", "everyfloat-benches"], cwd=ROOT, check=True)
    torch.set_num_threads(1)
    matrix = torch.randn(ROWS, COLUMNS, generator=torch.Generator().manual_seed(0))
    print("| scheme | values | quantize | torchao | speed-up | dequantize | torchao | speed-up |")
    print("| --- " * 8 + "|")
    with tempfile.NamedTemporaryFile() as file:
        matrix.numpy().tofile(file.name)
        for scheme in QUANTIZERS:
            for name, dtype in (("bf16", torch.bfloat16), ("f32", torch.float32)):
                command = [str(ROOT / "target/release/time_scaled"), file.name, scheme, name, str(COLUMNS)]
                ours = map(float, subprocess.check_output(command).split())
                pairs = zip(ours, torchao_times(scheme, matrix.to(dtype)), strict=True)
                cells = " | ".join(f"{our:.2f} | {their:.1f} | {their / our:.1f}" for our, their in pairs)
                print(f"| {scheme} | {name} | {cells} |")


if __name__ == "__main__":
    main()

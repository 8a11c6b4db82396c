"""`everyfloat compare` against NumPy in float64.

The environment variable EVERYFLOAT names the binary. Tests marked `models` download weights.
"""

import json
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("EVERYFLOAT", ROOT / "target" / "debug" / "everyfloat")


def run(*arguments):
    command = [BINARY, *arguments, "--json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def save(path, tensors):
    safetensors.numpy.save_file(tensors, path)
    return path


def weights(*shape):
    random = np.random.default_rng(1)
    return random.normal(size=shape) * np.exp(random.normal(0, 4, shape))


def check(figures, a, b, limit):
    a, b = a.astype(np.float64), b.astype(np.float64)
    finite = np.isfinite(a) & np.isfinite(b)
    error = a[finite] - b[finite]
    snr = 10 * np.log10(np.sum(a[finite] ** 2) / np.sum(error**2))
    is_ruined = np.any(np.isfinite(a) & ~finite)
    assert figures["snr_db"] == (None if is_ruined else pytest.approx(snr, abs=1e-9))
    assert figures["largest_error"] == np.abs(error).max()
    assert figures["flushed_to_zero"] == np.sum((a != 0) & (b == 0))
    assert figures["saturated"] == np.sum(np.abs(a) > limit)
    assert figures["not_finite"] == np.sum(~finite)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn])
def test_plain(tmp_path, dtype):
    a = weights(701, 303)
    b = a.astype(dtype)
    report = run("compare", save(tmp_path / "a", {"w": a}), save(tmp_path / "b", {"w": b}))
    check(report["overall"], a, b, float(ml_dtypes.finfo(dtype).max))


@pytest.mark.parametrize("scheme", ["mxfp8", "mxfp4"])
def test_scaled(tmp_path, scheme):
    a = weights(700, 320).astype(np.float32)
    original, copy = save(tmp_path / "a", {"w.weight": a}), tmp_path / "b.safetensors"
    run("quantize", original, copy, "--scheme", scheme)
    parts = {name: np.frombuffer(part["data"], np.uint8) for name, part in safetensors.deserialize(copy.read_bytes())}
    if scheme == "mxfp4":
        packed = parts["w.weight_packed"]
        elements = np.stack([packed & 15, packed >> 4], -1).view(ml_dtypes.float4_e2m1fn)
    else:
        elements = parts["w.weight"].view(ml_dtypes.float8_e4m3fn)
    scales = np.repeat(2.0 ** (parts["w.weight_scale"] - 127.0), 32)
    b = elements.ravel().astype(np.float64) * scales
    figures = run("compare", original, copy)["overall"]
    check(figures, a.ravel(), b, float(ml_dtypes.finfo(elements.dtype).max) * scales)
    assert figures["saturated"] > 0
    assert figures["bytes_b"] == sum(part.size for part in parts.values())


def test_the_plot_of_many_tensors_is_xml_with_a_dot_for_each(tmp_path):
    a = {f'layers.{n}.<&"\x01{kind}': weights(n + 9) for n in range(100) for kind in "qkv"}
    b = {name: values.astype(np.float32) for name, values in a.items()}
    run("compare", save(tmp_path / "a", a), save(tmp_path / "b", b), "--plot", tmp_path / "p.svg")
    picture = ElementTree.parse(tmp_path / "p.svg")
    assert len(picture.findall("{*}circle")) == 300
    assert 'layers.*.<&"\\u{1}q (100)' in [text.text for text in picture.findall("{*}text")]


@pytest.mark.models
@pytest.mark.parametrize(("scheme", "snr"), [("mxfp4", 18.60), ("nvfp4", 20.50)])
def test_the_encoder_of_minilm(tmp_path, scheme, snr):
    from huggingface_hub import hf_hub_download

    original = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    copy = tmp_path / "copy.safetensors"
    run("quantize", original, copy, "--scheme", scheme, "--exclude", "pooler*")
    report = run("compare", original, copy)
    assert sum(tensor["status"] == "different" for tensor in report["tensors"]) == 36
    assert report["changed"]["snr_db"] == pytest.approx(snr, abs=0.05)

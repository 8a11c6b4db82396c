"""`everyfloat cast` on files that safetensors, NumPy and transformers write, and then open.

The environment variable EVERYFLOAT names the binary. Tests marked `models` download weights.
"""

import json
import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("EVERYFLOAT", ROOT / "target" / "debug" / "everyfloat")

# Each dtype of safetensors, with the NumPy type of the same format.
DTYPES = {
    "F4": ml_dtypes.float4_e2m1fn,
    "F6_E2M3": ml_dtypes.float6_e2m3fn,
    "F6_E3M2": ml_dtypes.float6_e3m2fn,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
    "F8_E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "F8_E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "BF16": ml_dtypes.bfloat16,
    "F16": np.float16,
    "F32": np.float32,
    "F64": np.float64,
}


def cast(*arguments):
    command = [BINARY, "cast", *arguments, "--json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def weights(*shape):
    return np.random.default_rng(1).normal(0, 2, shape).astype(np.float32)


def tensors(path):
    return dict(safetensors.deserialize(Path(path).read_bytes()))


def packed(array):
    width = ml_dtypes.finfo(array.dtype).bits
    if width >= 8:
        return array.tobytes()
    bits = np.unpackbits(array.view(np.uint8).reshape(-1, 1), axis=1, bitorder="little")
    return np.packbits(bits[:, :width], bitorder="little").tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_is_written_and_read(tmp_path, dtype):
    source, target, back = (tmp_path / f"{name}.safetensors" for name in "abc")
    values = np.abs(weights(700, 300)) if dtype == "F8_E8M0" else weights(700, 300)
    safetensors.numpy.save_file({"w": values, "ids": np.arange(3)}, source, {"format": "pt"})
    expected = values.astype(DTYPES[dtype])

    cast(source, target, "--to", dtype)
    written = tensors(target)
    assert written["w"] == {"dtype": dtype, "shape": [700, 300], "data": packed(expected)}
    assert written["ids"] == tensors(source)["ids"]

    cast(target, back, "--to", "f32")
    reference = {"w": expected.astype(np.float32), "ids": np.arange(3)}
    assert back.read_bytes() == safetensors.numpy.save(reference, {"format": "pt"})


ARRAYS = {
    "scalar": np.array(1.3, np.float32),
    "empty": weights(0, 5),
    "big-endian": weights(4, 5).astype(">f8"),
    "fortran": np.asfortranarray(weights(50, 60, 70)),
    "half": weights(9).astype(np.float16),
    "long double": weights(9).astype(np.longdouble),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_numpy_arrays(tmp_path, name):
    np.save(tmp_path / "in.npy", ARRAYS[name])
    expected = ARRAYS[name].astype(np.float32).astype(ml_dtypes.float8_e4m3fn)

    cast(tmp_path / "in.npy", tmp_path / "out.npy", "--to", "f8E4M3FN")
    result = np.load(tmp_path / "out.npy").view(ml_dtypes.float8_e4m3fn)
    assert (result.shape, result.tobytes()) == (expected.shape, expected.tobytes())

    cast(tmp_path / "in.npy", tmp_path / "out.bin", "--to", "f8E4M3FN")
    assert (tmp_path / "out.bin").read_bytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
def test_ml_dtypes_arrays(tmp_path, dtype):
    array = np.abs(weights(3, 5)).astype(DTYPES[dtype])
    np.save(tmp_path / "in.npy", array)
    cast(tmp_path / "in.npy", tmp_path / "out.npy", "--from", dtype, "--to", "f64")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), array.astype("f8"), strict=True)


def test_complex_arrays(tmp_path):
    array = np.asfortranarray(weights(300, 400).astype("f8").view("c16") / 3).astype(">c16")
    np.save(tmp_path / "in.npy", array)
    cast(tmp_path / "in.npy", tmp_path / "out.npy", "--to", "f32")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), array.astype("c8"), strict=True)
    cast(tmp_path / "in.npy", tmp_path / "out.bin", "--to", "f32")
    assert (tmp_path / "out.bin").read_bytes() == array.astype("c8").tobytes()


@pytest.mark.torch
def test_transformers_loads_a_sharded_folder(tmp_path):
    import torch
    from transformers import GPT2Config, GPT2Model

    model = GPT2Model(GPT2Config(vocab_size=100, n_positions=16, n_embd=32, n_layer=2, n_head=2))
    model.save_pretrained(tmp_path / "in", max_shard_size="40KB")
    cast(tmp_path / "in", tmp_path / "out", "--to", "f8E4M3FN")

    index = json.loads((tmp_path / "out" / "model.safetensors.index.json").read_text())
    assert index["metadata"]["total_size"] == model.num_parameters()
    loaded = GPT2Model.from_pretrained(tmp_path / "out").state_dict()
    for name, weight in model.state_dict().items():
        assert torch.equal(loaded[name], weight.to(torch.float8_e4m3fn).float()), name


@pytest.mark.models
@pytest.mark.parametrize("model", ["sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilgpt2"])
def test_real_models_give_the_bytes_of_ml_dtypes(tmp_path, model):
    from huggingface_hub import hf_hub_download

    source = hf_hub_download(model, "model.safetensors")
    report = cast(source, tmp_path / "out.safetensors", "--to", "f8E4M3FN")

    written = tensors(tmp_path / "out.safetensors")
    values = flushed = 0
    with safetensors.safe_open(source, "numpy") as original:
        assert written.keys() == set(original.keys())
        for name, tensor in written.items():
            expected = before = original.get_tensor(name)
            if before.dtype.kind == "f":
                expected = before.astype(ml_dtypes.float8_e4m3fn)
                assert tensor["dtype"] == "F8_E4M3"
                values += before.size
                flushed += np.count_nonzero((before != 0) & (expected.view("u1") & 0x7F == 0))
            same = tensor["data"] == expected.tobytes()
            assert same and tensor["shape"] == list(expected.shape), name
    assert (report["values"], report["flushed_to_zero"]) == (values, flushed)

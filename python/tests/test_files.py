"""The checkpoint functions."""

import math

import numpy as np
import pytest
from oracles import assert_same, normal
from safetensors.numpy import load_file, save_file

import everyfloat as ef

TENSORS = {"up.weight": normal(8, 64), "up.bias": np.float32([1, 1e6]), "steps": np.arange(3)}


@pytest.fixture
def model(tmp_path):
    save_file(TENSORS, tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.safetensors"


def test_casting_a_checkpoint(model, out):
    report = ef.cast_file(model, str(out), "e4m3fn", store="f16", exclude="*.bias", threads=2)
    assert (report["to"], report["store"], report["values"]) == ("f8E4M3FN", "f16", 512)
    expected = TENSORS | {"up.weight": TENSORS["up.weight"].astype("float8_e4m3fn").astype(np.float16)}
    for name, tensor in load_file(out).items():
        assert_same(tensor, expected.pop(name))
    assert not expected


def test_losses_are_refused_or_warned_of_in_pythons_words(model, out):
    with pytest.raises(ValueError, match="""overflow in f16 in 'up.bias'; pass overflow="saturate".*exclude="""):
        ef.cast_file(model, out, "f16")
    with pytest.warns(RuntimeWarning, match="overflowed f16 in 'up.bias'") as seen:
        assert ef.cast_file(model, out, "f16", overflow="ieee")["overflowed"] == 1
    assert seen[0].filename == __file__
    assert ef.cast_file(model, out, "f16", overflow="saturate", force=True)["warnings"] == []
    assert load_file(out)["up.bias"].tolist() == [1, 65504]


def test_stochastic_rounding_without_a_seed_draws_new_bits(tmp_path):
    np.save(tmp_path / "x.npy", np.full(1000, 1 + 2**-11, np.float32))
    for name in ("a.npy", "b.npy"):
        ef.cast_file(tmp_path / "x.npy", tmp_path / name, "f16", round="stochastic")
    assert 400 < (np.load(tmp_path / "a.npy") != np.load(tmp_path / "b.npy")).sum() < 600


def test_raw_data(tmp_path):
    np.float32([0.5, 6, 1, 3]).tofile(tmp_path / "in")
    ef.cast_file(tmp_path / "in", tmp_path / "out", "fp4", source="f32", count=3, layout="bytes")
    assert (tmp_path / "out").read_bytes() == b"\x01\x07\x02"
    ef.cast_file(tmp_path / "out", tmp_path / "back.npy", "f16", source="fp4", source_layout="bytes")
    assert np.load(tmp_path / "back.npy").tolist() == [0.5, 6, 1]


def test_quantizing_and_comparing(model, out, tmp_path):
    back = tmp_path / "back.safetensors"
    report = ef.quantize_file(model, out, "mxfp4", scale_rule="even")
    assert (report["values"], report["quantization_config"]["format"]) == (512, "mxfp4-pack-quantized")
    assert ef.dequantize_file(out, back, "f32")["values"] == 512
    weight, restored = TENSORS["up.weight"], load_file(back)["up.weight"]
    assert_same(restored, ef.dequantize(ef.quantize(weight, "mxfp4", scale_rule="even"), "f32"))
    figures = ef.compare_files(model, out, include=["*.weight"])["overall"]
    assert figures["largest_error"] == abs(weight.astype("f8") - restored).max()
    assert ef.compare_files(model, model)["overall"]["snr_db"] == math.inf


def test_search_in_arrays_and_in_files(model, out):
    # Under a scale of 1 these saturate at 6, and under 2 they are 8, which is nearer.
    weight = np.full((1, 32), 7.75, np.float32)
    save_file({"up.weight": weight}, model)
    for rule, exponent in [("floor", 0), ("search", 1)]:
        assert ef.quantize(weight, "mxfp4", scale_rule=rule).scales.item() == 2**exponent
        assert ef.quantize_file(model, out, "mxfp4", scale_rule=rule, force=True)["scale_rule"] == rule
        assert load_file(out)["up.weight_scale"].item() == 127 + exponent


def test_dialects_and_activations(model, out, tmp_path):
    report = ef.quantize_file(model, out, "fp8-channel", activations="dynamic")
    assert report["quantization_config"]["config_groups"]["group_0"]["input_activations"]["strategy"] == "token"
    report = ef.quantize_file(model, out, "fp8-block", scale_rule="rceil", dialect="deepseek", force=True)
    assert (report["dialect"], report["quantization_config"]["scale_fmt"]) == ("deepseek", "ue8m0")
    back = tmp_path / "back.safetensors"
    with pytest.raises(ValueError, match="dialect= set to deepseek"):
        ef.dequantize_file(out, back, dialect="mlx")
    assert ef.dequantize_file(out, back, dialect="deepseek")["values"] == 512
    with pytest.raises(ValueError, match='activations="dynamic" does not suit nvfp4'):
        ef.quantize_file(model, out, "nvfp4", activations="dynamic")


def test_errors_lose_nothing(model, out, tmp_path):
    with pytest.raises(FileNotFoundError, match="models--from--x"):
        ef.cast_file(tmp_path / "models--from--x", out, "bf16")
    with pytest.raises(FileNotFoundError, match="no folder"):
        ef.cast_file(model, tmp_path / "missing" / out.name, "bf16")
    with pytest.raises(ValueError, match='store="b?f16" keeps'):
        ef.cast_file(model, out, "e3m4")
    out.write_bytes(b"precious")
    with pytest.raises(FileExistsError, match="force=True"):
        ef.cast_file(model, out, "bf16")
    with pytest.raises(ValueError, match="out.safetensors"):
        ef.compare_files(model, out)
    assert (out.read_bytes(), set(tmp_path.iterdir())) == (b"precious", {model, out})


def test_only_options_are_spelt_as_arguments(model, tmp_path):
    path = tmp_path / "a --force b"
    path.write_bytes(b"GGUF")
    with pytest.raises(ValueError, match="a --force b: this is a GGUF.* source= and source_layout=$"):
        ef.cast_file(path, tmp_path / "out", "f32", source="f16")
    with pytest.raises(ValueError, match="use `cast_file`"):
        ef.dequantize_file(model, tmp_path / "out.safetensors")

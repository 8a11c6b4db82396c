"""`everyfloat quantize` and `dequantize`, against NumPy and the loaders.

NumPy writes each dialect and decodes it in float64. The environment variable EVERYFLOAT names the binary.
"""

import json
import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("EVERYFLOAT", ROOT / "target" / "debug" / "everyfloat")

BF16, E4M3, E8M0 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e8m0fnu
F4, F6 = ml_dtypes.float4_e2m1fn, ml_dtypes.float6_e2m3fn
DTYPES = {
    "U8": np.uint8,
    "F8_E4M3": E4M3,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E8M0": E8M0,
    "BF16": BF16,
    "F16": np.float16,
    "F32": np.float32,
    "F64": np.float64,
}
# Each scheme's elements, and the rows and columns of its blocks.
WHOLE = 1 << 30
SCHEMES = {
    "mxfp8": (E4M3, 1, 32),
    "mxfp6-e2m3": (F6, 1, 32),
    "mxfp4": (F4, 1, 32),
    "nvfp4": (F4, 1, 16),
    "fp8-tensor": (E4M3, WHOLE, WHOLE),
    "fp8-channel": (E4M3, 1, WHOLE),
    "fp8-block": (E4M3, 128, 128),
}


def run(*arguments):
    result = subprocess.run([BINARY, *arguments, "--json"], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def save(path, tensors):
    header, data = {}, b""
    for name, array in tensors.items():
        dtype = next(key for key, value in DTYPES.items() if array.dtype == value)
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [len(data), len(data) + array.nbytes]}
        data += array.tobytes()
    text = json.dumps(header).encode()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def load(path):
    stored = safetensors.deserialize(path.read_bytes())
    return {name: np.frombuffer(t["data"], DTYPES[t["dtype"]]).reshape(t["shape"]) for name, t in stored}


def pack(elements):
    bits = np.unpackbits(elements.view(np.uint8)[..., None], axis=-1, bitorder="little")
    bits = bits[..., : ml_dtypes.finfo(elements.dtype).bits]
    return np.packbits(bits.reshape(*elements.shape[:-1], -1), axis=-1, bitorder="little")


def spread(scales, shape, height, width):
    """Each element's scale."""
    rows, columns = np.arange(shape[-2]) // height, np.arange(shape[-1]) // width
    return scales.astype(np.float64)[..., rows[:, None], columns]


def round_once(values, dtype):
    """Rounds float64 to nearest even. ml_dtypes alone would round to float32 first."""
    info = ml_dtypes.finfo(dtype)
    quantum = np.ldexp(1.0, np.maximum(np.frexp(values)[1] - 1, info.minexp) - info.nmant)
    return (np.rint(values / quantum) * quantum).astype(dtype)


def assert_same(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert np.array_equal(np.frombuffer(found.tobytes(), np.uint8), np.frombuffer(expected.tobytes(), np.uint8))


def dialects():
    """Yields a name, the stored tensors of `m.weight`, their values in float64, and a quantization_config."""
    rng = np.random.default_rng(0)

    def draw(dtype, *shape):
        return rng.normal(0, 2, shape).clip(-6, 6).astype(dtype)

    def factors(dtype, *shape):
        return rng.uniform(0.01, 3, shape).astype(dtype)

    def powers(*shape):
        return rng.integers(115, 135, shape, dtype=np.uint8)

    def decode(elements, scales, height, width):
        scales = 2.0 ** (scales - 127.0) if scales.dtype == np.uint8 else scales
        return elements.astype(np.float64) * spread(scales, elements.shape, height, width)

    # Several chunks, which end within a row of blocks.
    q = draw(E4M3, 300, 416)
    for shape in [(), (1,)]:
        s = factors(np.float32, *shape)
        yield f"tensor{len(shape)}", {"": q, "_scale": s}, decode(q, s.reshape(1, 1), WHOLE, WHOLE), None
    s = factors(BF16, 300, 1)
    yield "channel", {"": q, "_scale": s}, decode(q, s, 1, WHOLE), None
    yield "channel-flat", {"": q, "_scale": s.ravel()}, decode(q, s, 1, WHOLE), None
    e5m2 = draw(ml_dtypes.float8_e5m2, 300, 416)
    yield "channel-e5m2", {"": e5m2, "_scale": s}, decode(e5m2, s, 1, WHOLE), None
    s = factors(np.float32, 3, 4)
    yield "block", {"": q, "_scale": s}, decode(q, s, 128, 128), None
    yield "deepseek", {"": q, "_scale_inv": s}, decode(q, s, 128, 128), None
    # Blocks of 128 would give scales of the same shape.
    yield "deepseek-110", {"": q, "_scale_inv": s}, decode(q, s, 110, 120), {"weight_block_size": [110, 120]}
    s = powers(3, 4)
    yield "deepseek-e8m0", {"": q, "_scale_inv": s.view(E8M0)}, decode(q, s, 128, 128), None
    stack, s = draw(E4M3, 3, 130, 200), factors(np.float32, 3, 2, 2)
    yield "deepseek-experts", {"": stack, "_scale_inv": s}, decode(stack, s, 128, 128), None
    s = factors(np.float32, 3)
    yield "tensor-experts", {"": stack, "_scale": s}, decode(stack, s.reshape(3, 1, 1), WHOLE, WHOLE), None
    s = powers(300, 13)
    yield "mxfp8", {"": q, "_scale": s}, decode(q, s, 1, 32), None
    for name, dtype in [("mxfp6", F6), ("mxfp4", F4)]:
        q = draw(dtype, 300, 416)
        yield name, {"_packed": pack(q), "_scale": s}, decode(q, s, 1, 32), None
    s, g = factors(E4M3, 300, 26), np.array([37.3], np.float32)
    values = decode(q, s, 1, 16)
    yield "nvfp4", {"_packed": pack(q), "_scale": s, "_global_scale": g}, values / g.item(), None
    yield "modelopt", {"": pack(q), "_scale": s, "_scale_2": g.reshape(())}, values * g.item(), None
    q, s = draw(F4, 3, 250, 352), powers(3, 250, 11)
    blocks, values = pack(q).reshape(3, 250, 11, 16), decode(q, s, 1, 32)
    yield "gpt-oss", {"_blocks": blocks, "_scales": s}, values.swapaxes(1, 2), None
    yield "gpt-oss-original", {".blocks": blocks, ".scales": s}, values, None


DIALECTS = {name: rest for name, *rest in dialects()}


@pytest.mark.parametrize("to", ["BF16", "F16", "F32"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_decodes_with_its_scales_in_another_shard(tmp_path, dialect, to):
    parts, values, declared = DIALECTS[dialect]
    elements, *scales = (("m.weight" + suffix, array) for suffix, array in parts.items())
    norm = np.arange(5, dtype=np.float32)
    save(tmp_path / "in/a.safetensors", dict(scales) | {"norm.weight": norm})
    save(tmp_path / "in/b.safetensors", dict([elements]))
    if declared:
        (tmp_path / "in/config.json").write_text(json.dumps({"quantization_config": declared}))

    run("dequantize", tmp_path / "in", tmp_path / "out", "--to", to)

    first, second = load(tmp_path / "out/a.safetensors"), load(tmp_path / "out/b.safetensors")
    assert (list(first), list(second)) == (["norm.weight"], ["m.weight"])
    assert_same(first["norm.weight"], norm)
    assert_same(second["m.weight"], round_once(values, DTYPES[to]))


def quantize(weights, scheme):
    """The tensors that store float64 `weights`, by their suffixes, under the default scale rule."""
    element, height, width = SCHEMES[scheme]
    largest = float(ml_dtypes.finfo(element).max)
    amax = np.abs(weights)
    for axis, step in enumerate([height, width]):
        amax = np.maximum.reduceat(amax, np.arange(0, weights.shape[axis], step), axis)
    parts, divisor = {}, 1.0
    if scheme.startswith("mx"):
        scales = np.ldexp(1.0, np.frexp(amax)[1] - np.frexp(largest)[1])
        parts["_scale"] = scales.astype(E8M0).view(np.uint8)
    elif scheme == "nvfp4":
        parts["_global_scale"] = np.array([6 * 448 / amax.max()], np.float32)
        divisor = parts["_global_scale"].item()
        parts["_scale"] = scales = round_once(amax * divisor / 6, E4M3)
    else:
        scales = round_once(amax / largest, np.float32)
        parts["_scale"] = scales.ravel() if height == WHOLE else scales
    quotients = weights * divisor / spread(scales, weights.shape, height, width)
    elements = round_once(quotients.clip(-largest, largest), element)
    return parts | ({"": elements} if element == E4M3 else {"_packed": pack(elements)})


@pytest.mark.parametrize("source", ["BF16", "F16", "F32", "F64"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_scheme_stores_what_numpy_computes(tmp_path, scheme, source):
    weights = np.random.default_rng(1).normal(0, 0.05, (700, 416)).astype(np.float32).astype(DTYPES[source])
    save(tmp_path / "in.safetensors", {"m.weight": weights})

    run("quantize", tmp_path / "in.safetensors", tmp_path / "out.safetensors", "--scheme", scheme)

    found, expected = load(tmp_path / "out.safetensors"), quantize(weights.astype(np.float64), scheme)
    assert found.keys() == {"m.weight" + suffix for suffix in expected}
    for suffix, array in expected.items():
        assert_same(found["m.weight" + suffix], array)


@pytest.mark.torch
def test_gpt_oss_has_the_layout_of_transformers(tmp_path):
    import torch
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    parts = DIALECTS["gpt-oss"][0]
    save(tmp_path / "in.safetensors", {"down_proj" + suffix: array for suffix, array in parts.items()})
    run("dequantize", tmp_path / "in.safetensors", tmp_path / "out.safetensors", "--to", "f32")
    expected = convert_moe_packed_tensors(*map(torch.from_numpy, parts.values()), dtype=torch.float32)
    assert_same(load(tmp_path / "out.safetensors")["down_proj"], expected.numpy())


def open_model(folder):
    from transformers import AutoModelForCausalLM

    model, problems = AutoModelForCausalLM.from_pretrained(folder, output_loading_info=True)
    assert not any(problems.values()), problems
    return model


@pytest.mark.torch
@pytest.mark.parametrize("scheme", SCHEMES)
def test_transformers_reads_each_scheme_as_dequantize_does(tmp_path, scheme):
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"vocab_size": 64, "hidden_size": 192, "intermediate_size": 320, "num_attention_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(**sizes, num_hidden_layers=1, tie_word_embeddings=True))
    model.to(torch.bfloat16).save_pretrained(tmp_path / "in", max_shard_size="200KB")
    run("quantize", tmp_path / "in", tmp_path / "scaled", "--scheme", scheme, "--exclude", "*o_proj*")
    run("dequantize", tmp_path / "scaled", tmp_path / "plain")

    scaled, plain = open_model(tmp_path / "scaled"), open_model(tmp_path / "plain")
    # The first pass unpacks the weights.
    scaled(torch.arange(4)[None])
    # The loader rounds a scale that is no power of two to bf16, and so may be a unit in the last place away.
    allowed = 0 if scheme.startswith("mx") else 1
    for name, ours in plain.state_dict().items():
        theirs = scaled.state_dict()[name]
        assert theirs.dtype == ours.dtype == torch.bfloat16
        assert (theirs.view(torch.int16).int() - ours.view(torch.int16).int()).abs().max() <= allowed, name


TEXT = (
    "The river rises in the mountains and flows east for two hundred miles before it reaches the sea. "
    "In spring the snow melts, and the water covers the fields on both banks."
)


@pytest.mark.models
@pytest.mark.torch
@pytest.mark.parametrize("scheme", ["fp8-channel", "mxfp8", "mxfp4", "nvfp4"])
def test_smollm2_loads_and_speaks(tmp_path, scheme):
    import torch
    from huggingface_hub import snapshot_download
    from transformers import AutoTokenizer

    source = snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "model.safetensors"])
    run("quantize", source, tmp_path / "scaled", "--scheme", scheme)
    run("dequantize", tmp_path / "scaled", tmp_path / "plain")
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "scaled")
    tokens = tokenizer(TEXT, return_tensors="pt").input_ids
    question = [{"role": "user", "content": "What is the capital of France?"}]
    prompt = tokenizer.apply_chat_template(question, add_generation_prompt=True, return_tensors="pt")

    with torch.no_grad():
        scaled, plain = open_model(tmp_path / "scaled"), open_model(tmp_path / "plain")
        said = tokenizer.decode(scaled.generate(**prompt, max_new_tokens=8, do_sample=False)[0, -8:])
        theirs, ours = (model(tokens, labels=tokens).loss.item() for model in (scaled, plain))
    print(f"\n{scheme}: loss {theirs:.4f}, dequantized {ours:.4f}; {said!r}")
    assert "Paris" in said
    assert theirs == pytest.approx(ours, rel=0.01)

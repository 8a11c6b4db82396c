"""Small random models against schemes: what `quantize` writes loads in transformers, or is refused with a remedy.

`test_the_manual_has_this_table` makes the table of docs/dialects.md. With EVERYFLOAT_BLESS=1 it writes it there.
"""

import collections
import functools
import itertools
import json
import os
import re
import shlex
import shutil
import tempfile
import tomllib
from pathlib import Path

import pytest
from test_scaled_checkpoints import ROOT, run

pytestmark = pytest.mark.torch

TEXT = {
    "vocab_size": 256,
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "initializer_range": 0.08,
}
ENCODER = {"hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 2, "num_attention_heads": 4}
VISION = ENCODER | {"image_size": 28, "patch_size": 14}
EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
IMAGE = 255

MODELS = ["Llama", "Qwen3-MoE", "Mixtral", "Llama 4", "gpt-oss", "LLaVA", "Gemma 3", "T5", "BERT", "Whisper"]
SCHEMES = [
    "fp8-tensor",
    "fp8-channel",
    "fp8-block",
    "mxfp8",
    "mxfp6-e2m3",
    "mxfp4",
    "nvfp4",
    "fp8-block --dialect deepseek",
    "mxfp4 --dialect gpt-oss",
]

LISTS = tomllib.loads((ROOT / "profiles/checkpoints/families.toml").read_text())
# Families that need a safe config or a refusal, and that are in none of those lists.
UNLISTED = """albert bart beit bigbird_pegasus blenderbot cohere convbert electra ernie gpt2 gpt_bigcode gptj
granite granitemoe helium hubert m2m_100 marian mbart mt5 nomic_bert olmo olmo2 opt pegasus phi roberta rwkv smollm3
stablelm starcoder2 switch_transformers t5 vit wav2vec2 wavlm whisper xglm xlm-roberta""".split()


def describe(name):
    """A model's loader, its config, and what to call it with."""
    import torch
    import transformers as t

    ids, causal, seeing = torch.arange(3, 35)[None], t.AutoModelForCausalLM, t.AutoModelForImageTextToText
    noise = torch.Generator().manual_seed(0)
    pixels, sound = (torch.randn(shape, generator=noise).bfloat16() for shape in [(1, 3, 28, 28), (1, 80, 32)])
    text = {"input_ids": ids}
    picture = {"input_ids": torch.cat([torch.full((1, 4), IMAGE), ids], 1), "pixel_values": pixels}
    qwen = TEXT | {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 256}
    whisper = {"vocab_size": 256, "d_model": 128, "max_source_positions": 16, "max_target_positions": 32}
    for side in ("encoder", "decoder"):
        whisper |= {f"{side}_layers": 2, f"{side}_attention_heads": 4, f"{side}_ffn_dim": 256}
    whisper |= {f"{token}_token_id": 1 for token in ("pad", "bos", "eos", "decoder_start")}
    match name:
        case "Llama":
            return causal, t.LlamaConfig(**TEXT, tie_word_embeddings=True), text
        case "Qwen3-MoE" | "stacked Qwen3-MoE":
            return causal, t.Qwen3MoeConfig(**qwen), text
        case "Mixtral":
            return causal, t.MixtralConfig(**TEXT, **EXPERTS), text
        case "Llama 4":
            return causal, t.Llama4TextConfig(**TEXT, **EXPERTS, intermediate_size_mlp=256), text
        case "gpt-oss":
            return causal, t.GptOssConfig(**TEXT, **EXPERTS), text
        case "LLaVA":
            parts = {"text_config": t.LlamaConfig(**TEXT), "vision_config": t.CLIPVisionConfig(**VISION)}
            return seeing, t.LlavaConfig(**parts, image_token_id=IMAGE), picture
        case "Gemma 3":
            parts = {"text_config": t.Gemma3TextConfig(**TEXT), "vision_config": t.SiglipVisionConfig(**VISION)}
            return seeing, t.Gemma3Config(**parts, image_token_index=IMAGE, mm_tokens_per_image=4), picture
        case "T5":
            config = t.T5Config(vocab_size=256, d_model=128, d_kv=32, d_ff=256, num_layers=2, num_heads=4)
            return t.AutoModelForSeq2SeqLM, config, text | {"decoder_input_ids": ids}
        case "BERT":
            return t.AutoModelForMaskedLM, t.BertConfig(**ENCODER, vocab_size=256, max_position_embeddings=64), text
        case "Whisper":
            inputs = {"input_features": sound, "decoder_input_ids": ids}
            return t.AutoModelForSpeechSeq2Seq, t.WhisperConfig(**whisper), inputs
        case "GPT-2":
            return causal, t.GPT2Config(vocab_size=256, n_embd=128, n_layer=2, n_head=4, n_positions=64), text
        case "Mamba":
            return causal, t.MambaConfig(vocab_size=256, hidden_size=128, num_hidden_layers=2, time_step_rank=32), text
        case "ViT":
            return t.AutoModelForImageClassification, t.ViTConfig(**VISION, num_labels=64), {"pixel_values": pixels}
        case "DINOv2":
            config = t.Dinov2Config(
                hidden_size=128, num_hidden_layers=1, num_attention_heads=4, image_size=28, num_labels=64
            )
            return t.AutoModelForImageClassification, config, {"pixel_values": pixels}
        case "DistilBERT":
            return (
                t.AutoModelForMaskedLM,
                t.DistilBertConfig(vocab_size=256, dim=128, n_layers=1, n_heads=4, hidden_dim=256),
                text,
            )
        case "stacked Qwen3.5-MoE":
            sizes = {"shared_expert_intermediate_size": 128, "layer_types": ["linear_attention", "full_attention"]}
            return (
                causal,
                t.Qwen3_5MoeTextConfig(**{k: v for k, v in qwen.items() if k != "intermediate_size"}, **sizes),
                text,
            )
        case "Qwen3-VL-MoE" | "Qwen2.5-VL":
            eye = {"depth": 1, "hidden_size": 128, "intermediate_size": 256, "num_heads": 4, "out_hidden_size": 128}
            rope = {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 6, 6]}}
            kind, sizes = (t.Qwen3VLMoeConfig, qwen) if "MoE" in name else (t.Qwen2_5_VLConfig, TEXT)
            return seeing, kind(text_config=sizes | rope, vision_config=eye), text
        case "ragged Llama":
            return causal, t.LlamaConfig(**TEXT | {"intermediate_size": 320}), text
    import families

    return families.describe(name)


SCRATCH = tempfile.TemporaryDirectory()
KEPT = set()


def new_folder():
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


@functools.cache
def original(name, dtype="bfloat16"):
    import torch

    auto, config, _ = describe(name)
    torch.manual_seed(0)
    folder, layout = new_folder(), {"save_original_format": not name.startswith("stacked")}
    auto.from_config(config).to(getattr(torch, dtype)).save_pretrained(folder, max_shard_size="700KB", **layout)
    KEPT.add(folder)
    return folder, logits(name, folder)


def logits(name, folder, **options):
    import torch

    auto, _, inputs = describe(name)
    model, problems = auto.from_pretrained(folder, output_loading_info=True, **options)
    assert not problems["missing_keys"], problems
    inputs = {key: it.to(model.dtype) if it.is_floating_point() else it for key, it in inputs.items()}
    with torch.no_grad():
        return model(**inputs).logits.double()


def decibels(wanted, found):
    return float(10 * (wanted.square().sum() / (wanted - found).square().sum()).log10())


def quantize(source, options):
    folder = new_folder()
    return folder, run("quantize", source, folder, "--scheme", *shlex.split(options))


def assert_loads(name, folder, *, dtype="bfloat16", margin=1.0, **options):
    """Checks that a folder's logits are as near to the original's as those of its dequantized copy."""
    plain, wanted = new_folder(), original(name, dtype)[1]
    run("dequantize", folder, plain)
    copy, loaded = decibels(wanted, logits(name, plain)), decibels(wanted, logits(name, folder, **options))
    assert copy > 2
    assert loaded > copy - margin
    return loaded


def try_remedy(name, options, error):
    """Checks that an error's advice leads to a model that loads."""
    advice = error.partition(". To write it all the same")[0].rpartition("; ")[2]
    schemes = [found.replace(" with ", " ") for found in re.findall(r"--scheme ([\w-]+(?: with \S+ [\w-]+)?)", advice)]
    excluded = "".join(re.findall(r" --exclude \S+", options + " " + advice))
    if schemes or "--exclude" in advice:
        # Another refusal passes only once its own advice has worked.
        others = [scheme + excluded for scheme in schemes or [options]]
        assert all(cell(name, other) != "-" for other in others), error
    else:
        run("dequantize", quantize(original(name)[0], options + " --loader none")[0], plain := new_folder())
        assert decibels(original(name)[1], logits(name, plain)) > 4


@functools.cache
def cell(name, options):
    """`loads`, `in part`, `refused`, or a dash if there is nothing to quantize."""
    try:
        folder, report = quantize(original(name)[0], options)
    except AssertionError as error:
        if "nothing to quantize" in str(error):
            return "-"
        assert "--loader none" in str(error)
        try_remedy(name, options, str(error))
        return "refused"
    experts = [it for it in report["tensors"] if ".experts." in it["name"] and "bias" not in it["name"]]
    # The loader rounds scales to bf16, which may send a token to another expert.
    assert_loads(name, folder, margin=2.5 if experts else 1.0)
    if "--exclude" in options or all(it["scheme"] for it in experts):
        return "loads"
    assert report["warnings"]
    return "in part"


def test_the_list_of_families_that_rewrite_weights_is_that_of_transformers():
    import families

    assert families.rewriting() == set(LISTS["rewrites_weights"])


def test_every_family_loads_or_is_refused():
    import families

    listed = {family for name, words in LISTS.items() if name != "rewrites_weights" for family in words}
    names, cells = sorted(listed & set(families.heads()) | set(UNLISTED)), {}
    for name, scheme in itertools.product(names, ["fp8-channel", "nvfp4"]):
        try:
            cells[name, scheme] = cell(name, scheme)
        except Exception as error:
            cells[name, scheme] = f"FAILED {error!r:.300}"
        for folder in set(Path(SCRATCH.name).iterdir()) - KEPT:
            shutil.rmtree(folder)
    print(len(names), "families:", collections.Counter((scheme, it) for (_, scheme), it in cells.items()))
    print("refused:", [key for key, it in cells.items() if it == "refused"])
    assert not {key: it for key, it in cells.items() if it not in ("loads", "in part", "refused")}
    assert all(cells[name, "fp8-channel"] != "refused" for name in set(names) & set(LISTS["loads_as_written"]))


def test_the_manual_has_this_table():
    lines = [["`--scheme`", *MODELS], ["---"] * (1 + len(MODELS))]
    lines += [[f"`{scheme}`", *(cell(name, scheme) for name in MODELS)] for scheme in SCHEMES]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    manual = ROOT / "docs/dialects.md"
    if os.environ.get("EVERYFLOAT_BLESS"):
        manual.write_text(re.sub(r"\| `--scheme` \| Llama .*\n(\|.*\n)*", table, manual.read_text()))
    assert table in manual.read_text()


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("LLaVA", "fp8-channel", "loads"),
        ("Llama 4", "fp8-channel", "loads"),
        ("Qwen3-MoE", "fp8-block --dialect deepseek", "loads"),
        ("gpt-oss", "mxfp4 --dialect gpt-oss", "loads"),
        ("stacked Qwen3-MoE", "fp8-channel", "loads"),
        ("stacked Qwen3-MoE", "fp8-block --dialect deepseek", "loads"),
        ("Llama 4", "nvfp4 --exclude '*experts*'", "loads"),
        ("LLaVA", "mxfp4 --exclude '*vision_tower*'", "loads"),
        ("LLaVA", "mxfp4 --exclude '*language_model*'", "loads"),
        ("Gemma 3", "fp8-block --dialect deepseek --exclude '*vision_tower*'", "loads"),
        ("Llama", "nvfp4 --exclude '*.1.*' --exclude '*o_proj*'", "loads"),
        ("Llama", "fp8-block --scale-rule rceil", "loads"),
        ("Llama", "fp8-block --scale-rule rceil --dialect deepseek", "loads"),
        ("ViT", "nvfp4", "loads"),
        ("ViT", "nvfp4 --exclude '*query*'", "loads"),
        ("DINOv2", "fp8-channel", "refused"),
        ("DistilBERT", "mxfp4", "loads"),
        ("Qwen3-MoE", "fp8-channel --exclude '*experts*'", "loads"),
        ("Qwen3-MoE", "fp8-channel --exclude '*1.mlp.experts*'", "loads"),
        ("Qwen3-MoE", "nvfp4 --exclude '*experts*'", "refused"),
        ("Qwen3-MoE", "mxfp8 --exclude '*experts*'", "loads"),
        ("Qwen3-MoE", "mxfp4 --exclude '*1.mlp.experts*'", "refused"),
        ("Qwen3-MoE", "fp8-block --dialect deepseek --exclude '*1.mlp.experts*'", "loads"),
        ("stacked Qwen3-MoE", "nvfp4 --exclude '*experts*'", "loads"),
        # The loader rounds other scales to bf16, which in this model sends a token to another expert.
        ("Qwen3-VL-MoE", "fp8-channel --scale-rule rceil", "refused"),
        ("Qwen3-VL-MoE", "mxfp4", "refused"),
        ("stacked Qwen3.5-MoE", "fp8-channel", "loads"),
        ("Qwen2.5-VL", "nvfp4", "loads"),
        ("GPT-2", "nvfp4", "loads"),
        ("GPT-2", "fp8-channel", "loads"),
        ("Mamba", "mxfp4", "loads"),
        ("Mamba", "fp8-channel", "loads"),
        ("Gemma 3", "nvfp4 --exclude '*vision_tower*'", "loads"),
        ("ragged Llama", "fp8-block --dialect deepseek", "refused"),
        ("Llama", "nvfp4 --dialect comfyui", "refused"),
    ],
)
def test_one_cell(name, options, expected):
    assert cell(name, options) == expected


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("scheme", ["fp8-channel", "mxfp8", "nvfp4"])
def test_a_model_of_another_dtype_loads(dtype, scheme):
    assert_loads("Llama", quantize(original("Llama", dtype)[0], scheme)[0], dtype=dtype)


@pytest.mark.parametrize("scheme", ["fp8-tensor", "fp8-channel", "fp8-block", "mxfp8", "mxfp4"])
def test_dynamic_activations_load(scheme):
    folder, _ = quantize(original("Llama")[0], f"{scheme} --activations dynamic")
    # The loader rounds the activations too, which about doubles the noise.
    assert assert_loads("Llama", folder, margin=5.0) < assert_loads("Llama", quantize(original("Llama")[0], scheme)[0])


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("Llama", "nvfp4 --include '*mlp*'", "fp8-channel --include '*self_attn*'"),
        ("LLaVA", "fp8-channel --exclude '*vision_tower*'", "mxfp4 --include '*vision_tower*fc?.weight'"),
        ("Qwen3-MoE", "fp8-block --exclude '*experts*'", "mxfp4 --include '*experts*'"),
        ("Llama 4", "fp8-channel --exclude '*experts*'", "nvfp4 --include '*experts*'"),
    ],
)
def test_two_passes_load(name, first, second):
    folder, report = quantize(quantize(original(name)[0], first)[0], second)
    assert len(report["quantization_config"]["config_groups"]) == 2
    assert not report["warnings"]
    assert_loads(name, folder)


def test_a_cast_to_fp8_loads_where_the_config_named_no_dtype():
    source, cast = new_folder(), new_folder()
    run("cast", original("Llama")[0], source, "--to", "bf16")
    config = json.loads((source / "config.json").read_text())
    del config["dtype"]
    (source / "config.json").write_text(json.dumps(config))
    run("cast", source, cast, "--to", "f8E4M3FN")
    assert decibels(original("Llama")[1], logits("Llama", cast)) > 15

"""A small random model of any family that transformers knows, made by shrinking the family's default config."""

import inspect

import torch
import transformers
from transformers.models.auto import modeling_auto
from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES

HEADS = {
    "IMAGE_TEXT_TO_TEXT": "ImageTextToText",
    "SPEECH_SEQ_2_SEQ": "SpeechSeq2Seq",
    "SEQ_TO_SEQ_CAUSAL_LM": "Seq2SeqLM",
    "MASKED_LM": "MaskedLM",
    "CAUSAL_LM": "CausalLM",
    "CTC": "CTC",
    "IMAGE_CLASSIFICATION": "ImageClassification",
}
SIZES = {
    128: "hidden_size d_model n_embd dim embed_dim embedding_size out_hidden_size word_embed_proj_dim "
    "output_hidden_size pooler_hidden_size attention_hidden_size projection_dim lru_width mamba_d_ssm",
    256: "intermediate_size d_ff n_inner ffn_dim encoder_ffn_dim decoder_ffn_dim dff ffn_hidden_size vocab_size "
    "moe_intermediate_size shared_expert_intermediate_size shared_intermediate_size intermediate_size_mlp "
    "vocab_size_per_layer_input decoder_vocab_size",
    4: "num_attention_heads num_key_value_heads n_head n_heads num_heads encoder_attention_heads num_kv_heads "
    "decoder_attention_heads num_experts num_local_experts n_routed_experts moe_num_experts linear_num_key_heads "
    "linear_num_value_heads",
    2: "num_hidden_layers n_layer n_layers num_layers encoder_layers decoder_layers num_decoder_layers depth "
    "num_experts_per_tok top_k_experts moe_k",
    32: "head_dim d_kv global_head_dim v_head_dim kv_lora_rank q_lora_rank rotary_dim linear_key_head_dim "
    "linear_value_head_dim time_step_rank hidden_size_per_layer_input",
    16: "qk_rope_head_dim qk_nope_head_dim",
    1: "n_group topk_group first_k_dense_replace pad_token_id bos_token_id eos_token_id decoder_start_token_id",
    0: "num_kv_shared_layers",
}
SIZE_OF = {key: size for size, keys in SIZES.items() for key in keys.split()}
LAYERS = {kind: [kind, "full_attention"] for kind in ("conv", "linear_attention")}
SPECIAL = {
    "gemma4_text": {"enable_moe_block": True, "num_experts": 4, "top_k_experts": 2, "moe_intermediate_size": 96},
    "bamba": {"attn_layer_indices": [1], "mamba_n_heads": 8, "mamba_d_state": 16},
    "falcon_h1": {"mamba_n_heads": 8, "mamba_d_state": 16},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "use_mamba_kernels": False},
    "lfm2": {"layer_types": LAYERS["conv"]},
    "lfm2_moe": {"layer_types": LAYERS["conv"], "num_dense_layers": 1},
    **{f"qwen3_{it}": {"layer_types": LAYERS["linear_attention"]} for it in ("next", "5_text", "5_moe_text")},
    "mamba2": {"num_heads": 8, "n_groups": 1},
    "whisper": {"max_source_positions": 16},
}


def heads():
    """The class that loads each family."""
    tables = [(getattr(modeling_auto, f"MODEL_FOR_{table}_MAPPING_NAMES"), auto) for table, auto in HEADS.items()]
    return {family: getattr(transformers, f"AutoModelFor{auto}") for table, auto in tables[::-1] for family in table}


def shrunk(config):
    """The arguments that make a small config of the same class."""
    sizes = {key: SIZE_OF[key] for key, old in vars(config).items() if key in SIZE_OF and type(old) is int}
    parts = {key: getattr(config, key) for key in config.sub_configs if getattr(config, key, None) is not None}
    if "num_key_value_heads" in vars(config):
        sizes["num_key_value_heads"] = 4
    if "qk_rope_head_dim" in sizes:
        sizes.pop("head_dim", None)
    if "initializer_range" in vars(config):
        sizes["initializer_range"] = 0.08
    if "mrope_section" in (getattr(config, "rope_parameters", None) or {}) or "_vl" in config.model_type:
        if "rope_parameters" in vars(config) and "vocab_size" in sizes:
            sizes["rope_parameters"] = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 6, 6]}
    return sizes | {key: type(part)(**shrunk(part)) for key, part in parts.items()} | SPECIAL.get(config.model_type, {})


def describe(family):
    """A family's loader, a small config, and what to call the model with."""
    default = transformers.AutoConfig.for_model(family)
    auto, config = heads()[family], type(default)(**shrunk(default))
    with torch.device("meta"):
        model = auto.from_config(config)
    assert model.num_parameters() < 30_000_000, "it did not shrink"
    ids, noise = torch.arange(3, 35)[None], torch.Generator().manual_seed(0)
    side = getattr(config, "image_size", 64)
    side = [side, side] if isinstance(side, int) else side
    shapes = {"pixel_values": (1, 3, *side), "input_values": (1, 4000), "input_features": (1, 80, 32)}
    name = "input_ids" if auto is transformers.AutoModelForImageTextToText else model.main_input_name
    inputs = {name: ids if name == "input_ids" else torch.randn(shapes[name], generator=noise)}
    if config.is_encoder_decoder and "decoder_input_ids" in inspect.signature(model.forward).parameters:
        inputs["decoder_input_ids"] = ids
    return auto, config, inputs


def rewriting():
    """The families for which transformers cuts, joins or reorders tensors named `weight`, apart from experts."""
    from transformers.conversion_mapping import _build_checkpoint_conversion_mapping

    def rewrites(step):
        sources = [source.replace("\\", "") for source in step.source_patterns if "experts" not in source]
        operations = {type(operation).__name__ for operation in getattr(step, "operations", [])}
        has_weights = any(source.endswith(".weight") for source in sources)
        return bool(operations) and (has_weights or operations == {"PermuteForRope"})

    names = [name for name, steps in _build_checkpoint_conversion_mapping().items() if any(map(rewrites, steps))]
    # A step belongs to a family or to a class, whose name begins as that of the family's config does.
    stems = {config.removesuffix("Config"): family for family, config in CONFIG_MAPPING_NAMES.items()}
    return {name if name.islower() else stems[max(filter(name.startswith, stems), key=len)] for name in names}

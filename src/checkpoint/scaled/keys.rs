//! The keys that a declaration of quantization may have, in a config, a header or a marker.
//!
//! Each key that is set must be in a table here. Any other could change what the stored values mean.

use std::fmt::Display;
use std::path::Path;

use serde_json::Value;

use crate::checkpoint::failure::{FileError, Result};
use crate::checkpoint::words::is_listed;

/// The entry of a header's metadata in which ComfyUI describes all of its modules.
pub(super) const MARKER_METADATA: &str = "_quantization_metadata";

/// What a key may hold. Lists are words between spaces.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    /// Anything: it concerns activations, provenance or the choice of modules, or the tensors say the same.
    Free,
    OneOf(&'static str),
    /// Somewhere within, it has this key, and always with one of these values.
    Within(&'static str, &'static str),
    /// An object with these rules.
    Object(&'static Rules),
    /// The same, or `true`.
    ObjectOrTrue(&'static Rules),
    /// An object whose every entry has these rules.
    Each(&'static Rules),
}

/// Keys, and their rule. The key `*` stands for any other.
pub(super) type Rules = [(&'static str, Rule)];

/// The keys that can declare a step which runs with the model, such as a rotation of a module's input. The steps
/// listed were folded into the weights instead.
const TRANSFORMS: &Rules = &[
    ("transform_config", Rule::Within("location", "weight_input weight_output")),
    ("algo_config", Rule::Within("name", "awq smooth smoothquant autosmoothquant gptq gptaq qronos")),
];

const METHODS: &str = "compressed-tensors compressed_tensors sparseml fp8 fbgemm_fp8 mxfp8 mxfp4 nvfp4 quark \
                       modelopt modelopt_fp8 modelopt_fp4 modelopt_mxfp8 modelopt_mixed torchao";

/// A `quantization_config`.
pub(super) const CONFIG: &Rules = &[
    TRANSFORMS[0],
    TRANSFORMS[1],
    ("quant_method quant_library", Rule::OneOf(METHODS)),
    // compressed-tensors
    ("config_groups", Rule::Each(GROUP)),
    ("sparsity_config", Rule::Within("format", "dense")),
    ("format version quantization_status global_compression_ratio kv_cache_scheme ignore", Rule::Free),
    ("run_compressed use_optimized_inference", Rule::Free),
    // DeepSeek, transformers and vLLM
    (
        "fmt scale_fmt weight_block_size activation_scheme activation_scale_ub act_per_tensor weight_per_tensor",
        Rule::Free,
    ),
    ("modules_to_not_convert modules_to_convert ignored_layers packed_modules_mapping dequantize", Rule::Free),
    ("is_checkpoint_fp8_serialized store_dtype expert_dtype kv_cache_dtype", Rule::Free),
    // ModelOpt
    ("quant_algo quant_type kv_cache_quant_algo group_size exclude_modules quantized_layers producer", Rule::Free),
    ("has_zero_point pre_quant_scale modelopt_quant_config", Rule::Free),
    ("kv_cache_quantized_layers kv_cache_schema_version kv_cache_deployment_supported", Rule::Free),
    // Quark
    ("global_quant_config layer_quant_config layer_type_quant_config kv_cache_quant_config", Rule::Free),
    ("kv_cache_post_rope softmax_quant_spec quant_mode export exclude", Rule::Free),
    // Mistral
    ("qformat_weight", Rule::OneOf("fp8_e4m3")),
    ("qscheme_weight qscheme_act qformat_act block_size_out block_size_in", Rule::Free),
    // torchao
    ("quant_type_kwargs include_input_output_embeddings untie_embedding_weights", Rule::Free),
];

/// MLX's config has its settings, and again those of any module under that module's name.
pub(super) const MLX: &Rules = &[MLX_MODULE[0], MLX_MODULE[1], ("*", Rule::ObjectOrTrue(MLX_MODULE))];

const MLX_MODULE: &Rules = &[("mode", Rule::OneOf("mxfp4 mxfp8 nvfp4")), ("bits group_size global_scale", Rule::Free)];

/// torchao describes each tensor in the header, under its name.
const TORCHAO: &Rules = &[
    ("_type", Rule::OneOf("Tensor Float8Tensor MXTensor NVFP4Tensor")),
    ("_data", Rule::Object(TORCHAO_DATA)),
    ("_tensor_data_names", Rule::Free),
];

const TORCHAO_DATA: &Rules = &[
    ("elem_dtype", Rule::Within("_data", "float8_e4m3fn float8_e5m2 float4_e2m1fn_x2")),
    ("block_size is_swizzled_scales dtype orig_dtype", Rule::Free),
    ("mm_config act_quant_kwargs kernel_preference use_triton_kernel", Rule::Free),
];

const GROUP: &Rules =
    &[("weights", Rule::Object(WEIGHTS)), ("targets format input_activations output_activations", Rule::Free)];

const WEIGHTS: &Rules = &[
    ("type", Rule::OneOf("float")),
    ("num_bits strategy group_size block_structure symmetric dynamic actorder scale_dtype zp_dtype", Rule::Free),
    ("observer observer_kwargs", Rule::Free),
];

/// ComfyUI's description of a module. ModelOpt writes these too, and says `fp8`.
pub(super) const MARKER: &Rules =
    &[("format", Rule::OneOf("float8_e4m3fn float8_e5m2 fp8 mxfp8 nvfp4")), ("full_precision_matrix_mult", Rule::Free)];

const MARKERS: &Rules = &[("layers", Rule::Each(MARKER)), ("format_version", Rule::Free)];

pub(super) fn is_unset(value: &Value) -> bool {
    match value {
        Value::Object(entries) => entries.values().all(is_unset),
        Value::Array(items) => items.is_empty(),
        _ => value.is_null() || *value == false || *value == "",
    }
}

/// Every value of `key` at any depth of `value`.
fn find_all<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    let inner = value.as_object().into_iter().flat_map(|entries| entries.values());
    let inner = inner.chain(value.as_array().into_iter().flatten());
    value.get(key).into_iter().chain(inner.flat_map(|inner| find_all(inner, key))).collect()
}

/// The first thing in `value` that `rule` does not explain: the keys that lead to it, and its value if that is a word.
fn unexplained(value: &Value, rule: Option<Rule>) -> Option<String> {
    let is_among = |words, value: &Value| value.as_str().is_some_and(|word| is_listed(words, word));
    let mut entries = value.as_object().into_iter().flatten();
    match rule {
        _ if is_unset(value) => None,
        Some(Rule::Free) => None,
        Some(Rule::OneOf(words)) if is_among(words, value) => None,
        Some(Rule::OneOf(_)) => Some(format!(" = {value}")),
        Some(Rule::Within(key, words)) => match find_all(value, key).as_slice() {
            [] => Some(String::new()),
            all => all.iter().find(|it| !is_among(words, it)).map(|odd| format!(" with {key} = {odd}")),
        },
        Some(Rule::ObjectOrTrue(_)) if *value == true => None,
        Some(Rule::Object(rules) | Rule::ObjectOrTrue(rules)) if value.is_object() => {
            let rule = |key| rules.iter().find(|(keys, _)| is_listed(keys, key) || *keys == "*").map(|&(_, rule)| rule);
            // A key with a rule names the dialect better than a key of that dialect does.
            let faults = entries.filter_map(|(key, value)| Some((key, unexplained(value, rule(key))?)));
            faults.min_by_key(|(key, _)| rule(key).is_none()).map(|(key, rest)| format!(".{key}{rest}"))
        }
        Some(Rule::Each(rules)) if value.is_object() => {
            entries.find_map(|(key, value)| Some(format!(".{key}{}", unexplained(value, Some(Rule::Object(rules)))?)))
        }
        _ => Some(String::new()),
    }
}

pub(super) fn check(path: &Path, name: impl Display, value: &Value, rule: Rule) -> Result<()> {
    let Some(rest) = unexplained(value, Some(rule)) else { return Ok(()) };
    let message = format!("{name}{rest} is of an unknown dialect, and may change what the stored values mean");
    Err(FileError::unsupported(path, message))
}

/// Checks that a model with plain weights can do without the config that it has.
pub(super) fn check_no_transforms(path: &Path, key: &str, config: &Value) -> Result<()> {
    TRANSFORMS.iter().try_for_each(|&(inner, rule)| check(path, format!("{key}.{inner}"), &config[inner], rule))
}

/// The rules of an entry of a header's metadata, if it declares a quantization. Text in one is only a remark.
pub(super) fn header_rule(key: &str, text: &str) -> Option<Rule> {
    let inside = |bracket| text.trim_start().strip_prefix(bracket).map(str::trim_start);
    match inside('{') {
        _ if key == MARKER_METADATA => Some(Rule::Object(MARKERS)),
        Some(rest) if rest.starts_with("\"_type\"") => Some(Rule::Object(TORCHAO)),
        Some(_) if key.to_ascii_lowercase().contains("quant") => Some(Rule::Object(CONFIG)),
        _ => (key == "tensor_names" && inside('[').is_some()).then_some(Rule::Free),
    }
}

pub(super) fn is_declaration(key: &str, text: &str) -> bool {
    header_rule(key, text).is_some()
}

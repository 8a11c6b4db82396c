//! What a weight's name says about its module: whether to leave it alone, and what it is fused with.

use std::fmt;

use super::weight::split;

/// Why a tensor was copied as it was. It displays as a short phrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Skip {
    /// Its name marks an embedding.
    Embedding,
    /// Its name marks the output head.
    Head,
    /// Its name marks the router of a mixture of experts.
    Router,
    /// The globs left it out.
    NotSelected,
    /// It lies in a folder below the model's own.
    Subfolder,
    /// It is in Mistral's own copy of a model that the folder also has in transformers' layout.
    MistralCopy,
    /// No loader of the dialect takes it quantized.
    NotInDialect,
    /// Its name does not end in `.weight`.
    NotWeight,
    /// Its rows do not divide into the format's blocks.
    PartialBlock,
    /// Its values have no more than 8 bits already.
    Narrow,
    /// It has more than two dimensions, and is no stack of experts.
    ManyDimensions,
    /// It is a vector or a scalar, or is empty.
    NotMatrix,
    /// It holds integers, booleans or complex numbers.
    NotFloat,
    /// It is in the dialect already, and was not selected again.
    Quantized,
    /// It has no scales to apply.
    NotScaled,
}

impl Skip {
    /// The word for JSON, and the phrase for people.
    pub(super) fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Embedding => ("embedding", "embedding"),
            Self::Head => ("output-head", "output head"),
            Self::Router => ("router", "expert router"),
            Self::NotSelected => ("not-selected", "not selected"),
            Self::Subfolder => ("subfolder", "in a subfolder"),
            Self::MistralCopy => ("mistral-copy", "Mistral's own copy"),
            Self::NotInDialect => ("not-in-dialect", "the dialect cannot declare it"),
            Self::Quantized => ("quantized", "quantized already"),
            Self::NotWeight => ("not-weight", "not named *.weight"),
            Self::PartialBlock => ("partial-block", "rows do not divide into blocks"),
            Self::Narrow => ("narrow", "8 bits or fewer already"),
            Self::ManyDimensions => ("many-dimensions", "more than 2 dimensions"),
            Self::NotMatrix => ("not-matrix", "not a matrix"),
            Self::NotFloat => ("not-float", "not real floats"),
            Self::NotScaled => ("not-scaled", "no scales"),
        }
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.words().1)
    }
}

const EMBEDDINGS: [&str; 6] = ["wte", "wpe", "shared", "emb", "tok_emb", "relative_attention_bias"];
pub(super) const HEADS: [&str; 7] = ["head", "output", "output_layer", "embed_out", "classifier", "score", "lm_head"];
const ROUTERS: [&str; 3] = ["gate", "shared_expert_gate", "wg"];

/// Projections that a server joins into one matrix, in the spellings of different model families.
const FUSED: &[&[&str]] = &[
    &["q_proj", "k_proj", "v_proj", "g_proj", "b_proj", "f_a_proj", "g_a_proj", "output_gate_proj"],
    &["query", "key", "value"],
    &["key_proj", "value_proj"],
    &["wq", "wk", "wv"],
    &["q", "k", "v"],
    &["q_lin", "k_lin", "v_lin"],
    &["to_q", "to_k", "to_v"],
    &["q_a_proj", "kv_a_proj_with_mqa", "g_proj"],
    &["wq_a", "wkv"],
    &["wkv", "wgate"],
    &["wk", "weights_proj"],
    &["wq_du", "wk_dv", "wv_dv", "wr_du"],
    &["in_proj_qkv", "in_proj_z"],
    &["in_proj_b", "in_proj_a"],
    &["input_mix_weight_down", "block_inject_weight"],
    &["gate_proj", "up_proj", "dense_h_to_4h"],
    &["w1", "w3"],
    &["fc1", "fc3"],
    &["wi_0", "wi_1"],
];

/// Pieces of the names of matrices that hold several projections, which a loader may cut apart.
const JOINED: [&str; 11] = [
    "qkv",
    "query_key_value",
    "in_proj",
    "att_proj",
    "gate_up",
    "up_gate",
    "w12",
    "w13",
    "weights_in",
    "ff_proj",
    "shard_",
];

/// Whether the name of `module` says that it holds several projections, or a piece of a larger matrix.
pub(super) fn is_joined(module: &str) -> bool {
    let last = split(module).1.to_ascii_lowercase();
    JOINED.iter().any(|piece| last.contains(piece))
}

/// Why a module is not quantized by default, if it is not.
pub(super) fn role(module: &str) -> Option<Skip> {
    let module = module.to_ascii_lowercase();
    let (last, within) = (split(&module).1, |name: &str| module.split('.').any(|part| part == name));
    // Deeper in a model, `proj_out` and `decoder` name ordinary layers.
    if HEADS.contains(&last) || within("lm_head") || module == "proj_out" || module.ends_with("predictions.decoder") {
        Some(Skip::Head)
    } else if EMBEDDINGS.contains(&last) || module.contains("embed") {
        Some(Skip::Embedding)
    } else if ROUTERS.contains(&last) || within("router") {
        Some(Skip::Router)
    } else {
        None
    }
}

/// A key that is equal for the modules that are fused with each other, and for no others. A name that is in several
/// groups belongs to the first of which another member `exists` beside it.
pub(super) fn fusion(module: &str, exists: impl Fn((&str, &str)) -> bool) -> (&str, &str) {
    let (parent, last) = split(module);
    let mut groups = FUSED.iter().filter(|group| group.contains(&last));
    let group = groups.find(|group| group.iter().any(|&other| other != last && exists((parent, other))));
    (parent, group.map_or(last, |group| group[0]))
}

//! What a weight's name says about its module: whether to leave it alone, and what it is fused with.

use std::fmt;
use std::sync::LazyLock;

use super::weight::split;
use crate::checkpoint::words::{has_any, is_listed};

/// The lists of `profiles/checkpoints/names.toml`, which says what each holds.
#[derive(serde::Deserialize)]
pub(super) struct Names {
    embeddings: Vec<String>,
    pub(super) heads: Vec<String>,
    routers: Vec<String>,
    joined: Vec<String>,
    pub(super) wrappers: Vec<String>,
    pub(super) absent: Vec<String>,
    pub(super) activation_scales: Vec<String>,
    pub(super) parameters: Vec<String>,
    pub(super) unmistakable: Vec<String>,
    pub(super) quantizer_words: Vec<String>,
    pub(super) ordinary: Vec<String>,
    pub(super) buffers: Vec<String>,
    fused: Vec<Vec<String>>,
}

pub(super) static NAMES: LazyLock<Names> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../profiles/checkpoints/names.toml")).expect("the tests read this file")
});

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

/// Whether the name of `module` says that it holds several projections, or a piece of a larger matrix.
pub(super) fn is_joined(module: &str) -> bool {
    has_any(split(module).1, &NAMES.joined)
}

/// Why a module is not quantized by default, if it is not.
pub(super) fn role(module: &str) -> Option<Skip> {
    let module = module.to_ascii_lowercase();
    let (last, within) = (split(&module).1, |name: &str| module.split('.').any(|part| part == name));
    // Deeper in a model, `proj_out` and `decoder` name ordinary layers.
    if is_listed(&NAMES.heads, last)
        || within("lm_head")
        || module == "proj_out"
        || module.ends_with("predictions.decoder")
    {
        Some(Skip::Head)
    } else if is_listed(&NAMES.embeddings, last) || module.contains("embed") {
        Some(Skip::Embedding)
    } else if is_listed(&NAMES.routers, last) || within("router") {
        Some(Skip::Router)
    } else {
        None
    }
}

/// A key that is equal for the modules that are fused with each other, and for no others. A name that is in several
/// groups belongs to the first of which another member `exists` beside it.
pub(super) fn fusion(module: &str, exists: impl Fn((&str, &str)) -> bool) -> (&str, &str) {
    let (parent, last) = split(module);
    let mut groups = NAMES.fused.iter().filter(|group| is_listed(group, last));
    let group = groups.find(|group| group.iter().any(|other| other != last && exists((parent, other))));
    (parent, group.map_or(last, |group| &group[0]))
}

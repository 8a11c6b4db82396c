//! What is known to work in each family of models, by the `model_type` of its config.
//!
//! The lists are in `profiles/checkpoints/families.toml`, and `tests/peers/test_loaders.py` tries them in transformers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::checkpoint::config::Config;

/// The name of a list. The file says what each means.
#[derive(Clone, Copy, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "snake_case")]
pub(super) enum Trait {
    LoadsAsWritten,
    KeepsJoinedMatrices,
    RewritesWeights,
    StacksExperts,
    SplitsExperts,
    PacksExperts,
    NamesExperts,
    NeedsStacks,
    NeedsTransposedStacks,
}

static LISTS: LazyLock<BTreeMap<Trait, BTreeSet<String>>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../profiles/checkpoints/families.toml")).expect("the tests read this file")
});

/// Whether the model, or any part of it, has this trait.
pub(super) fn any(config: &Config, wanted: Trait) -> bool {
    config.model_types().any(|name| LISTS[&wanted].contains(name))
}

/// Whether the model and each of its parts have one of these traits.
pub(super) fn all(config: &Config, wanted: &[Trait]) -> bool {
    config.model_types().all(|name| wanted.iter().any(|it| LISTS[it].contains(name)))
}

//! What must go when weights lose their scales: markers, the scales of activations, and declarations.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use super::account::{cuts, is_activation_scale};
use super::declaration::{MODELOPT_CONFIG, is_marker};
use super::keys::is_declaration;
use super::modules::NAMES;
use super::weight::{Weight, module, split};
use super::weights::Weights;
use crate::checkpoint::config::{CONFIG, Config, MISTRAL_CONFIG};
use crate::checkpoint::failure::Result;
use crate::checkpoint::words::is_listed;

/// The scales of an attention module's cache come as a pair, one level above its projections.
const CACHE_SCALES: [&str; 2] = ["k_scale", "v_scale"];

/// For each weight, whether it serves only the old quantization. `goes` says which scaled weights lose theirs.
pub(super) fn leftovers(model: &Weights, goes: impl Fn(usize) -> bool) -> Vec<bool> {
    let (mut owners, mut parents, mut homes) = (HashMap::new(), HashSet::new(), HashMap::new());
    for (number, weight) in model.weights.iter().enumerate().filter(|(_, weight)| weight.scaling.is_some()) {
        let (home, module) = (model.home(weight), module(weight.name()));
        owners.insert((home, module.unwrap_or(weight.name())), goes(number));
        parents.extend(module.map(|module| (home, split(module).0)));
        *homes.entry(home).or_insert(true) &= goes(number);
    }
    let scalars = model.weights.iter().filter(|weight| weight.values() == 1);
    let scalars: HashSet<_> = scalars.map(|weight| (model.home(weight), split(weight.name()))).collect();
    let is_left_over = |weight: &Weight| {
        let (home, name, (parent, last)) = (model.home(weight), weight.name(), split(weight.name()));
        let serves = is_activation_scale(last) || is_marker(last) || last == "weight_shape";
        let mut starts = cuts(name).map(|(start, _)| start).chain([parent]).filter(|_| serves);
        starts.find_map(|start| owners.get(&(home, start)).copied()).unwrap_or_else(|| {
            let serves_cache = (CACHE_SCALES.contains(&last) || last == "q_scale" && weight.values() == 1)
                && parents.contains(&(home, parent))
                && CACHE_SCALES.iter().all(|&last| scalars.contains(&(home, (parent, last))));
            let is_unmistakable = is_marker(last) || is_listed(&NAMES.unmistakable, last) && weight.values() == 1;
            (serves_cache || is_unmistakable) && homes.get(home) == Some(&true)
        })
    };
    model.weights.iter().map(|weight| weight.scaling.is_none() && is_left_over(weight)).collect()
}

/// Takes the quantization out of the headers and configs of each folder in which a weight's scales go. Returns each
/// config.json that is left, by its path within the input, for the caller to finish and write.
pub(super) fn remove_declarations(model: &mut Weights, goes: impl Fn(usize) -> bool) -> Result<Vec<(PathBuf, Config)>> {
    let scaled = model.weights.iter().enumerate().filter(|&(number, weight)| weight.scaling.is_some() && goes(number));
    let mut configs = Vec::new();
    for home in scaled.map(|(_, weight)| model.home(weight).to_owned()).collect::<BTreeSet<_>>() {
        let shards = model.checkpoint.shards_mut().iter_mut().filter(|shard| shard.path().parent() == Some(&home));
        shards.for_each(|shard| shard.drop_metadata(is_declaration));
        let Ok(name) = home.strip_prefix(model.checkpoint.path()) else { continue };
        model.checkpoint.replace_file(name.join(MODELOPT_CONFIG), None);
        if let Some(mut config) = Config::read(&home.join(MISTRAL_CONFIG))?.filter(|it| it.declarations().count() > 0) {
            config.remove_quantization();
            model.checkpoint.replace_file(name.join(MISTRAL_CONFIG), Some(config.to_text()));
        }
        if let Some(mut config) = Config::read(&home.join(CONFIG))? {
            config.remove_quantization();
            configs.push((name.join(CONFIG), config));
        }
    }
    Ok(configs)
}

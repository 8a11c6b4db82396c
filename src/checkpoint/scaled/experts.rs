//! Stacks of experts: one tensor that holds a matrix for each expert of a mixture.
//!
//! Most loaders take quantized experts only as modules of their own, so `quantize` splits a stack, and `dequantize`
//! puts it together again.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use serde_json::{Map, Value};

use super::families::{self, Trait};
use super::weight::{Weight, is_stack, module, product, split};
use super::weights::Weights;
use crate::checkpoint::config::{CONFIG, Config, DTYPES};
use crate::checkpoint::failure::Result;

/// The two stacks of a module of experts, each with the projections that one of its matrices holds, in order.
const STACKS: [(&str, &[&str]); 2] = [("gate_up_proj", &["gate_proj", "up_proj"]), ("down_proj", &["down_proj"])];

/// The entry of a header's metadata that says which modules were split, and whether their stacks were transposed.
const RECORD: &str = "split_experts";

/// Each expert becomes several tensors, which take memory, so a longer stack is left whole.
const MOST_EXPERTS: usize = 1 << 14;

/// How the matrices of a stack lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stacking {
    /// A matrix has the gate and then the up projection, with a row for each output, or if `transposed` a column.
    Halves { transposed: bool },
    /// Its module has biases, as in gpt-oss, whose gate and up projection take turns.
    Interleaved,
    /// Nothing says.
    Unknown,
}

/// The module of experts that holds `module`, the number of its expert, and its name within that.
pub(super) fn expert_of(module: &str) -> Option<(&str, usize, &str)> {
    let (expert, last) = split(module);
    let (parent, number) = split(expert);
    parent.ends_with("experts").then_some((parent, number.parse().ok()?, last))
}

/// How each weight is stacked, if it is a stack of experts.
pub(super) fn stackings(model: &Weights) -> Vec<Option<Stacking>> {
    let key = |weight| (model.home(weight), split(Weight::name(weight)));
    let shapes: HashMap<_, _> = model.weights.iter().map(|weight| (key(weight), weight.shape())).collect();
    let stacking = |weight| {
        let (home, (parent, last)) = key(weight);
        let shape = |last: &str| shapes.get(&(home, (parent, last))).copied();
        let is_usual = parent.ends_with("experts") && STACKS.iter().any(|&(name, _)| name == last);
        // Only one way round do the two stacks agree on the model's width and on the experts'.
        match STACKS.map(|(name, _)| shape(name)) {
            _ if shape(&format!("{last}_bias")).is_some() => Stacking::Interleaved,
            [Some(&[count, a, b]), Some(&[again, c, d])] if is_usual && count == again && count <= MOST_EXPERTS => {
                let is_double = |long: usize, short| long.is_multiple_of(2) && long / 2 == short;
                match (is_double(a, d) && b == c, is_double(b, c) && a == d) {
                    (false, false) => Stacking::Unknown,
                    (_, transposed) => Stacking::Halves { transposed },
                }
            }
            _ => Stacking::Unknown,
        }
    };
    let is_float = |weight: &Weight| weight.format().is_some_and(|it| it.bits() >= 16) || weight.scaling.is_some();
    let is_real =
        |weight: &Weight| is_float(weight) && weight.values() == product(weight.shape()) && weight.values() > 0;
    model.weights.iter().map(|weight| (is_stack(weight) && is_real(weight)).then(|| stacking(weight))).collect()
}

/// The projections of every expert in a stack of [`Stacking::Halves`], each with a row for each output.
pub(super) fn pieces(stack: &Weight, transposed: bool) -> impl Iterator<Item = Weight> {
    let (parent, last) = split(stack.name());
    let names = STACKS.iter().find(|&&(name, _)| name == last).expect("only these stacks have halves").1;
    let rows = stack.shape()[if transposed { 2 } else { 1 }] / names.len();
    (0..stack.shape()[0]).flat_map(move |number| {
        names.iter().enumerate().map(move |(half, name)| {
            stack.matrix(format!("{parent}.{number}.{name}.weight"), number, half * rows..(half + 1) * rows, transposed)
        })
    })
}

/// Notes in the header of its shard that the stack `number` was split.
pub(super) fn record_split(model: &mut Weights, number: usize, transposed: bool) {
    let weight = &model.weights[number];
    let shard = &mut model.checkpoint.shards_mut()[weight.shard()];
    let mut record = read_record(shard.metadata());
    record.insert(split(weight.name()).0.into(), serde_json::json!({ "transposed": transposed }));
    shard.set_metadata(RECORD, Value::from(record).to_string());
}

fn read_record<'a>(mut metadata: impl Iterator<Item = (&'a String, &'a String)>) -> Map<String, Value> {
    metadata.find(|(key, _)| *key == RECORD).and_then(|(_, text)| serde_json::from_str(text).ok()).unwrap_or_default()
}

impl Weights {
    /// Splits each stack that `other` has split, so that their weights can be matched by name.
    pub(in crate::checkpoint) fn split_like(&mut self, other: &Self) {
        let names: HashSet<_> = other.weights.iter().map(Weight::name).collect();
        let stackings = stackings(self);
        for (weight, stacking) in std::mem::take(&mut self.weights).into_iter().zip(stackings) {
            match stacking {
                Some(Stacking::Halves { transposed })
                    if !names.contains(weight.name())
                        && pieces(&weight, transposed).all(|it| names.contains(it.name())) =>
                {
                    self.weights.extend(pieces(&weight, transposed));
                }
                _ => self.weights.push(weight),
            }
        }
    }
}

/// A stack that is to be made of some weights.
pub(super) struct Stack {
    pub(super) name: String,
    pub(super) shape: [usize; 3],
    pub(super) is_transposed: bool,
    /// The numbers of those weights, expert by expert.
    pub(super) pieces: Vec<usize>,
}

impl Stack {
    /// Where in the stack the first value of its piece `index` goes.
    pub(super) fn start(&self, index: usize) -> u64 {
        let ([count, down, across], halves) = (self.shape, self.pieces.len() / self.shape[0]);
        let half = if self.is_transposed { across / halves } else { down / halves * across };
        debug_assert!(index / halves < count);
        product(&[index / halves, down, across]) + product(&[index % halves, half])
    }
}

/// The stacks to make in a folder's models: those that `quantize` split, and all of a model that transformers loads
/// only from stacks. A module whose experts are not all there, or not all alike, stays as it is.
pub(super) fn restack(model: &mut Weights) -> Result<Vec<Stack>> {
    let mut modules = BTreeMap::<(&Path, &str), HashMap<_, _>>::new();
    for (number, weight) in model.weights.iter().enumerate() {
        if let Some((parent, expert, last)) = module(weight.name()).and_then(expert_of) {
            modules.entry((model.home(weight), parent)).or_default().insert((expert, last), number);
        }
    }
    let mut records = HashMap::<_, Map<_, _>>::new();
    for shard in model.checkpoint.shards() {
        records.entry(shard.path().parent()).or_default().extend(read_record(shard.metadata()));
    }
    let names: HashSet<_> = model.weights.iter().map(|weight| (model.home(weight), weight.name())).collect();
    let (mut stacks, mut by_config) = (Vec::new(), HashMap::new());
    for ((home, parent), members) in modules {
        if !by_config.contains_key(home) {
            let config = if model.checkpoint.path().is_dir() { Config::read(&home.join(CONFIG))? } else { None };
            let has = |wanted| config.as_ref().is_some_and(|config| families::any(config, wanted));
            let is_transposed = has(Trait::NeedsTransposedStacks);
            by_config.insert(home, (is_transposed || has(Trait::NeedsStacks)).then_some(is_transposed));
        }
        let recorded = records[&Some(home)].get(parent).and_then(|entry| entry["transposed"].as_bool());
        let Some(is_transposed) = recorded.or(by_config[home]) else { continue };
        let count = members.len().div_ceil(3);
        let stack = |(name, halves): (&str, &[&str])| {
            let keys = (0..count).flat_map(|expert| halves.iter().map(move |&half| (expert, half)));
            let pieces = keys.map(|key| members.get(&key).copied()).collect::<Option<Vec<_>>>()?;
            let &[rows, columns] = model.weights[pieces[0]].shape() else { return None };
            let is_alike = |weight: &Weight| {
                let computes = weight.scaling.is_some() || DTYPES.iter().any(|&(dtype, _)| dtype == weight.dtype());
                weight.shape() == [rows, columns] && weight.values() > 0 && computes
            };
            let name = format!("{parent}.{name}");
            let is_sound = pieces.iter().all(|&it| is_alike(&model.weights[it])) && !names.contains(&(home, &name));
            let rows = is_sound.then(|| rows * halves.len())?;
            let shape = if is_transposed { [count, columns, rows] } else { [count, rows, columns] };
            Some(Stack { name, shape, is_transposed, pieces })
        };
        if let [Some(first), Some(second)] = STACKS.map(stack) {
            stacks.extend([first, second]);
        }
    }
    model.checkpoint.shards_mut().iter_mut().for_each(|shard| shard.drop_metadata(|key, _| key == RECORD));
    Ok(stacks)
}

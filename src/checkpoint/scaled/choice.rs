//! The options of `quantize`, and choosing what it does with each weight, and which stacks of experts it splits.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::declaration::MODELOPT_CONFIG;
use super::dialect::Dialect;
use super::experts::{self, Stacking};
use super::families::{self, Trait};
use super::leftovers::leftovers;
use super::loaders::Loader;
use super::modules::{Skip, role};
use super::report::WeightOutcome;
use super::scheme::{Activations, Declaration, Scheme, Takes};
use super::weight::{Weight, group_size, is_convolution, is_narrow_float, module, split};
use super::weights::{Weights, is_mistrals};
use crate::block::{BlockShape, ScaleRule, ScaledFormat};
use crate::checkpoint::config::{CONFIG, Config};
use crate::checkpoint::failure::{FileError, Result};
use crate::checkpoint::safetensors::Dtype;
use crate::checkpoint::select::Selection;
use crate::message::{Mention, Message};

/// How to quantize a checkpoint.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct QuantizeOptions {
    /// The format.
    pub scheme: ScaledFormat,
    /// How its scales are chosen, if not by its own rule. A rule of MX makes powers of two of fp8's scales.
    pub rule: Option<ScaleRule>,
    /// How the output stores and declares it.
    pub dialect: Dialect,
    /// What the config declares of activations. By default, that is what the loader needs.
    pub activations: Option<Activations>,
    /// The program that must load the result. What it would misread is refused.
    pub loader: Loader,
    /// Which matrices to quantize. With no `include` glob, their names decide.
    pub selection: Selection,
    /// Keys of the input's config that are unknown here, and that you know to change no value.
    pub ignore_key: Vec<String>,
    /// Whether an existing output may be replaced.
    pub replace: bool,
}

impl QuantizeOptions {
    /// Options that quantize the usual matrices to `scheme`, as compressed-tensors stores it.
    pub fn new(scheme: ScaledFormat) -> Self {
        let (dialect, loader, selection) = (Dialect::CompressedTensors, Loader::default(), Selection::default());
        Self {
            scheme,
            rule: None,
            dialect,
            activations: None,
            loader,
            selection,
            ignore_key: Vec::new(),
            replace: false,
        }
    }

    pub(super) fn scheme(&self) -> Result<Scheme> {
        Scheme::new(self.scheme, self.rule, self.dialect, self.activations.unwrap_or(Activations::None))
    }
}

/// The config of each folder that has weights and a config.
pub(super) type Configs = HashMap<PathBuf, Config>;

/// What each stack that is split becomes, by its number.
type Pieces = HashMap<usize, Vec<Weight>>;

/// What quantizing is to make of each weight of a model.
pub(in crate::checkpoint) struct Choice {
    pub scheme: Scheme,
    pub outcomes: Vec<WeightOutcome>,
    pub(super) stackings: Vec<Option<Stacking>>,
    pieces: Pieces,
}

impl Choice {
    /// Decides, and notes in the model's headers which stacks are split.
    pub fn new(model: &mut Weights, options: &QuantizeOptions) -> Result<Self> {
        let (scheme, stackings, configs) = (options.scheme()?, experts::stackings(model), read_configs(model)?);
        let outcomes = choose(model, (&stackings, &configs), scheme, options)?;
        let pieces = split_stacks(model, (&stackings, &configs), scheme, &outcomes);
        Ok(Self { scheme, outcomes, stackings, pieces })
    }

    /// The weights of the result, each with the number and the outcome of the one that it comes from.
    pub fn outputs<'a>(
        &'a self,
        model: &'a Weights,
    ) -> impl Iterator<Item = (usize, &'a Weight, WeightOutcome)> + Clone {
        let kept =
            model.weights.iter().enumerate().filter(|&(number, _)| self.outcomes[number] != WeightOutcome::Dropped);
        kept.flat_map(move |(number, weight)| {
            let pieces = self.pieces.get(&number).map_or(std::slice::from_ref(weight), Vec::as_slice);
            pieces.iter().map(move |piece| (number, piece, self.outcomes[number]))
        })
    }
}

pub(super) fn read_configs(model: &Weights) -> Result<Configs> {
    let homes = model.weights.iter().map(|weight| model.home(weight)).collect::<BTreeSet<_>>();
    let homes = homes.into_iter().filter(|_| model.checkpoint.path().is_dir());
    homes.filter_map(|home| Config::read(&home.join(CONFIG)).map(|it| Some((home.into(), it?))).transpose()).collect()
}

/// Decides what becomes of each weight.
fn choose(
    model: &Weights,
    (stackings, configs): (&[Option<Stacking>], &Configs),
    scheme: Scheme,
    QuantizeOptions { selection, loader, .. }: &QuantizeOptions,
) -> Result<Vec<WeightOutcome>> {
    let (input, takes) = (model.checkpoint.path(), scheme.writer.takes);
    let is_at_top = |weight: &Weight| !input.is_dir() || model.home(weight) == input;
    let has_top = model.weights.iter().any(is_at_top);
    let has_other_copy = model.weights.iter().any(|weight| is_at_top(weight) && !is_mistrals(model.path(weight)));
    let has_loader = |weight: &Weight| configs.get(model.home(weight)).is_some_and(|it| it.model_types().count() > 0);
    // The shape of a convolution's weight survives only if its elements are not packed, and its scales are for whole rows.
    let keeps_shape = matches!(scheme.format.block(), BlockShape::Row | BlockShape::Tensor) && selection.has_includes();
    let takes_whole = |it: &Weight| keeps_shape && is_convolution(it) && (*loader == Loader::None || !has_loader(it));
    let skip = |(weight, stacking): (&Weight, &Option<Stacking>)| {
        let (mut rows, mut columns) = match *weight.shape() {
            _ if weight.format().is_none() || weight.dtype() == Dtype::C64 => return Some(Skip::NotFloat),
            _ if weight.shape().len() < 2 || weight.values() == 0 => return Some(Skip::NotMatrix),
            _ if !selection.contains(weight.name()) => return Some(Skip::NotSelected),
            [rows, columns] => (rows, columns),
            [_, rows, columns] if stacking.is_some() => (rows, columns),
            [rows, ..] if takes_whole(weight) => (rows, weight.values() as usize / rows),
            _ => return Some(Skip::ManyDimensions),
        };
        if scheme.transposes() || *stacking == Some(Stacking::Halves { transposed: true }) {
            (rows, columns) = (columns, rows);
        }
        let by_name = match stacking {
            None => module(weight.name()).map_or(Some(Skip::NotWeight), role),
            Some(Stacking::Interleaved) if takes == Takes::Modules => Some(Skip::NotInDialect),
            Some(Stacking::Unknown) if takes == Takes::Modules && has_loader(weight) => Some(Skip::NotInDialect),
            Some(_) => None,
        };
        let by_default = (by_name.or((has_top && !is_at_top(weight)).then_some(Skip::Subfolder)))
            .or((has_other_copy && is_mistrals(model.path(weight))).then_some(Skip::MistralCopy));
        let refused = if stacking.is_some() { Takes::Matrices } else { Takes::Stacks };
        let is_unmarkable = scheme.writer.declaration == Declaration::Markers && module(weight.name()).is_none();
        (by_default.filter(|_| !selection.has_includes()))
            .or((takes == refused || is_unmarkable).then_some(Skip::NotInDialect))
            .or((weight.scaling.is_none() && is_narrow_float(&weight.data.tensor)).then_some(Skip::Narrow))
            .or((!scheme.divides(rows, columns)).then_some(Skip::PartialBlock))
    };
    // Only a config of the same dialect can be added to.
    let is_foreign = |config: &Config| config.declarations().any(|(_, old)| old["quant_method"] != scheme.method());
    let homes = model.weights.iter().map(|weight| model.home(weight)).collect::<HashSet<_>>().into_iter();
    let has_second = |home: &Path| input.is_dir() && home.join(MODELOPT_CONFIG).is_file();
    let foreign: HashSet<_> = homes.filter(|&it| configs.get(it).is_some_and(is_foreign) || has_second(it)).collect();
    let stays = |weight: &Weight| {
        selection.has_includes() && scheme.writer.declares(weight).is_some() && !foreign.contains(model.home(weight))
    };
    let outcome = |pair: (&Weight, _)| match skip(pair) {
        None => WeightOutcome::Converted(scheme.stored),
        Some(skip) if pair.0.scaling.is_none() => WeightOutcome::Kept(skip),
        Some(_) if stays(pair.0) => WeightOutcome::Kept(Skip::Quantized),
        Some(skip) => WeightOutcome::Widened(skip),
    };
    let mut outcomes: Vec<_> = model.weights.iter().zip(stackings).map(outcome).collect();
    let left_over = leftovers(model, |number| outcomes[number] != WeightOutcome::Kept(Skip::Quantized));
    outcomes
        .iter_mut()
        .zip(left_over)
        .filter(|(_, goes)| *goes)
        .for_each(|(outcome, _)| *outcome = WeightOutcome::Dropped);

    let (weights, to) = (|| model.weights.iter().zip(outcomes.iter().copied()), scheme.stored);
    let converted = || weights().filter(|(_, outcome)| matches!(outcome, WeightOutcome::Converted(_)));
    let narrower = |weight: &Weight| weight.scaled_format().filter(|from| from.element().bits() < to.element().bits());
    if let Some((name, from)) = converted().find_map(|(weight, _)| Some((weight.name(), narrower(weight)?))) {
        let why = format!("tensor '{name}' is {from} already, so in {to} it would be larger and no more precise; ");
        let why = Message::from(why) + "if you need that, run " + Mention::Command("dequantize") + " first, or else";
        return Err(FileError::unsupported(input, why + " leave it out with " + Mention::Option("exclude")));
    } else if converted().next().is_some() {
        return Ok(outcomes);
    }
    let skipped =
        |skip| weights().find(|&(_, it)| it == WeightOutcome::Kept(skip) || it == WeightOutcome::Widened(skip));
    let (block, deep) = (group_size(scheme.format), skipped(Skip::ManyDimensions).filter(|_| selection.has_includes()));
    let why = match skipped(Skip::PartialBlock).map(|(weight, _)| weight.name()) {
        Some(name) if scheme.row.tile.is_some() => {
            let dialect = scheme.writer.dialect;
            format!("{dialect} needs both the height and the width of '{name}' to be multiples of {block}").into()
        }
        Some(name) => format!("the rows of '{name}' do not divide into blocks of {block}").into(),
        None if takes == Takes::Stacks => {
            format!("the dialect {} holds only stacks of experts", scheme.writer.dialect).into()
        }
        None if deep.is_some() => {
            let (name, count) = deep.map(|(weight, _)| (weight.name(), weight.shape().len())).unwrap_or_default();
            let why =
                format!("'{name}' has {count} dimensions, which loaders take only unquantized and blocks would lose");
            Message::from(why) + "; it needs fp8-channel or fp8-tensor, and " + Mention::Value("loader", "none".into())
        }
        None => {
            Message::from(
                "by default it takes stacks of experts and float matrices named *.weight, of 16 bits or more, but for \
                 embeddings, output heads and routers; choose others with ",
            ) + Mention::Option("include")
        }
    };
    Err(FileError::unsupported(input, Message::from("there is nothing to quantize: ") + why))
}

/// Splits the stacks that a loader expects as modules: those that are quantized, and in some models all.
fn split_stacks(
    model: &mut Weights,
    (stackings, configs): (&[Option<Stacking>], &Configs),
    scheme: Scheme,
    outcomes: &[WeightOutcome],
) -> Pieces {
    let converted =
        || model.weights.iter().zip(outcomes).filter(|(_, outcome)| matches!(outcome, WeightOutcome::Converted(_)));
    let homes: HashSet<_> = converted().map(|(weight, _)| model.home(weight)).collect();
    let parents: HashSet<_> = converted().map(|(weight, _)| (model.home(weight), split(weight.name()).0)).collect();
    let mut splits = Vec::new();
    for (number, weight) in model.weights.iter().enumerate().filter(|_| scheme.writer.takes == Takes::Modules) {
        let (home, Some(Stacking::Halves { transposed })) = (model.home(weight), stackings[number]) else { continue };
        let splits_all = scheme.writer.declaration == Declaration::Groups
            && homes.contains(home)
            && configs.get(home).is_some_and(|config| families::any(config, Trait::SplitsExperts));
        let is_wanted = splits_all || parents.contains(&(home, split(weight.name()).0));
        splits.extend(
            (is_wanted && outcomes[number] != WeightOutcome::Kept(Skip::Quantized)).then_some((number, transposed)),
        );
    }
    splits.iter().for_each(|&(number, transposed)| experts::record_split(model, number, transposed));
    let pieces = |(number, transposed)| (number, experts::pieces(&model.weights[number], transposed).collect());
    splits.into_iter().map(pieces).collect()
}

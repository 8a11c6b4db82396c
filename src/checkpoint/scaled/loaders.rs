//! What transformers and vLLM need of a result: the config with which they load it, or why they cannot.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use super::declare::Modules;
use super::dialect::Dialect;
use super::experts::{Stacking, expert_of};
use super::families::{self, Trait};
use super::modules::{Skip, fusion, is_joined, role};
use super::report::{ScaledReport, WeightOutcome};
use super::scheme::{Activations, Declaration, Scheme, Takes};
use super::weight::{Weight, group_size, is_stack, module, split};
use super::weights::{Weights, is_mistrals};
use crate::block::{BlockShape, ScaledFormat};
use crate::checkpoint::config::{Config, DTYPES, EXPERT_FORMAT, MISTRAL_CONFIG};
use crate::checkpoint::safetensors::Shard;
use crate::checkpoint::select::leave_out;
use crate::checkpoint::shards::Checkpoint;
use crate::checkpoint::words::some_of;
use crate::keyword::keyword_enum;
use crate::message::{Mention, Message};

keyword_enum! {
    /// The program that must be able to load a quantized model.
    #[derive(Default)]
    pub enum Loader as "loader" {
        /// Hugging Face's transformers, through a plain `from_pretrained`.
        #[default]
        Transformers = "transformers",
        /// The server vLLM.
        Vllm = "vllm",
        /// No program in particular, so nothing is refused for a loader's sake.
        None = "none",
    }
}

/// The formats whose experts transformers reads from compressed-tensors, where it stacks them as it loads.
const STACKABLE: [ScaledFormat; 4] =
    [ScaledFormat::FP8_CHANNEL, ScaledFormat::FP8_TENSOR, ScaledFormat::MXFP4, ScaledFormat::MXFP6_E2M3];

/// Why a loader cannot take a model, and the remedy.
pub(super) type Obstacle = Message;

/// One model, as it is about to be written.
pub(super) struct PlannedModel<'a> {
    pub(super) scheme: Scheme,
    pub(super) modules: Modules<'a>,
    pub(super) weights: Vec<(&'a Weight, WeightOutcome)>,
}

fn with(scheme: ScaledFormat, dialect: Option<Dialect>) -> Message {
    let scheme = Message::from(Mention::Value("scheme", scheme.to_string()));
    dialect.map_or(scheme.clone(), |dialect| scheme + " with " + Mention::Value("dialect", dialect.to_string()))
}

/// An obstacle that leaving out every module of the same name as one of `modules` removes, if there are any.
fn exclude<'a>(
    modules: impl Iterator<Item = &'a str> + Clone,
    why: impl FnOnce(String) -> String,
) -> Result<(), Obstacle> {
    let Some(names) = some_of(modules.clone()) else { return Ok(()) };
    let ends = Vec::from_iter(BTreeSet::from_iter(modules.map(|module| split(module).1)));
    let glob = if let [end] = ends[..] { format!("*{end}.weight") } else { format!("*{{{}}}.weight", ends.join(",")) };
    Err(Message::from(why(names) + "; pass ") + Mention::Value("exclude", glob))
}

impl<'a> PlannedModel<'a> {
    fn converted(&self) -> impl Iterator<Item = &'a Weight> + Clone {
        self.weights
            .iter()
            .filter(|(_, outcome)| matches!(outcome, WeightOutcome::Converted(_)))
            .map(|&(weight, _)| weight)
    }

    /// Whether vLLM has kernels for this only if the config declares dynamic activations.
    pub(super) fn needs_activations(&self) -> bool {
        let has_experts = self.converted().any(|weight| module(weight.name()).and_then(expert_of).is_some());
        let Scheme { stored, writer, .. } = self.scheme;
        writer.declaration == Declaration::Groups
            && group_size(stored) == 1
            && (stored == ScaledFormat::FP8_BLOCK || has_experts)
    }

    /// Completes the `config` and its `declaration` so that `loader` takes the model, or says why it cannot.
    pub(super) fn suit(
        &self,
        loader: Loader,
        (config, declaration): (&mut Config, &mut Option<Value>),
        report: &mut ScaledReport,
    ) -> Result<(), Obstacle> {
        let is_diffusers = config.get("_diffusers_version").is_string();
        if self.modules.groups.is_empty() {
            return Ok(());
        } else if config.model_types().next().is_none() && !is_diffusers {
            // No loader knows this model, so only its names can show a fault.
            report.warnings.extend(self.check_declarable(config).err());
            return if loader == Loader::Vllm { self.check_for_vllm() } else { Ok(()) };
        }
        let dialect = self.scheme.writer.dialect;
        let unreadable = |reader: &str| format!("{reader} does not read the dialect {dialect} in this model").into();
        match self.scheme.writer.declaration {
            _ if loader == Loader::None => {}
            _ if is_diffusers => return Err(unreadable("diffusers")),
            Declaration::Markers => return Err(unreadable(loader.name())),
            Declaration::Exceptions if !families::any(config, Trait::PacksExperts) => {
                return Err(unreadable(loader.name()));
            }
            _ => self.check_declarable(config)?,
        }
        let mut unpacks = false;
        if loader == Loader::Vllm {
            self.check_for_vllm()?;
        } else if loader == Loader::Transformers && self.scheme.writer.takes == Takes::Modules {
            self.check_experts(config)?;
            self.check_whole_blocks()?;
            unpacks = !families::all(config, &[Trait::LoadsAsWritten]);
            if let Some(declaration) = declaration.as_mut().filter(|_| unpacks) {
                self.check_unpacking(config)?;
                declaration["dequantize"] = true.into();
                let note = "config.json has transformers unpack the weights as it loads them, which suits any module";
                report.notes.push(note.into());
            }
            report.warnings.extend(self.check_fused().err());
            if self.needs_activations() && self.scheme.activations == Activations::None {
                let note = Message::from("vLLM serves this only if it is made with ");
                report.notes.push(note + Mention::Value("loader", Loader::Vllm.to_string()));
            }
        }
        if self.scheme.writer.declaration == Declaration::BlockSize && families::any(config, Trait::NamesExperts) {
            config.set(EXPERT_FORMAT, "fp8");
        }
        let (_, bfloat16) = DTYPES[0];
        let has_short_blocks = self.modules.groups.iter().any(|group| group_size(group.format) > 1);
        let has_groups = self.scheme.writer.declaration == Declaration::Groups;
        if has_groups && has_short_blocks && !unpacks && config.dtype() != Some(bfloat16) {
            config.insist_on_dtype(bfloat16);
            report.notes.push(format!("config.json now says {bfloat16}, to which MX and NVFP4 are unpacked").into());
        }
        Ok(())
    }

    /// Checks that a config can describe everything that was quantized.
    fn check_declarable(&self, config: &Config) -> Result<(), Obstacle> {
        let undeclared = self.converted().filter(|weight| module(weight.name()).is_none() || is_stack(weight));
        if let Some(names) = some_of(undeclared.map(Weight::name)).filter(|_| self.scheme.writer.takes != Takes::Stacks)
        {
            return Err(leave_out(format!("a config can declare only matrices named *.weight, and not {names};")));
        }
        let tied = self.modules.quantized().filter(|module| matches!(role(module), Some(Skip::Embedding | Skip::Head)));
        // Many families tie the two unless their config says otherwise.
        let may_tie = match config.get("tie_word_embeddings").as_bool() {
            Some(ties) => ties,
            None => config.model_types().next().is_some() && !self.has_head(),
        };
        exclude(tied.filter(|_| may_tie), |names| {
            format!("this model's embedding and output head share one matrix, so {names} must stay unquantized")
        })
    }

    fn has_head(&self) -> bool {
        self.weights.iter().any(|(weight, _)| module(weight.name()).and_then(role) == Some(Skip::Head))
    }

    fn check_for_vllm(&self) -> Result<(), Obstacle> {
        if self.needs_activations() && self.scheme.activations == Activations::None {
            let why = Message::from("vLLM serves this only with dynamic activations; leave out ");
            return Err(why + Mention::Option("activations"));
        }
        self.check_fused()
    }

    /// Checks that the projections which vLLM joins into one matrix are all in one format, or all plain.
    fn check_fused(&self) -> Result<(), Obstacle> {
        let groups = self.modules.groups.iter();
        let quantized = groups.flat_map(|group| group.modules.iter().map(|&module| (module, Some(group.format))));
        let formats: BTreeMap<_, _> =
            quantized.chain(self.modules.plain.iter().map(|&module| (module, None))).collect();
        let names: HashSet<_> = formats.keys().map(|module| split(module)).collect();
        let mut firsts = BTreeMap::new();
        for (&module, &format) in formats.iter().filter(|_| self.scheme.writer.fuses) {
            let key = fusion(module, |other| names.contains(&other));
            let &mut (first, its_format) = firsts.entry(key).or_insert((module, format));
            if its_format != format {
                let why = format!("vLLM joins '{first}' with '{module}', and refuses them in different schemes");
                return Err((why + "; quantize both alike, or neither").into());
            }
        }
        Ok(())
    }

    /// Checks that transformers can unpack the weights as it loads them. It does that by name, whatever the class of a
    /// module, but with one scheme, and not rightly for a matrix that it then cuts apart.
    fn check_unpacking(&self, config: &Config) -> Result<(), Obstacle> {
        if families::any(config, Trait::RewritesWeights) {
            return Err("transformers rearranges this family's weights as it loads them, and cannot with scales".into());
        }
        let is_dense = |module: &&str| expert_of(module).is_none();
        let dense = self.modules.groups.iter().filter(|group| group.modules.iter().any(is_dense));
        if dense.map(|group| group.format).collect::<HashSet<_>>().len() > 1 {
            return Err(
                "transformers is known to load this family of models only in one scheme; quantize it in one pass"
                    .into(),
            );
        }
        let keeps_joined = families::all(config, &[Trait::LoadsAsWritten, Trait::KeepsJoinedMatrices]);
        let joined =
            self.converted().filter_map(|weight| module(weight.name())).filter(|it| !keeps_joined && is_joined(it));
        exclude(joined, |names| {
            format!("transformers may cut {names} apart as it loads this family of models, which fails with scales")
        })
    }

    fn check_whole_blocks(&self) -> Result<(), Obstacle> {
        let (Declaration::BlockSize, BlockShape::Tile { rows, .. }) =
            (self.scheme.writer.declaration, self.scheme.stored.block())
        else {
            return Ok(());
        };
        let is_ragged = |&extent: &usize| extent > rows as usize && extent % rows as usize != 0;
        let ragged = self.converted().filter(|weight| weight.shape().iter().rev().take(2).any(is_ragged));
        exclude(ragged.filter_map(|weight| module(weight.name())), |names| {
            format!("without a GPU, transformers misreads the partial blocks of {names}")
        })
    }

    /// Checks that transformers reads the model's experts, quantized or not.
    fn check_experts(&self, config: &Config) -> Result<(), Obstacle> {
        let Self { scheme, modules, weights } = self;
        let is_expert = |weight: &Weight| module(weight.name()).and_then(expert_of).is_some();
        let mut groups = modules.groups.iter().filter(|group| group.has_experts());
        let (first, has_groups) = (groups.next(), scheme.writer.declaration == Declaration::Groups);
        let splits = families::any(config, Trait::SplitsExperts);
        if splits && has_groups {
            let is_known = families::all(config, &[Trait::LoadsAsWritten]);
            return if is_known {
                Ok(())
            } else {
                Err("transformers is not known to load this model's experts".into())
            };
        }
        // transformers reads all experts, quantized or not, as one group says.
        let expects_packed = has_groups && first.or(modules.main_group()).is_some_and(|group| group.is_packed());
        if expects_packed && weights.iter().any(|&(it, outcome)| is_expert(it) && is_plain(outcome)) {
            let why = "transformers cannot load plain experts beside weights of fewer than 8 bits; use ";
            return Err(Message::from(why) + with(ScaledFormat::FP8_CHANNEL, None));
        }
        let Some(format) = first.map(|group| group.format) else { return Ok(()) };
        let were_stacks = self.converted().any(|it| is_expert(it) && it.window.is_some());
        if splits {
            let why = format!(
                "transformers reads this model's experts only in the dialect {}; use ",
                Dialect::CompressedTensors
            );
            Err(Message::from(why) + with(ScaledFormat::FP8_CHANNEL, Some(Dialect::CompressedTensors)))
        } else if were_stacks && !families::any(config, Trait::StacksExperts) {
            let why = "transformers is not known to load this family's stacks of experts quantized; pass ";
            Err(Message::from(why) + Mention::Value("exclude", "*experts*".into()))
        } else if has_groups && groups.any(|group| group.format != format) {
            Err("transformers takes all experts to be in one scheme; quantize them alike".into())
        } else if has_groups && !STACKABLE.contains(&format) {
            Err(Message::from(format!("transformers misreads experts in {format}; use "))
                + with(ScaledFormat::FP8_CHANNEL, None)
                + ", "
                + with(ScaledFormat::MXFP4, None)
                + ", or "
                + with(ScaledFormat::FP8_BLOCK, Some(Dialect::DeepSeek)))
        } else {
            Ok(())
        }
    }
}

fn is_plain(outcome: WeightOutcome) -> bool {
    matches!(outcome, WeightOutcome::Kept(skip) | WeightOutcome::Widened(skip) if skip != Skip::Quantized)
}

/// Leaves Mistral's own copy of a model out of a folder that also has it in transformers' layout, since vLLM would
/// prefer that copy, which cannot be declared quantized. Says whether it did.
pub(super) fn drop_mistrals_copy(checkpoint: &mut Checkpoint) -> crate::checkpoint::failure::Result<bool> {
    let root = checkpoint.path().to_owned();
    let at_top = || checkpoint.shards().iter().map(Shard::path).filter(|path| path.parent() == Some(&root));
    let has_both = at_top().any(is_mistrals) && !at_top().all(is_mistrals) && root.join(MISTRAL_CONFIG).is_file();
    if has_both {
        checkpoint.leave_out(|path| path.parent() == Some(&root) && is_mistrals(path))?;
        checkpoint.replace_file(MISTRAL_CONFIG.into(), None);
    }
    Ok(has_both)
}

/// Adds what there is to say about the checkpoint as a whole, or says why `loader` cannot take it.
pub(super) fn advise_on_whole(
    (model, loader): (&Weights, Loader),
    outcomes: &[WeightOutcome],
    stackings: &[Option<Stacking>],
    report: &mut ScaledReport,
) -> Result<(), Obstacle> {
    let (root, weights) = (model.checkpoint.path(), || model.weights.iter().zip(outcomes.iter().copied()));
    if !root.is_dir() && report.quantization_config().is_some() {
        let note = "a loader also needs a quantization_config: quantize the model's folder, or see ";
        report.notes.push(Message::from(note) + Mention::Switch("json"));
    }
    let own = || weights().filter(|(weight, _)| is_mistrals(model.path(weight)));
    if root.join(MISTRAL_CONFIG).is_file() && own().next().is_some() && loader != Loader::None {
        if own().any(|(_, outcome)| matches!(outcome, WeightOutcome::Converted(_))) {
            return Err(
                "params.json cannot declare this quantization, so consolidated.safetensors would be misread".into()
            );
        }
        let why = Message::from("consolidated.safetensors is not quantized, and vLLM prefers it; ");
        report.warnings.push(why + Mention::Value("loader", Loader::Vllm.to_string()) + " leaves it out");
    }
    let widened = weights().filter(|(_, outcome)| matches!(outcome, WeightOutcome::Widened(_)));
    if let Some(names) = some_of(widened.map(|(weight, _)| weight.name())) {
        let why = format!("{names} had scales, and became f32 for want of new ones; for 16 bits, run ");
        report.warnings.push(Message::from(why) + Mention::Command("dequantize") + " first");
    }

    let left = || weights().filter(|&(weight, outcome)| is_plain(outcome) && !is_mistrals(model.path(weight)));
    let bytes = |weights: &mut dyn Iterator<Item = (&Weight, WeightOutcome)>| {
        weights.map(|(it, _)| it.stored_bytes()).sum::<u64>()
    };
    let (kept, all) = (bytes(&mut left()), bytes(&mut weights()));
    let mut stacks = weights().zip(stackings).filter(|((_, outcome), stacking)| {
        **stacking == Some(Stacking::Interleaved)
            && matches!(outcome, WeightOutcome::Kept(Skip::NotInDialect) | WeightOutcome::Widened(Skip::NotInDialect))
    });
    if let Some(((weight, _), _)) = stacks.next() {
        let why =
            format!("the dialect cannot declare experts such as '{}', so they are not quantized; use ", weight.name());
        report.warnings.push(Message::from(why) + with(ScaledFormat::MXFP4, Some(Dialect::GptOss)));
    }
    if let Some((largest, WeightOutcome::Kept(skip))) =
        left().max_by_key(|(it, _)| it.stored_bytes()).filter(|_| kept > all / 2)
    {
        let (share, name) = (u128::from(kept) * 100 / u128::from(all), largest.name());
        report.warnings.push(format!("{share}% of the model's bytes were left as they were; the largest tensor among them is '{name}' ({skip})").into());
    }
    Ok(())
}

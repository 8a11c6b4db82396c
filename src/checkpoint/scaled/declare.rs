//! Writing the `quantization_config` of a quantized model.
//!
//! transformers renames modules as it loads many models, so a config for it cannot simply list their names. It targets
//! the class `Linear`, and picks out the exceptions by the shortest ends of their names that no other module shares.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use serde_json::{Map, Value, json};

use super::dialect::is_power_of_two;
use super::experts::expert_of;
use super::modules::{NAMES, Skip, role};
use super::scheme::{Activations, Declaration, Scheme};
use super::weight::split;
use crate::block::{BlockShape, ScaledFormat};
use crate::checkpoint::config::{Config, EXPERT_FORMAT};
use crate::checkpoint::failure::{FileError, Result};
use crate::checkpoint::words::is_listed;

/// The modules of one model that have matrices.
#[derive(Default)]
pub(super) struct Modules<'a> {
    pub(super) groups: Vec<Group<'a>>,
    pub(super) plain: BTreeSet<&'a str>,
}

/// The modules in one format.
pub(super) struct Group<'a> {
    pub(super) format: ScaledFormat,
    word: &'static str,
    /// Whether this run quantized them, and not an earlier one.
    is_new: bool,
    pub(super) modules: BTreeSet<&'a str>,
}

impl Group<'_> {
    pub(super) fn is_packed(&self) -> bool {
        self.format.element().bits() < 8
    }

    pub(super) fn has_experts(&self) -> bool {
        self.modules.iter().any(|module| expert_of(module).is_some())
    }
}

impl<'a> Modules<'a> {
    /// Notes a quantized weight, and its module if it is the `weight` of one.
    pub(super) fn add(&mut self, (format, word): (ScaledFormat, &'static str), is_new: bool, module: Option<&'a str>) {
        let found = self.groups.iter().position(|group| (group.format, group.is_new) == (format, is_new));
        let index = found.unwrap_or_else(|| {
            self.groups.push(Group { format, word, is_new, modules: BTreeSet::new() });
            self.groups.len() - 1
        });
        self.groups[index].modules.extend(module);
    }

    pub(super) fn quantized(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.groups.iter().flat_map(|group| &group.modules).copied()
    }

    /// The group that a config declares by the class `Linear`, and to which the others are exceptions.
    pub(super) fn main_group(&self) -> Option<&Group<'a>> {
        self.groups.iter().max_by_key(|group| (!group.has_experts(), group.modules.len(), group.is_new))
    }

    /// The declaration for the config at `path`, which is now `config`, if the dialect has one.
    pub(super) fn declare(&self, scheme: Scheme, path: &Path, config: &Config) -> Result<Option<Value>> {
        // What an earlier pass declared of activations and of the cache still holds.
        let old = config.declarations().next().map(|(_, old)| old).filter(|_| self.groups.iter().any(|it| !it.is_new));
        let mut declaration = old.and_then(Value::as_object).cloned().unwrap_or_default();
        declaration.shift_remove("dequantize");
        let is_for_transformers = config.get("architectures").is_array();
        let quantized: Vec<_> = self.quantized().collect();
        let absent = NAMES.heads.iter().chain(&NAMES.absent).map(String::as_str).filter(|_| is_for_transformers);
        let absent = absent.filter(|end| !quantized.iter().any(|module| module.ends_with(end)));
        let exceptions = || Vec::from_iter(self.plain.iter().copied().chain(absent.clone()).collect::<BTreeSet<_>>());
        let new = match scheme.writer.declaration {
            Declaration::Markers => return Ok(None),
            Declaration::Exceptions => {
                json!({ "quant_method": scheme.method(), "modules_to_not_convert": exceptions() })
            }
            Declaration::BlockSize => {
                let mut new = json!({
                    "quant_method": scheme.method(),
                    "fmt": "e4m3",
                    "activation_scheme": "dynamic",
                    "weight_block_size": arguments(scheme.stored)["block_structure"],
                    "modules_to_not_convert": exceptions(),
                });
                // Experts of 4 bits never stay, since the dialect is not written so.
                declaration.shift_remove(EXPERT_FORMAT);
                let was_exponents = declaration.shift_remove("scale_fmt").is_some_and(|old| old == "ue8m0");
                if is_power_of_two(scheme.format.scale()) && (old.is_none() || was_exponents) {
                    new["scale_fmt"] = "ue8m0".into();
                }
                new
            }
            Declaration::Groups => {
                let mut ignore = Vec::from_iter(self.plain.iter().map(|&module| module.to_owned()));
                if is_for_transformers {
                    ignore.extend(patterns(self.plain.iter().copied().chain(absent), quantized.iter().copied()));
                    ignore.push(other_heads(&quantized));
                }
                let is_mixed = self.groups.iter().any(|group| group.word != scheme.word);
                json!({
                    "quant_method": scheme.method(),
                    "format": if is_mixed { "mixed-precision" } else { scheme.word },
                    "quantization_status": "compressed",
                    "config_groups": self.config_groups(scheme, (path, old), is_for_transformers)?,
                    "ignore": ignore,
                })
            }
        };
        declaration.extend(new.as_object().cloned().unwrap_or_default());
        Ok(Some(declaration.into()))
    }

    fn config_groups(&self, scheme: Scheme, (path, old): (&Path, Option<&Value>), by_class: bool) -> Result<Value> {
        // transformers takes the first group that mentions experts to be theirs.
        let mut groups: Vec<_> = self.groups.iter().collect();
        groups.sort_by_key(|group| (!group.has_experts(), group.is_new));
        let main = self.main_group();
        let mut declared = Map::new();
        for (index, group) in groups.iter().enumerate() {
            let dynamic = group.is_new && scheme.activations == Activations::Dynamic;
            let mut entry = json!({
                "format": group.word,
                "weights": arguments(group.format),
                "input_activations": dynamic.then(|| activations(group.format)),
                "output_activations": null,
            });
            let is_same =
                |old: &&Value| ["num_bits", "strategy"].iter().all(|key| old["weights"][key] == entry["weights"][key]);
            let earlier = old.filter(|_| !group.is_new).and_then(|old| old["config_groups"].as_object());
            let earlier: Vec<_> = earlier.into_iter().flat_map(Map::values).filter(is_same).collect();
            for key in ["input_activations", "output_activations"] {
                if earlier.windows(2).any(|pair| pair[0][key] != pair[1][key]) {
                    let why =
                        format!("its groups in {} differ in their {key}, so no scheme can be added", group.format);
                    return Err(FileError::unsupported(path, why));
                }
                earlier.first().inspect(|earlier| entry[key] = earlier[key].clone());
            }
            let own = group.modules.iter().copied();
            let others = groups.iter().enumerate().filter(|&(other, _)| other != index);
            let others = others.flat_map(|(_, group)| &group.modules).chain(&self.plain).copied();
            entry["targets"] = if !by_class {
                own.collect()
            } else if main.is_some_and(|main| std::ptr::eq(main, *group)) {
                let embeddings = own.filter(|module| role(module) == Some(Skip::Embedding));
                ["Linear".to_owned()].into_iter().chain(patterns(embeddings, others)).collect()
            } else {
                patterns(own, others).into_iter().collect()
            };
            declared.insert(format!("group_{index}"), entry);
        }
        Ok(declared.into())
    }
}

/// A format as compressed-tensors describes it.
fn arguments(format: ScaledFormat) -> Value {
    let (strategy, group_size, block_structure) = match format.block() {
        BlockShape::Tensor => ("tensor", None, None),
        BlockShape::Row => ("channel", None, None),
        BlockShape::Tile { rows: 1, columns } => {
            (if format.has_tensor_scale() { "tensor_group" } else { "group" }, Some(columns), None)
        }
        BlockShape::Tile { rows, columns } => ("block", None, Some([rows, columns])),
    };
    let mut arguments = json!({
        "num_bits": format.element().bits(),
        "type": "float",
        "symmetric": true,
        "dynamic": false,
        "strategy": strategy,
        "group_size": group_size,
        "block_structure": block_structure,
    });
    if format.scale().bits() == 8 {
        let dtype = if is_power_of_two(format.scale()) { "torch.uint8" } else { "torch.float8_e4m3fn" };
        arguments["scale_dtype"] = dtype.into();
    }
    arguments
}

/// Dynamic activations for weights in `format`: a scale for each token, or for each part of one that meets a block.
fn activations(format: ScaledFormat) -> Value {
    let (strategy, group_size) = match format.block() {
        BlockShape::Tile { columns, .. } => ("group", Some(columns)),
        _ => ("token", None),
    };
    let mut arguments = arguments(format);
    (arguments["strategy"], arguments["group_size"]) = (strategy.into(), group_size.into());
    (arguments["dynamic"], arguments["block_structure"]) = (true.into(), Value::Null);
    arguments
}

/// A regular expression for the modules at the top of a model, where heads of any name stand, but for `quantized` ones.
fn other_heads(quantized: &[&str]) -> String {
    let shallow = quantized.iter().filter(|module| !module.split('.').any(is_number));
    let names = shallow.map(|module| format!("(?!{}$)", escaped(split(module).1))).collect::<BTreeSet<_>>();
    format!(r"re:{}\w+$", String::from_iter(names))
}

fn is_number(part: &str) -> bool {
    !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit())
}

fn escaped(text: &str) -> String {
    let escape = |c: char| (!c.is_alphanumeric() && c != '_').then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escape).collect()
}

/// Regular expressions that between them match each of `own` and none of `others`, under any [`WRAPPERS`].
fn patterns<'a>(own: impl Iterator<Item = &'a str>, others: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    /// How many parts of a name an end may have. This bounds the work on a long one.
    const MOST_PARTS: usize = 16;
    const NUMBER: &str = r"\d+";
    // The parts of a name from the last, first with any number standing for all, and then as they are.
    let spellings = |module: &'a str| {
        let parts: Vec<_> =
            module.rsplit('.').filter(|part| !is_listed(&NAMES.wrappers, part)).take(MOST_PARTS).collect();
        [parts.iter().map(|&part| if is_number(part) { NUMBER } else { part }).collect(), parts]
    };
    let others: HashSet<Vec<&str>> = others.flat_map(spellings).collect();
    let taken: HashSet<_> = others.iter().flat_map(|parts| (0..=parts.len()).map(|len| &parts[..len])).collect();
    let wrappers = format!(r"(?:(?:{})\.)*", NAMES.wrappers.join("|"));
    let (mut patterns, mut ends) = (BTreeSet::new(), BTreeSet::new());
    for module in own {
        // An expert's pattern must say that it is one.
        let shortest = if expert_of(module).is_some() { 3 } else { 1 };
        let spellings = spellings(module);
        let mut choices = spellings.iter().flat_map(|parts| (shortest..=parts.len()).map(|len| &parts[..len]));
        match choices.find(|end| !taken.contains(end)) {
            Some(end) => ends.insert((r"(?:.*\.)?", end.to_vec())),
            None if others.contains(&spellings[1]) => patterns.insert(module.to_owned()),
            None => ends.insert((&wrappers, spellings[1].clone())),
        };
    }
    for (start, end) in ends {
        let (mut pattern, mut is_in_layer) = (format!("re:{start}"), false);
        for (index, &part) in end.iter().rev().enumerate() {
            is_in_layer |= part == NUMBER || is_number(part);
            if index > 0 {
                pattern += r"\.";
                pattern += if is_in_layer { "" } else { &wrappers };
            }
            pattern += &if part == NUMBER { part.into() } else { escaped(part) };
        }
        patterns.insert(pattern + "$");
    }
    patterns
}

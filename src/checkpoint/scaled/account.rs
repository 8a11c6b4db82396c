//! Accounting for the tensors that are no part of a recognised weight.
//!
//! A tensor is *narrow* if it could hold the elements of a quantized weight. Whatever lies beside one could change its
//! values, so it must be explained. Beside wide floats anything goes, since they are their own values.

use std::collections::{HashMap, HashSet};

use safetensors::Dtype;

use super::declaration::{MARKER_TENSOR, is_marker};
use super::dialect::{Name, OLD_COMFY_SCALE, ROWS, Row};
use super::modules::NAMES;
use super::recognise::{ELSEWHERE, Folder};
use super::weight::{Part, Weight, is_narrow_float, module, split};
use crate::checkpoint::failure::Result;
use crate::checkpoint::safetensors::Tensor;
use crate::checkpoint::words::{has_any, is_listed};
use crate::scalar::Float;

/// Whether `tensor` could hold the elements of a quantized weight.
pub(super) fn is_narrow(tensor: &Tensor) -> bool {
    let last = split(&tensor.name).1;
    let is_short = tensor.dtype != Dtype::BOOL && tensor.dtype.bitsize() <= 32 && !has_any(last, &NAMES.buffers);
    is_narrow_float(tensor) || tensor.format().is_none() && (is_short || last.ends_with("weight")) && !is_marker(last)
}

/// Whether a tensor whose name ends in `rest` is a scale of activations, or the `amax` that some scale came from.
pub(super) fn is_activation_scale(rest: &str) -> bool {
    let ends_in = |word| rest.strip_suffix(word).is_some_and(|start| start.is_empty() || start.ends_with(['.', '_']));
    NAMES.activation_scales.iter().map(String::as_str).chain(["amax"]).any(ends_in)
}

/// The ways to cut a name between two words, from the last. Taking only a few bounds the work on a long one.
pub(super) fn cuts(name: &str) -> impl Iterator<Item = (&str, &str)> {
    name.rmatch_indices(['.', '_']).take(8).map(|(at, _)| name.split_at(at))
}

/// Whether this name, or piece of one, is such as quantizers give their own tensors.
pub(super) fn is_quantizers(name: &str) -> bool {
    has_any(name, &NAMES.quantizer_words) && !has_any(name, &NAMES.ordinary)
}

/// The narrow weights of a folder, by their names and by the modules that hold them.
#[derive(Default)]
struct Owners<'a> {
    by_name: HashMap<&'a str, &'a Weight>,
    /// Two of each dtype, with scales and without, so that each tensor is compared with one besides itself.
    by_module: HashMap<&'a str, Vec<&'a Weight>>,
}

impl<'a> Owners<'a> {
    fn new(weights: &'a [Weight]) -> Self {
        let mut this = Self::default();
        for weight in weights.iter().filter(|weight| is_narrow(&weight.data.tensor)) {
            let (module, last) = split(weight.name());
            this.by_name.insert(weight.name(), weight);
            if weight.shape().len() > 1 || last.contains("weight") {
                let (kin, kind) =
                    (this.by_module.entry(module).or_default(), |it: &Weight| (it.dtype(), is_linear(it)));
                kin.extend((kin.iter().filter(|other| kind(other) == kind(weight)).count() < 2).then_some(weight));
            }
        }
        this
    }

    /// The narrow weight whose values the plain tensor `stray` may change.
    fn of(&self, stray: &Weight) -> Option<&'a Weight> {
        let (name, (parent, last)) = (stray.name(), split(stray.name()));
        let is_explained =
            |owner: &Weight, rest: &str| owner.scaling.is_some() && is_activation_scale(rest) || is_marker(name);
        // It is named after the owner, as `m.weight.absmax` and `experts.down_proj_weight_scale` are.
        let namesake = cuts(name).find_map(|(start, rest)| {
            self.by_name.get(start).filter(|owner| is_quantizers(rest) && !is_explained(owner, rest))
        });
        // It is in the owner's module, as `m.qscale_weight` is.
        let sibling = || {
            self.by_module.get(parent)?.iter().filter(|owner| !is_explained(owner, last)).find(|owner| {
                if is_linear(owner) {
                    return !last.ends_with("bias") && !is_listed(&NAMES.parameters, last);
                }
                // A cast leaves every parameter in one dtype, and no quantizer keeps a scale in that of its elements.
                let was_cast = stray.format().is_some() && owner.dtype() == stray.dtype() && !last.contains("weight");
                owner.name() != name && is_quantizers(last) && !was_cast
            })
        };
        // It is one level below the owner's module, as the rotation `m.v_input.weight` is.
        let is_rotation = last == "weight" && (parent.ends_with("_input") || parent.ends_with("_output"));
        let child = || {
            let mut owners = self.by_module.get(split(parent).0)?.iter().filter(|owner| is_linear(owner));
            owners.find(|owner| is_rotation || is_quantizers(last) && !is_explained(owner, last))
        };
        namesake.or_else(sibling).or_else(child).copied()
    }
}

/// Whether `weight` has scales and a module of its own, in which every tensor must then be known.
fn is_linear(weight: &Weight) -> bool {
    weight.scaling.is_some() && module(weight.name()).is_some_and(|module| !module.is_empty())
}

/// Checks that each of `weights` without scales is plain, and that none is itself a scale.
pub(super) fn check_plain(folder: &Folder, weights: &[Weight]) -> Result<()> {
    let is_declared = folder.declared.has_config();
    let (owners, plain) = (Owners::new(weights), || weights.iter().filter(|weight| weight.scaling.is_none()));
    if let Some((owner, stray)) = plain().find_map(|stray| Some((owners.of(stray)?, stray))) {
        return Err(folder.unknown(&owner.data, &stray.data));
    }
    let among_scaled = is_declared || plain().count() < weights.len();
    for Weight { name, data, shape, .. } in plain() {
        let is_bytes = matches!(data.tensor.dtype, Dtype::U8 | Dtype::I8);
        // bitsandbytes keeps JSON so, and may store its elements as wide floats.
        if is_bytes && shape.len() == 1 && name.split(['.', '_']).any(|word| word == "quant") && !is_marker(name) {
            return Err(folder.error(data, "is the marker of an unknown dialect"));
        }
        check_not_orphan(folder, name, data, among_scaled && is_bytes, |owner| folder.contains(owner))?;
        if folder.declared.is_marked && OLD_COMFY_SCALE.owner(name).is_some() && !is_one(folder, data)? {
            return Err(folder.error(data, "scales a weight that is not fp8, and is not 1"));
        }
        let needs_scale = match module(name) {
            // ComfyUI marks each module that has a scale, or in its old files takes a missing one to be 1.
            _ if folder.declared.is_marked => {
                is_narrow(&data.tensor)
                    && Name::new(MARKER_TENSOR).of(name).is_some_and(|marker| folder.contains(&marker))
            }
            Some(module) if is_narrow(&data.tensor) && folder.declared.ignores(module) => false,
            Some(_) if is_bytes => is_declared,
            _ => among_scaled && is_narrow_float(&data.tensor),
        };
        if needs_scale && shape.len() > 1 {
            return Err(folder.missing(data, format!("{name}_scale' or '{name}_scale_inv")));
        }
    }
    // A scale that has a scale of its own looks like a weight.
    let names = HashSet::<&str>::from_iter(weights.iter().map(Weight::name));
    let mut scaled = weights.iter().filter(|weight| weight.scaling.is_some());
    scaled.try_for_each(|it| check_not_orphan(folder, &it.name, &it.data, false, |owner| names.contains(owner)))
}

/// Refuses a tensor that is named as the scale of a weight that does not exist. A name with `weight` in it is surely a
/// scale's. Any other could be an ordinary parameter's, unless the tensor `is_suspect`.
fn check_not_orphan(
    folder: &Folder,
    name: &str,
    data: &Part,
    is_suspect: bool,
    exists: impl Fn(&str) -> bool,
) -> Result<()> {
    let names_weight = split(name).1.contains("weight");
    let rows = ROWS.iter().filter(|_| is_quantizers(name) && (names_weight || is_suspect));
    let mut owners = rows.flat_map(Row::scale_names).filter_map(|part| part.owner(name));
    match owners.find(|it| !names_weight || module(it).is_some()).filter(|it| !exists(it)) {
        Some(owner) => {
            Err(folder.error(data, format!("is a scale, but the elements of '{owner}' are missing; {ELSEWHERE}")))
        }
        None => Ok(()),
    }
}

fn is_one(folder: &Folder, Part { shard, tensor }: &Part) -> Result<bool> {
    let Some(format) = tensor.format().filter(|format| tensor.elements == 1 && format.bits() >= 8) else {
        return Ok(false);
    };
    let mut bytes = [0; 16];
    folder.shards[*shard].open()?.read_exact_at(tensor.offset, &mut bytes[..tensor.byte_len as usize])?;
    Ok(Float::from_bits(format, u128::from_le_bytes(bytes)).to_f64().to_bits() == 1.0_f64.to_bits())
}

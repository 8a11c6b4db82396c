//! Quantizing a checkpoint: planning the new tensors, declaring them and writing them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::time::Instant;

use serde_json::json;

use super::choice::{Choice, QuantizeOptions, read_configs};
use super::declaration::{Hints, MARKER_TENSOR};
use super::declare::Modules;
use super::dequantize::write_values;
use super::dialect::{Name, ROWS};
use super::encode::Encoder;
use super::keys::check_no_transforms;
use super::leftovers::remove_declarations;
use super::loaders::{self, Loader, Obstacle, PlannedModel};
use super::modules::Skip;
use super::report::{ScaledReport, WeightOutcome};
use super::scheme::{Activations, Declaration};
use super::weight::{Part, Weight, is_stack, module, split};
use super::weights::Weights;
use crate::checkpoint::chunks::{Progress, copy};
use crate::checkpoint::config::CONFIG;
use crate::checkpoint::failure::{FileError, Result};
use crate::checkpoint::output::{self, Sink};
use crate::checkpoint::safetensors::{Dtype, ShardPlan};
use crate::checkpoint::select::leave_out;
use crate::checkpoint::shards::Checkpoint;
use crate::message::Mention;

/// One step of writing a shard.
enum Step<'a> {
    Copy(&'a Part),
    Marker(String),
    Values(&'a Weight),
    Encode(&'a Weight),
}

/// Quantizes the matrices of the safetensors file or model's folder `input`, which may be quantized already.
///
/// A folder's `config.json` gets the declaration that its loader needs. A result that the [`Loader`] would misread is
/// refused, with the remedy. The [module's example](crate::checkpoint) shows a call.
pub fn quantize(
    input: impl AsRef<Path>,
    output: impl AsRef<Path>,
    options: &QuantizeOptions,
    progress: &dyn Progress,
) -> Result<ScaledReport> {
    run(input.as_ref(), output.as_ref(), options, progress)
}

fn run(input: &Path, output: &Path, options: &QuantizeOptions, progress: &dyn Progress) -> Result<ScaledReport> {
    let (start, hints) = (Instant::now(), Hints { dialect: None, ignored: &options.ignore_key });
    options.scheme()?;
    if output::is_stream(output) {
        let message = "elements and scales are written side by side, so the output cannot be a pipe or a device";
        return Err(FileError::unsupported(output, message));
    }
    let heading = json!({
        "scheme": options.scheme.to_string(),
        "scale_rule": options.rule.unwrap_or(options.scheme.rule()).name(),
        "dialect": options.dialect.name(),
        "quantization_config": null,
    });
    let (mut checkpoint, mut report) =
        (Checkpoint::read(input, Some(output))?, ScaledReport { heading, ..ScaledReport::default() });
    if options.loader == Loader::Vllm && loaders::drop_mistrals_copy(&mut checkpoint)? {
        report.notes.push("consolidated.safetensors and params.json are left out, since vLLM would prefer them".into());
    }
    let mut model = Weights::of(checkpoint, hints)?;
    report.warnings = options.selection.check(&model.weights.iter().map(Weight::name).collect::<Vec<_>>())?;
    let choice = Choice::new(&mut model, options)?;
    let outcomes = &choice.outcomes;
    remove_declarations(&mut model, |number| outcomes[number] != WeightOutcome::Kept(Skip::Quantized))?;
    configure(&mut model, &choice, options, &mut report)?;
    loaders::advise_on_whole((&model, options.loader), outcomes, &choice.stackings, &mut report)
        .map_err(|why| refusal(input, why))?;

    let (steps, plans) = plan(&model, &choice)?;
    let mut encoder = Encoder::new(&model, &choice, progress);
    let fill = |number: usize, sink: &Sink| {
        let (input, mut rest) = (model.checkpoint.shards()[number].open()?, plans[number].tensors());
        steps[number].iter().try_for_each(|(step, count)| {
            let parts = rest.split_off(..*count).expect("each step has its tensors");
            match step {
                Step::Copy(old) => {
                    copy((&input, old.tensor.offset), (sink, parts[0].offset), parts[0].byte_len, progress)
                }
                Step::Marker(text) => sink.write_at(parts[0].offset, text.as_bytes()),
                Step::Values(weight) => write_values(&model, weight, (sink, &parts[0]), progress).map(drop),
                Step::Encode(weight) => encoder.write(weight, sink, parts),
            }
        })
    };
    // Beside scales, a tensor that was copied can look like a part of another dialect.
    let read_back = |staged: Option<&Path>| {
        let Some((staged, Err(error))) = staged.map(|it| (it, Weights::read_as(it, None, hints))) else {
            return Ok(());
        };
        let cause = error.to_string().replace(&*staged.to_string_lossy(), &output.to_string_lossy());
        let why = Mention::Command("dequantize") + " could not read the result: " + cause;
        if options.loader == Loader::None {
            report.warnings.push(why);
            return Ok(());
        }
        Err(refusal(input, why))
    };
    model.checkpoint.write(output, options.replace, &plans, progress, fill, read_back)?;
    Ok(ScaledReport { elapsed: start.elapsed(), ..report }.complete(&model, outcomes, &plans))
}

fn refusal(path: &Path, why: Obstacle) -> FileError {
    FileError::unsupported(
        path,
        why + ". To write it all the same, pass " + Mention::Value("loader", Loader::None.to_string()),
    )
}

/// Declares what is quantized in each folder that changes, and refuses what the loader will not take.
fn configure(model: &mut Weights, choice: &Choice, options: &QuantizeOptions, report: &mut ScaledReport) -> Result<()> {
    let (root, scheme, mut configs) = (model.checkpoint.path(), choice.scheme, read_configs(model)?);
    let mut homes = BTreeMap::<_, Vec<_>>::new();
    choice.outputs(model).for_each(|(_, it, outcome)| homes.entry(model.home(it)).or_default().push((it, outcome)));
    homes.retain(|_, weights| {
        weights.iter().any(|(_, outcome)| matches!(outcome, WeightOutcome::Converted(_) | WeightOutcome::Widened(_)))
    });
    let mut texts = Vec::new();
    for (home, weights) in homes {
        let mut modules = Modules::default();
        for &(weight, outcome) in &weights {
            let kept = scheme.writer.declares(weight).filter(|_| outcome == WeightOutcome::Kept(Skip::Quantized));
            match (outcome, kept) {
                (WeightOutcome::Converted(_), _) => {
                    modules.add((scheme.stored, scheme.word), true, module(weight.name()))
                }
                (_, Some(kept)) => modules.add(kept, false, module(weight.name())),
                _ if is_stack(weight) => _ = modules.plain.insert(split(weight.name()).0),
                // Mistral's own names mean nothing to the loaders that read this config.
                (WeightOutcome::Kept(Skip::MistralCopy), _) => {}
                _ => modules.plain.extend(module(weight.name()).filter(|_| weight.shape().len() > 1)),
            }
        }
        let (path, old) = (home.join(CONFIG), configs.remove(home));
        let (had_config, mut config) = (old.is_some(), old.unwrap_or_default());
        config.declarations().try_for_each(|(key, old)| check_no_transforms(&path, key, old))?;
        let mut planned = PlannedModel { scheme, modules, weights };
        if options.loader == Loader::Vllm && options.activations.is_none() && planned.needs_activations() {
            planned.scheme.activations = Activations::Dynamic;
        }
        let is_quantized = !planned.modules.groups.is_empty();
        let mut declaration =
            if is_quantized { planned.modules.declare(planned.scheme, &path, &config)? } else { None };
        let is_written = root.is_dir() && (had_config || declaration.is_some());
        config.remove_quantization();
        planned.suit(options.loader, (&mut config, &mut declaration), report).map_err(|why| refusal(home, why))?;
        if report.quantization_config().is_none() {
            report.heading["quantization_config"] = declaration.clone().into();
        }
        config.declare(declaration);
        texts.extend(home.strip_prefix(root).ok().filter(|_| is_written).map(|it| (it.join(CONFIG), config.to_text())));
    }
    texts.into_iter().for_each(|(name, text)| model.checkpoint.replace_file(name, Some(text)));
    Ok(())
}

/// For each shard, its steps with the number of tensors that each writes, and the layout of those tensors.
type Plan<'a> = (Vec<Vec<(Step<'a>, usize)>>, Vec<ShardPlan>);

fn plan<'a>(model: &'a Weights, choice: &'a Choice) -> Result<Plan<'a>> {
    let (shards, scheme) = (model.checkpoint.shards(), choice.scheme);
    let (mut steps, mut layouts) = (Vec::from_iter(shards.iter().map(|_| Vec::new())), vec![Vec::new(); shards.len()]);
    let mut add = |shard: usize, step, tensors: Vec<_>| {
        steps[shard].push((step, tensors.len()));
        layouts[shard].extend(tensors);
    };
    let shapes: HashMap<_, _> =
        choice.outputs(model).map(|(_, it, _)| ((model.home(it), it.name()), it.shape())).collect();
    let mut seen = HashSet::new();
    for (_, weight, outcome) in choice.outputs(model) {
        let (name, shard) = (weight.name(), weight.shard());
        let is_taken = |other: &String| other != name && shapes.contains_key(&(model.home(weight), other.as_str()));
        let refuse = |why: String| Err(FileError::unsupported(model.path(weight), leave_out(why)));
        if !seen.insert((shard, name)) {
            return refuse(format!("tensor '{name}' is also a part of a stack of experts, which is to be split;"));
        }
        let mut word = None;
        match outcome {
            WeightOutcome::Converted(_) => {
                // Any reader would take a tensor so named for a part of this one.
                let parts = ROWS.iter().flat_map(|row| row.scale_names().chain([&row.elements]));
                let parts = parts.filter(|part| part.has_star()).filter_map(|part| part.of(name));
                if let Some(part) = parts.into_iter().find(is_taken) {
                    return refuse(format!("tensor '{name}' cannot be quantized beside '{part}';"));
                }
                word = Some(scheme.word);
                add(shard, Step::Encode(weight), scheme.parts(weight));
            }
            WeightOutcome::Widened(_) => {
                add(shard, Step::Values(weight), vec![(name.into(), Dtype::F32, weight.shape().into())])
            }
            _ if weight.scaling.is_none() && weight.window.is_some() => {
                add(shard, Step::Values(weight), vec![(name.into(), weight.dtype(), weight.shape().into())]);
            }
            _ => {
                word = scheme.writer.declares(weight).map(|(_, word)| word);
                for part @ Part { shard, tensor } in weight.parts() {
                    add(*shard, Step::Copy(part), vec![(tensor.name.clone(), tensor.dtype, tensor.shape.clone())]);
                }
            }
        }
        let marker = Name::new(MARKER_TENSOR).of(name).filter(|_| scheme.writer.declaration == Declaration::Markers);
        if let Some((marker, word)) = marker.filter(|marker| !is_taken(marker)).zip(word) {
            // A reader takes a bias that is shorter than the matrix to show rows of padding, unless the marker has the shape.
            let bias =
                Name::new("bias").of(name).and_then(|bias| shapes.get(&(model.home(weight), bias.as_str())).copied());
            let text = match (bias, weight.shape()) {
                (Some([len, ..]), shape @ [rows, _]) if len < rows && weight.window.is_none() => {
                    format!(r#"{{"format": "{word}", "orig_shape": {shape:?}}}"#)
                }
                _ => format!(r#"{{"format": "{word}"}}"#),
            };
            let tensor = (marker, Dtype::U8, vec![text.len()]);
            add(shard, Step::Marker(text), vec![tensor]);
        }
    }
    let plans = shards.iter().zip(layouts).map(|(shard, layout)| ShardPlan::new(shard, layout));
    Ok((steps, plans.collect::<Result<_>>()?))
}

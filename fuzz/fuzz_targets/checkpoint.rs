//! safetensors headers, indexes, configs and quantized dialects: we read a header as the safetensors crate does, and
//! whatever a job writes is a sound checkpoint of the same weights.
//!
//! The input is a folder. Each `~` starts a file, and the next letter says which: `a` and `b` are shards, `i` is the
//! index and `c` the config, and `s` has `quantize` select by name. A shard is its JSON header, or else a line of name,
//! dtype and extents for each tensor.
#![no_main]

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use everyfloat::checkpoint::{
    self, CastOptions, CompareOptions, DequantizeOptions, Dialect, InspectOptions, QuantizeOptions, ScaledReport,
    Selection, Silent, WeightOutcome,
};
use everyfloat::unstable::files::{Shard, Weights};
use everyfloat::{Context, Format, ScaledFormat};
use everyfloat_fuzz::reference::cases::Random;
use everyfloat_fuzz::{finished, use_one_thread};
use safetensors::{Dtype, SafeTensors};
use serde_json::{Map, Value, json};

const MOST_BYTES: u64 = 1 << 14;

const SCHEMES: [(ScaledFormat, Dialect); 9] = [
    (ScaledFormat::MXFP4, Dialect::CompressedTensors),
    (ScaledFormat::MXFP6_E2M3, Dialect::CompressedTensors),
    (ScaledFormat::MXFP8, Dialect::CompressedTensors),
    (ScaledFormat::NVFP4, Dialect::CompressedTensors),
    (ScaledFormat::FP8_TENSOR, Dialect::CompressedTensors),
    (ScaledFormat::FP8_BLOCK, Dialect::DeepSeek),
    (ScaledFormat::MXFP4, Dialect::GptOss),
    (ScaledFormat::MXFP8, Dialect::ComfyUi),
    (ScaledFormat::NVFP4, Dialect::ComfyUi),
];

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |text: &str| {
    let folder = tempfile::tempdir().unwrap();
    let [input, cast, plain, scaled] = ["input", "cast", "plain", "scaled"].map(|name| folder.path().join(name));
    fs::create_dir(&input).unwrap();
    for (letter, body) in text.split('~').filter_map(|file| file.split_at_checked(1)).collect::<BTreeMap<_, _>>() {
        match letter {
            "a" | "b" => write_shard(&input.join(format!("{letter}.safetensors")), body),
            "i" => fs::write(input.join("model.safetensors.index.json"), body).unwrap(),
            "c" => fs::write(input.join("config.json"), body).unwrap(),
            _ => {}
        }
    }
    let Some(model) = finished(Weights::read(&input)) else { return };
    // Stacks of experts are split and joined, which keeps only the number of values.
    let (before, has_experts) = (contents(&model), model.weights().iter().any(|it| it.name().contains("experts.")));
    // Every byte belongs to some weight.
    let tensors = model.checkpoint().shards().iter().flat_map(Shard::tensors);
    assert!(model.weights().iter().map(|it| it.stored_bytes()).sum::<u64>() >= tensors.map(|it| it.byte_len).sum());

    if finished(checkpoint::cast(&input, &cast, &CastOptions::new(Context::new(Format::F32)), &Silent)).is_some() {
        assert_eq!(contents(&read_back(&cast)), before);
    }
    if let Some(report) = finished(checkpoint::dequantize(&input, &plain, &DequantizeOptions::new(Format::F32), &Silent)) {
        let (after, kept) = (contents(&read_back(&plain)), without_dropped(&before, &model, &report));
        if has_experts {
            assert_eq!(count(&after), count(&kept));
        } else {
            assert_eq!(after, kept);
        }
        check_config(&input, &plain);
        // It is an error to compare no values.
        let comparison = finished(checkpoint::compare(&input, &plain, &CompareOptions::default(), &Silent));
        assert!(comparison.is_some() || count(&after) == 0);
        let tensors = comparison.iter().flat_map(|it| &it.tensors);
        assert!(tensors.filter_map(|it| it.difference).all(|it| it.largest_error == 0.0));
    }
    let (format, dialect) = SCHEMES[text.len() % SCHEMES.len()];
    let mut options = QuantizeOptions::new(format);
    options.dialect = dialect;
    options.selection = Selection::default().include(text.contains("~s").then_some("[a-m]*")).unwrap();
    let report = finished(checkpoint::quantize(&input, &scaled, &options, &Silent));
    let mut look = InspectOptions::default();
    (look.schemes, look.histogram) = (vec![format.into(), Format::F8E5M2.into()], true);
    finished(checkpoint::inspect(&input, &look, &Silent));
    if let Some(report) = report {
        let (mut after, mut kept) = (contents(&read_back(&scaled)), without_dropped(&before, &model, &report));
        for contents in [&mut after, &mut kept] {
            contents.retain(|key, _| !key.1.ends_with("comfy_quant"));
        }
        let shapes = |contents: &Contents| Vec::from_iter(contents.iter().map(|(key, it)| (key.clone(), it.0.clone())));
        assert_eq!(count(&after), count(&kept));
        assert!(has_experts || shapes(&after) == shapes(&kept));
        check_config(&input, &scaled);
        finished(checkpoint::compare(&input, &scaled, &CompareOptions::default(), &Silent));
    }
    assert!(fs::read_dir(&folder).unwrap().all(|entry| entry.unwrap().path().extension().is_none()));
});

fn write_shard(path: &Path, body: &str) {
    let header = if body.starts_with('{') { body.into() } else { header_of(body) };
    let entries: Map<String, Value> = serde_json::from_str(&header).unwrap_or_default();
    let end = entries.values().filter_map(|entry| entry["data_offsets"][1].as_u64()).max().unwrap_or(0);
    // With the top two bits clear, every code is finite and not negative, as a scale must be.
    let data = Random::new(0).bytes(end.min(MOST_BYTES) as usize).into_iter().map(|byte| byte >> 2);
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &Vec::from_iter(data)].concat();
    fs::write(path, &file).unwrap();
    check_shard(path, &file);
}

fn header_of(lines: &str) -> String {
    let (mut header, mut end) = (Map::new(), 0_u64);
    for line in lines.lines() {
        let [name, dtype, extents @ ..] = &Vec::from_iter(line.split(' '))[..] else { continue };
        let Ok(dtype) = serde_json::from_value::<Dtype>(json!(dtype)) else { continue };
        let shape: Vec<u64> = extents.iter().filter_map(|extent| extent.parse().ok()).collect();
        let bytes = shape.iter().fold(dtype.bitsize() as u64, |bits, &extent| bits.saturating_mul(extent)) / 8;
        if bytes <= MOST_BYTES && !header.contains_key(*name) {
            header.insert((*name).into(), json!({"dtype": dtype, "shape": shape, "data_offsets": [end, end + bytes]}));
            end += bytes;
        }
    }
    Value::Object(header).to_string()
}

/// Checks that we and the safetensors crate find the same tensors in a file, or both refuse it.
fn check_shard(path: &Path, file: &[u8]) -> bool {
    match (Shard::read(path), SafeTensors::deserialize(file)) {
        (Ok(ours), Ok(theirs)) => {
            assert_eq!(ours.tensors().len(), theirs.len());
            for tensor in ours.tensors() {
                let data = &file[tensor.offset as usize..][..tensor.byte_len as usize];
                let view = theirs.tensor(&tensor.name).unwrap();
                assert_eq!((tensor.dtype, &tensor.shape[..], data), (view.dtype(), view.shape(), view.data()));
            }
            return true;
        }
        // The crate takes one of two tensors with the same name.
        (Err(error), Ok(_)) => assert!(error.to_string().contains("appears twice"), "{error}"),
        (Ok(_), Err(error)) => panic!("only we accept it: {error}"),
        (ours, Err(_)) => _ = finished(ours),
    }
    false
}

fn read_back(folder: &Path) -> Weights {
    let model = Weights::read(folder).unwrap();
    for shard in model.checkpoint().shards() {
        assert!(check_shard(shard.path(), &fs::read(shard.path()).unwrap()));
    }
    model
}

/// Each weight's shape, and its values if it has any, by shard and name. All NaNs are alike.
type Contents = BTreeMap<(usize, String), (Vec<usize>, Option<Vec<u32>>)>;

fn contents(model: &Weights) -> Contents {
    let mut contents = Contents::new();
    for weight in model.weights() {
        let (len, parts) = (weight.values() as usize, if weight.dtype() == Dtype::C64 { 2 } else { 1 });
        assert_eq!(weight.shape().iter().fold(parts, |len: usize, &extent| len.saturating_mul(extent)), len);
        let values = weight.format().and_then(|_| finished(model.open(weight))).and_then(|reader| {
            let read = |start: usize, end: usize| {
                let mut values = vec![0.0; end - start];
                finished(reader.read(start as u64, &mut values, &mut Default::default()))?;
                Some(Vec::from_iter(values.iter().map(|it| if it.is_nan() { u32::MAX } else { it.to_bits() })))
            };
            let whole = read(0, len)?;
            assert_eq!(read(len / 3, len - len / 5).unwrap(), whole[len / 3..len - len / 5]);
            Some(whole)
        });
        contents.insert((weight.shard(), weight.name().into()), (weight.shape().into(), values));
    }
    contents
}

fn without_dropped(contents: &Contents, model: &Weights, report: &ScaledReport) -> Contents {
    let kept = model.weights().iter().zip(&report.weights).filter(|(_, it)| it.outcome != WeightOutcome::Dropped);
    kept.map(|(weight, it)| (weight.shard(), it.name.clone()))
        .map(|key| (key.clone(), contents[&key].clone()))
        .collect()
}

fn count(contents: &Contents) -> usize {
    contents.values().filter_map(|(_, values)| values.as_ref()).map(Vec::len).sum()
}

/// Checks that a config that was JSON still is, and says the same of all but the quantization and the dtype.
fn check_config(old: &Path, new: &Path) {
    fn rest(mut config: Value) -> Value {
        if let Some(object) = config.as_object_mut() {
            object.retain(|key, _| {
                !["quantization_config", "compression_config", "quantization", "expert_dtype", "dtype", "torch_dtype"]
                    .contains(&&**key)
            });
            object.entry("text_config").and_modify(|inner| *inner = rest(inner.take()));
        }
        config
    }
    let read = |folder: &Path| serde_json::from_slice(&fs::read(folder.join("config.json")).ok()?).ok().map(rest);
    if let Some(config) = read(old) {
        assert_eq!(read(new), Some(config));
    }
}

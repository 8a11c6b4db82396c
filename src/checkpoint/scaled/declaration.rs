//! What a checkpoint says of its own quantization: in its configs, in its headers and in marker tensors.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use super::dialect::{Dialect, Row};
use super::keys::{MARKER_METADATA, check, find_all, header_table, is_unset};
use super::weight::{Part, Weight, group_size, module, product, split};
use crate::block::BlockShape;
use crate::checkpoint::config::{self, Config, MISTRAL_CONFIG};
use crate::checkpoint::failure::Result;
use crate::checkpoint::safetensors::Shard;

/// ModelOpt declares its quantization in a file of its own.
pub(super) const MODELOPT_CONFIG: &str = "hf_quant_config.json";

/// ComfyUI describes a module in a tensor of JSON.
pub(super) const MARKER_TENSOR: &str = "comfy_quant";
/// Its old files have a tensor of this name instead, whose values mean nothing.
const OLD_MARKER_TENSOR: &str = "scaled_fp8";
const LONGEST_MARKER: u64 = 1 << 16;

pub(super) fn is_marker(name: &str) -> bool {
    [MARKER_TENSOR, OLD_MARKER_TENSOR].contains(&split(name).1)
}

/// What the user knows of a checkpoint that its files do not say.
#[derive(Clone, Copy, Default)]
pub(in crate::checkpoint) struct Hints<'a> {
    /// It overrules what the files say of their dialect.
    pub dialect: Option<Dialect>,
    /// The keys of a declaration that change no value.
    pub ignored: &'a [String],
}

/// What one model declares, all of it checked.
#[derive(Default)]
pub(super) struct Declared {
    /// Each `quantization_config`, or the like, in the model's files.
    configs: Vec<Value>,
    /// The blocks that those give, and that the headers give for single weights.
    blocks: Vec<BlockShape>,
    own_blocks: HashMap<String, BlockShape>,
    /// What ComfyUI's markers say, by module.
    markers: HashMap<String, Value>,
    /// Whether the config gives attention fewer heads for keys than for queries.
    pub(super) has_grouped_queries: Option<bool>,
    /// The dialects that it must be one of, if anything narrows the choice.
    dialects: Vec<Dialect>,
    /// Whether it has ComfyUI's markers.
    pub(super) is_marked: bool,
}

impl Declared {
    /// Reads the configs in `home`, the headers of the shards `members` and the markers among `parts`.
    pub(super) fn read(
        (shards, members): (&[Shard], &[usize]),
        parts: &[Part],
        home: Option<&Path>,
        Hints { dialect, ignored }: Hints,
    ) -> Result<Self> {
        let mut this = Self::default();
        if let Some(home) = home {
            for path in [config::CONFIG, MISTRAL_CONFIG].map(|name| home.join(name)) {
                let config = Config::read(&path)?.unwrap_or_default();
                config.declarations().try_for_each(|(key, config)| this.add_config(&path, key, config, ignored))?;
                let whole = config.into_value();
                let [queries, keys] = ["num_attention_heads", "num_key_value_heads"].map(|key| find_all(&whole, key));
                let are_grouped = keys.iter().any(|it| !it.is_null() && !queries.contains(it));
                this.has_grouped_queries = this.has_grouped_queries.or((!queries.is_empty()).then_some(are_grouped));
            }
            let path = home.join(MODELOPT_CONFIG);
            let whole = Config::read(&path)?.unwrap_or_default().into_value();
            if !is_unset(&whole) {
                this.add_config(&path, "quantization", &whole, ignored)?;
            }
        }
        members.iter().try_for_each(|&shard| this.add_header(&shards[shard], ignored))?;
        for Part { shard, tensor } in parts.iter().filter(|part| is_marker(&part.tensor.name)) {
            this.is_marked = true;
            if tensor.name.ends_with(MARKER_TENSOR) {
                let mut text = vec![0; tensor.byte_len.min(LONGEST_MARKER) as usize];
                shards[*shard].open()?.read_exact_at(tensor.offset, &mut text)?;
                let value = serde_json::from_slice(&text).unwrap_or(Value::Bool(true));
                check(shards[*shard].path(), format!("the marker '{}'", tensor.name), &value, "marker", ignored)?;
                this.markers.insert(split(&tensor.name).0.into(), value);
            }
        }
        this.dialects.extend(this.is_marked.then_some(Dialect::ComfyUi));
        if let Some(dialect) = dialect {
            this.dialects = vec![dialect];
        }
        Ok(this)
    }

    fn add_config(&mut self, path: &Path, key: &str, config: &Value, ignored: &[String]) -> Result<()> {
        // ModelOpt's older ones wrap the rest.
        let (key, config) = config.get("quantization").map_or((key, config), |inner| ("quantization", inner));
        let is_mlx = config.get("mode").is_some() && config.get("quant_method").is_none();
        check(path, key, config, if is_mlx { "mlx" } else { "config" }, ignored)?;
        self.dialects.extend((config["quant_method"] == "fbgemm_fp8").then_some(Dialect::Fbgemm));
        let pair = |pair: &Value| tile(&pair[0], &pair[1]);
        let of_groups = groups(config).map(|it| pair(&it["block_structure"]).or(tile(&1.into(), &it["group_size"])));
        let others = [pair(&config["weight_block_size"]), tile(&config["block_size_out"], &config["block_size_in"])];
        self.blocks
            .extend(of_groups.chain(others).chain(find_all(config, "block_size").into_iter().map(pair)).flatten());
        self.configs.push(config.clone());
        Ok(())
    }

    fn add_header(&mut self, shard: &Shard, ignored: &[String]) -> Result<()> {
        for (key, text) in shard.metadata() {
            let Some(table) = header_table(key, text) else { continue };
            let value = serde_json::from_str(text).unwrap_or(Value::Bool(true));
            check(shard.path(), format!("the header's {key}"), &value, table, ignored)?;
            self.markers.extend(value["layers"].as_object().cloned().into_iter().flatten());
            self.is_marked |= key == MARKER_METADATA;
            // Only ModelOpt's exporter for diffusion models puts its config here. It may tile, and does not say so.
            if value.get("quant_algo").is_some() {
                self.dialects.extend([Dialect::ModelOpt, Dialect::ModelOptTiled]);
            }
            let size = &value["_data"]["block_size"];
            let block = match size.as_array().map(Vec::as_slice) {
                Some([.., rows, columns]) => tile(rows, columns),
                _ => tile(&1.into(), size),
            };
            self.own_blocks.extend(block.map(|block| (key.clone(), block)));
        }
        Ok(())
    }

    /// The shape that a marker says the weight `name` had before it was padded.
    pub(super) fn original_shape(&self, name: &str) -> Option<Vec<usize>> {
        serde_json::from_value(self.markers.get(module(name)?)?.get("orig_shape")?.clone()).ok()
    }

    /// The first key that only describes the tensors and that these `weights` contradict, with one such weight.
    pub(super) fn contradiction<'a>(&self, weights: &'a [Weight], ignored: &[String]) -> Option<(String, &'a Weight)> {
        let blocked =
            Vec::from_iter(weights.iter().filter(|it| it.scaled_format().is_some_and(|it| group_size(it) > 1)));
        let differs = |object: &Value, key: &str, weight: &'a Weight| {
            let (format, said) = (weight.scaled_format()?, object.get(key).filter(|it| !is_unset(it))?);
            let agrees = match key {
                "orig_shape" => self.original_shape(weight.name()).is_some_and(|it| product(&it) == weight.values()),
                "bits" => *said == format.element().bits(),
                _ => *said == group_size(format) || !said.is_u64(),
            };
            (!agrees && !ignored.iter().any(|it| it == key)).then(|| (format!("{key} = {said}"), weight))
        };
        let of_markers = blocked.iter().find_map(|weight| {
            let marker = self.markers.get(module(weight.name())?)?;
            differs(marker, "group_size", weight).or(differs(marker, "orig_shape", weight))
        });
        // A config gives the usual size, so that need only suit some weight.
        let of_config = |config, key| blocked.iter().map(|weight| differs(config, key, weight)).reduce(Option::and)?;
        let keys = ["group_size", "bits", "mxfp4_block_size"];
        of_markers.or(self.configs.iter().find_map(|config| keys.iter().find_map(|key| of_config(config, key))))
    }

    /// Whether a config declares a quantization.
    pub(super) fn has_config(&self) -> bool {
        !self.configs.is_empty()
    }

    pub(super) fn names_dialect(&self) -> bool {
        !self.dialects.is_empty()
    }

    /// Whether the model may have a weight that is stored as `row` says.
    pub(super) fn admits(&self, row: &Row) -> bool {
        if self.names_dialect() { row.dialects.iter().any(|it| self.dialects.contains(it)) } else { !row.needs_naming }
    }

    /// The rectangular blocks that the weight `name` may have. A row, or the whole matrix, is not counted as one.
    pub(super) fn blocks(&self, name: &str, shape: &[usize]) -> Vec<BlockShape> {
        match (self.own_blocks.get(name), shape) {
            (Some(&BlockShape::Tile { rows, columns }), &[.., down, across])
                if columns as usize == across && [1, down].contains(&(rows as usize)) =>
            {
                Vec::new()
            }
            (Some(&block), _) => vec![block],
            (None, _) => self.blocks.clone(),
        }
    }

    /// Whether elements may be `bits` wide: some group says so, or none says anything.
    pub(super) fn allows_width(&self, bits: u32) -> bool {
        let all = || self.configs.iter().flat_map(groups);
        all().next().is_none() || all().any(|weights| weights["num_bits"] == bits)
    }

    /// Whether the module is listed by name as not quantized.
    pub(super) fn ignores(&self, module: &str) -> bool {
        let lists = self.configs.iter().flat_map(|config| [&config["ignore"], &config["modules_to_not_convert"]]);
        lists.filter_map(Value::as_array).flatten().any(|entry| entry == module)
    }
}

/// The `weights` of each group of a compressed-tensors config.
fn groups(config: &Value) -> impl Iterator<Item = &Value> {
    config["config_groups"].as_object().into_iter().flatten().map(|(_, group)| &group["weights"])
}

fn tile(rows: &Value, columns: &Value) -> Option<BlockShape> {
    let extent = |value: &Value| u32::try_from(value.as_u64()?).ok().filter(|&extent| extent > 0);
    Some(BlockShape::Tile { rows: extent(rows)?, columns: extent(columns)? })
}

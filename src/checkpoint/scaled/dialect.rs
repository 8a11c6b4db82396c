//! The table of dialects: the ways in which tools store a weight as elements and scales.
//!
//! Its rows are in `profiles/checkpoints/dialects.toml`. `recognise` reads by them, and `scheme` writes by them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use safetensors::Dtype;
use serde::{Deserialize, Deserializer};

use crate::block::ScaledFormat;
use crate::checkpoint::chunks::Buffer;
use crate::format::Format;
use crate::keyword::keyword_enum;

keyword_enum! {
    /// A tool's way to store scaled weights in a checkpoint.
    pub enum Dialect as "dialect" {
        /// That of vLLM and llm-compressor.
        CompressedTensors = "compressed-tensors",
        /// That of DeepSeek-V3 and V4, which transformers calls fine-grained fp8.
        DeepSeek = "deepseek",
        /// That of the experts of gpt-oss.
        GptOss = "gpt-oss",
        /// ComfyUI's, old and new.
        ComfyUi = "comfyui",
        /// That of NVIDIA's Model Optimizer.
        ModelOpt = "modelopt",
        /// The same, with NVFP4's scales in tiles, as its exporter for diffusion models can write them.
        ModelOptTiled = "modelopt-tiled",
        /// That of AMD's Quark.
        Quark = "quark",
        /// That of transformers' `fbgemm_fp8`.
        Fbgemm = "fbgemm",
        /// That of Mistral's consolidated.safetensors.
        Mistral = "mistral",
        /// That of Apple's MLX.
        Mlx = "mlx",
        /// That of torchao's safetensors.
        Torchao = "torchao",
        /// That of LightX2V, whose scales are in tiles.
        LightX2v = "lightx2v",
    }
}

/// One way to store a weight.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Row {
    /// The dialects that have it. Only the first is ever written so.
    #[serde(deserialize_with = "parsed")]
    pub(super) dialects: Vec<Dialect>,
    /// Whether another row has the same tensors, so that a marker, a config or the user must name the dialect.
    pub(super) needs_naming: bool,
    /// Whether its writer may declare nothing. In a model that declares nothing, such a row casts doubt on any other.
    pub(super) may_go_undeclared: bool,
    pub(super) elements: Name,
    #[serde(default = "Name::of_scales")]
    pub(super) scales: Name,
    /// The tensor scale, of those formats that have one.
    pub(super) tensor_scale: Option<(Name, Direction)>,
    /// Whether that may be absent, and is then 1.
    pub(super) may_lack_tensor_scale: bool,
    /// The integers in which the elements are packed. Without any, elements and scales have float dtypes of their own,
    /// which may differ from those of `formats`.
    pub(super) carrier: Option<Dtype>,
    #[serde(deserialize_with = "parsed")]
    pub(super) formats: Vec<ScaledFormat>,
    /// The word that declares a format, by its name. A format without a word is read but not written.
    pub(super) words: BTreeMap<String, String>,
    pub(super) axes: Axes,
    /// Whether the first of two 4-bit elements is in the high half of their byte.
    pub(super) high_nibble_first: bool,
    /// The shape that one [tile](TILE) of scales adds to their tensor, if they are in tiles.
    pub(super) tile: Option<(usize, usize)>,
    pub(super) byte_scales: ByteScales,
}

/// Which scales of 8 bits may be stored as `U8`, and not in their own dtype.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub(super) enum ByteScales {
    Never,
    #[default]
    PowersOfTwo,
    Any,
}

/// The name of a part within its module. A `*` stands for the weight's own, and without one that must be `weight`.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Name(Cow<'static, str>);

impl Default for Name {
    fn default() -> Self {
        Self::new("*")
    }
}

/// What a stored tensor scale does to the values.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Direction {
    Divides,
    Multiplies,
    /// It is the value that the largest element and the largest scale stand for.
    Amax,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Axes {
    /// The last axis holds a row of blocks.
    #[default]
    Rows,
    /// The blocks run down the columns of each matrix of a stack, and so does the packing.
    Columns,
    /// As `Rows`, but the bytes of a block have an axis of their own.
    Blocks,
    /// As `Blocks`, and the model has each matrix transposed.
    TransposedBlocks,
}

pub(super) static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let file =
        toml::from_str::<BTreeMap<String, Vec<Row>>>(include_str!("../../../profiles/checkpoints/dialects.toml"));
    file.expect("the tests read this file").into_values().flatten().collect()
});

fn parsed<'de, D: Deserializer<'de>, T: std::str::FromStr<Err = crate::error::Error>>(
    list: D,
) -> Result<Vec<T>, D::Error> {
    Vec::<String>::deserialize(list)?.iter().map(|word| word.parse().map_err(serde::de::Error::custom)).collect()
}

/// ComfyUI's old loader applies this to a weight of any dtype.
pub(super) const OLD_COMFY_SCALE: Name = Name::new("scale_weight");

/// The rows and columns of scales that cuBLAS keeps together. Tiles follow each other row by row.
pub(super) const TILE: (usize, usize) = (128, 4);

/// Where the scale of a row and a column of blocks lies within its row of tiles.
pub(super) fn place_in_tiles(row: usize, column: usize) -> usize {
    column / 4 * 512 + row % 32 * 16 + row % 128 / 32 * 4 + column % 4
}

pub(super) fn swap_nibbles<'a>(bytes: &[u8], buffer: &'a mut Buffer) -> &'a [u8] {
    let swapped = buffer.take(bytes.len());
    swapped.iter_mut().zip(bytes).for_each(|(to, from)| *to = from.rotate_left(4));
    swapped
}

/// Whether every value of `format` is a power of two.
pub(super) fn is_power_of_two(format: Format) -> bool {
    format.precision() == 1
}

impl Row {
    /// The names of its scales and of its tensor scale.
    pub(super) fn scale_names(&self) -> impl Iterator<Item = &Name> {
        [&self.scales].into_iter().chain(self.tensor_scale.as_ref().map(|(name, _)| name))
    }

    /// The shape of the scales of one matrix.
    pub(super) fn scale_shape(&self, format: ScaledFormat, rows: usize, columns: usize) -> [usize; 2] {
        let (down, across) = format.scale_shape(rows, columns);
        match self.tile {
            Some((height, width)) => {
                [down.div_ceil(TILE.0).saturating_mul(height), across.div_ceil(TILE.1).saturating_mul(width)]
            }
            None if self.axes == Axes::Columns => [across, down],
            None => [down, across],
        }
    }

    /// Whether it may store scales of `format` as `U8`.
    pub(super) fn takes_bytes(&self, format: Format) -> bool {
        self.byte_scales == ByteScales::Any || self.byte_scales == ByteScales::PowersOfTwo && is_power_of_two(format)
    }
}

impl Name {
    pub(super) const fn new(pattern: &'static str) -> Self {
        Self(Cow::Borrowed(pattern))
    }

    fn of_scales() -> Self {
        Self::new("*_scale")
    }

    /// Whether it repeats the weight's own name.
    pub(super) fn has_star(&self) -> bool {
        self.0.contains('*')
    }

    /// The full name of this part of the weight named `weight`.
    pub(super) fn of(&self, weight: &str) -> Option<String> {
        let (module, last) = weight.split_at(weight.rfind('.').map_or(0, |dot| dot + 1));
        (self.has_star() || last == "weight").then(|| module.to_owned() + &self.0.replace('*', last))
    }

    /// The name of the weight whose part would be named `part`.
    pub(super) fn owner(&self, part: &str) -> Option<String> {
        let (before, after) = self.0.split_once('*').unwrap_or((&self.0, ""));
        let stem = part.strip_suffix(after)?;
        let (module, last) = stem.split_at(stem.rfind('.').map_or(0, |dot| dot + 1));
        let last = last.strip_prefix(before)?;
        if self.has_star() {
            Some(module.to_owned() + last)
        } else {
            last.is_empty().then(|| module.to_owned() + "weight")
        }
    }
}

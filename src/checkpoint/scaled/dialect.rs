//! The table of dialects: the ways in which tools store a weight as elements and scales.
//!
//! `recognise` reads by this table and `scheme` writes by it. The keys that each dialect may declare are in `keys`.

use safetensors::Dtype;

use crate::block::{BlockShape, ScaledFormat};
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
#[derive(Debug)]
pub(super) struct Row {
    /// The dialects that have it. Only the first is ever written so.
    pub(super) dialects: &'static [Dialect],
    /// Whether another row has the same tensors, so that a marker, a config or the user must name the dialect.
    pub(super) needs_naming: bool,
    /// Whether its writer may declare nothing. In a model that declares nothing, such a row casts doubt on any other.
    pub(super) may_go_undeclared: bool,
    pub(super) elements: Name,
    pub(super) scales: Name,
    /// The tensor scale, of those formats that have one.
    pub(super) tensor_scale: Option<(Name, Direction)>,
    /// Whether that may be absent, and is then 1.
    pub(super) may_lack_tensor_scale: bool,
    /// The integers in which the elements are packed. Without any, elements and scales have float dtypes of their own,
    /// which may differ from those of `formats`.
    pub(super) carrier: Option<Dtype>,
    /// What it holds, each with the word that declares it. A format without a word is read but not written.
    pub(super) formats: &'static [(ScaledFormat, &'static str)],
    pub(super) axes: Axes,
    /// Whether the first of two 4-bit elements is in the high half of their byte.
    pub(super) high_nibble_first: bool,
    /// The shape that one [tile](TILE) of scales adds to their tensor, if they are in tiles.
    pub(super) tile: Option<(usize, usize)>,
    pub(super) byte_scales: ByteScales,
}

/// Which scales of 8 bits may be stored as `U8`, and not in their own dtype.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ByteScales {
    Never,
    PowersOfTwo,
    Any,
}

/// The name of a part within its module. A `*` stands for the weight's own, and without one that must be `weight`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Name(pub(super) &'static str);

/// What a stored tensor scale does to the values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Direction {
    Divides,
    Multiplies,
    /// It is the value that the largest element and the largest scale stand for.
    Amax,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Axes {
    /// The last axis holds a row of blocks.
    Rows,
    /// The blocks run down the columns of each matrix of a stack, and so does the packing.
    Columns,
    /// As `Rows`, but the bytes of a block have an axis of their own.
    Blocks,
    /// As `Blocks`, and the model has each matrix transposed.
    TransposedBlocks,
}

const PLAIN: Row = Row {
    dialects: &[],
    needs_naming: false,
    may_go_undeclared: false,
    elements: Name("*"),
    scales: Name("*_scale"),
    tensor_scale: None,
    may_lack_tensor_scale: false,
    carrier: None,
    formats: &[],
    axes: Axes::Rows,
    high_nibble_first: false,
    tile: None,
    byte_scales: ByteScales::PowersOfTwo,
};

pub(super) static ROWS: &[Row] = {
    use Dialect::*;
    use ScaledFormat as F;
    type Formats = &'static [(ScaledFormat, &'static str)];
    const FP8: Formats = &[(F::MXFP8, ""), (F::FP8_BLOCK, ""), (F::FP8_TENSOR, ""), (F::FP8_CHANNEL, "")];
    const CHANNEL: Formats = &[(F::FP8_CHANNEL, "")];
    const MXFP4: Row = Row { carrier: Some(Dtype::U8), formats: &[(F::MXFP4, "")], ..PLAIN };
    const NVFP4: Row =
        Row { formats: &[(F::NVFP4, "")], tensor_scale: Some((Name("*_scale_2"), Direction::Multiplies)), ..MXFP4 };
    const COMFY: Row = Row { dialects: &[ComfyUi], needs_naming: true, ..PLAIN };
    const TILED: Row = Row { needs_naming: true, may_go_undeclared: true, tile: Some(TILE), ..NVFP4 };
    const LIGHTX2V: Row = Row {
        dialects: &[LightX2v],
        tensor_scale: Some((Name("*_global_scale"), Direction::Divides)),
        byte_scales: ByteScales::Never,
        ..TILED
    };
    const MODELOPT: &[Dialect] = &[ModelOpt, ModelOptTiled];
    const STACK: Row = Row {
        dialects: MODELOPT,
        scales: Name("*_weight_scale"),
        tensor_scale: Some((Name("*_weight_scale_2"), Direction::Multiplies)),
        formats: &[(F::NVFP4, ""), (F::MXFP4, "")],
        ..MXFP4
    };
    const TORCHAO: Row = Row {
        dialects: &[Torchao],
        elements: Name("_*_qdata"),
        scales: Name("_*_scale"),
        tensor_scale: Some((Name("_*_per_tensor_scale"), Direction::Multiplies)),
        may_lack_tensor_scale: true,
        ..STACK
    };
    &[
        Row {
            dialects: &[CompressedTensors, ModelOpt, ModelOptTiled, Quark],
            formats: &[
                (F::MXFP8, "mxfp8-quantized"),
                (F::FP8_BLOCK, "float-quantized"),
                (F::FP8_TENSOR, "float-quantized"),
                (F::FP8_CHANNEL, "float-quantized"),
            ],
            ..PLAIN
        },
        Row {
            dialects: &[CompressedTensors],
            elements: Name("*_packed"),
            tensor_scale: Some((Name("*_global_scale"), Direction::Divides)),
            formats: &[
                (F::MXFP4, "mxfp4-pack-quantized"),
                (F::MXFP6_E2M3, "mxfp6-pack-quantized"),
                (F::NVFP4, "nvfp4-pack-quantized"),
            ],
            ..MXFP4
        },
        // DeepSeek-V3, and V4 as transformers saves it
        Row {
            dialects: &[DeepSeek],
            scales: Name("*_scale_inv"),
            formats: &[(F::MXFP8, ""), (F::FP8_BLOCK, "fp8"), (F::FP8_TENSOR, "")],
            ..PLAIN
        },
        Row { dialects: &[DeepSeek], scales: Name("*_scale_inv"), carrier: Some(Dtype::I8), ..MXFP4 },
        // DeepSeek-V4
        Row { dialects: &[DeepSeek], scales: Name("scale"), formats: &[(F::MXFP8, ""), (F::FP8_BLOCK, "")], ..PLAIN },
        Row { dialects: &[DeepSeek], scales: Name("scale"), carrier: Some(Dtype::I8), ..MXFP4 },
        // gpt-oss, in transformers' files and in OpenAI's own
        Row {
            dialects: &[GptOss],
            elements: Name("*_blocks"),
            scales: Name("*_scales"),
            formats: &[(F::MXFP4, "mxfp4")],
            axes: Axes::TransposedBlocks,
            ..MXFP4
        },
        Row { dialects: &[GptOss], elements: Name("*.blocks"), scales: Name("*.scales"), axes: Axes::Blocks, ..MXFP4 },
        Row { formats: &[(F::FP8_TENSOR, "float8_e4m3fn"), (F::FP8_CHANNEL, "")], ..COMFY },
        Row { formats: &[(F::MXFP8, "mxfp8")], tile: Some(TILE), ..COMFY },
        Row {
            dialects: &[ComfyUi],
            needs_naming: true,
            formats: &[(F::NVFP4, "nvfp4")],
            high_nibble_first: true,
            tile: Some(TILE),
            byte_scales: ByteScales::Any,
            ..NVFP4
        },
        Row { dialects: &[ComfyUi], scales: OLD_COMFY_SCALE, formats: &[(F::FP8_TENSOR, "")], ..PLAIN },
        Row { dialects: &[ModelOpt, Quark], ..NVFP4 },
        Row { dialects: &[ModelOptTiled], ..TILED },
        Row { needs_naming: false, ..LIGHTX2V },
        Row { formats: MXFP4.formats, ..LIGHTX2V },
        Row { carrier: None, formats: &[(F::MXFP8, "")], ..LIGHTX2V },
        Row { dialects: &[Quark, ModelOpt, ModelOptTiled], ..MXFP4 },
        // ModelOpt's stacks of experts
        Row { carrier: None, formats: FP8, ..STACK },
        Row { carrier: None, formats: CHANNEL, axes: Axes::Columns, ..STACK },
        STACK,
        Row { formats: NVFP4.formats, axes: Axes::Columns, ..STACK },
        Row { dialects: &[Fbgemm], needs_naming: true, scales: Name("weight_scale"), formats: FP8, ..PLAIN },
        Row { dialects: &[Fbgemm], needs_naming: true, formats: CHANNEL, axes: Axes::Columns, ..PLAIN },
        Row { dialects: &[Mistral], scales: Name("qscale_weight"), formats: FP8, ..PLAIN },
        Row {
            dialects: &[Mlx],
            scales: Name("scales"),
            tensor_scale: Some((Name("global_scale"), Direction::Amax)),
            may_lack_tensor_scale: true,
            carrier: Some(Dtype::U32),
            formats: &[(F::MXFP4, ""), (F::MXFP8, ""), (F::NVFP4, "")],
            byte_scales: ByteScales::Any,
            ..PLAIN
        },
        Row { carrier: None, formats: FP8, ..TORCHAO },
        Row { carrier: None, formats: &[(F::MXFP8, "")], tile: Some((32, 16)), ..TORCHAO },
        TORCHAO,
        Row { tile: Some((32, 16)), ..TORCHAO },
    ]
};

/// ComfyUI's old loader applies this to a weight of any dtype.
pub(super) const OLD_COMFY_SCALE: Name = Name("scale_weight");

/// The rows and columns of scales that cuBLAS keeps together. Tiles follow each other row by row.
pub(super) const TILE: (usize, usize) = (128, 4);

/// Where the scale of a row and a column of blocks lies within its row of tiles.
pub(super) fn place_in_tiles(row: usize, column: usize) -> usize {
    column / 4 * 512 + row % 32 * 16 + row % 128 / 32 * 4 + column % 4
}

pub(super) fn swap_nibbles(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = byte.rotate_left(4));
}

/// Whether every value of `format` is a power of two.
pub(super) fn is_power_of_two(format: Format) -> bool {
    format.precision() == 1
}

impl Row {
    /// The names of its scales and of its tensor scale.
    pub(super) fn scale_names(&self) -> impl Iterator<Item = Name> {
        [self.scales].into_iter().chain(self.tensor_scale.map(|(name, _)| name))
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

    /// Whether one of its scales may cover a whole tensor.
    pub(super) fn has_whole_blocks(&self) -> bool {
        self.formats.iter().any(|(format, _)| format.block() == BlockShape::Tensor)
    }
}

impl Name {
    /// The full name of this part of the weight named `weight`.
    pub(super) fn of(self, weight: &str) -> Option<String> {
        let (module, last) = weight.split_at(weight.rfind('.').map_or(0, |dot| dot + 1));
        (self.0.contains('*') || last == "weight").then(|| module.to_owned() + &self.0.replace('*', last))
    }

    /// The name of the weight whose part would be named `part`.
    pub(super) fn owner(self, part: &str) -> Option<String> {
        let (before, after) = self.0.split_once('*').unwrap_or((self.0, ""));
        let stem = part.strip_suffix(after)?;
        let (module, last) = stem.split_at(stem.rfind('.').map_or(0, |dot| dot + 1));
        let last = last.strip_prefix(before)?;
        if self.0.contains('*') {
            Some(module.to_owned() + last)
        } else {
            last.is_empty().then(|| module.to_owned() + "weight")
        }
    }
}

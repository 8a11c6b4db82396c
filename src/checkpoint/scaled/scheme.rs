//! What `quantize` is to write: a format, the row of the table that stores it, and the habits of its dialect.

use super::dialect::{Axes, Dialect, Name, ROWS, Row, is_power_of_two};
use super::weight::{Scaling, Weight, block_bytes, group_size, is_convolution};
use crate::block::{BlockShape, ScaleRule, ScaledFormat};
use crate::checkpoint::failure::{FileError, Result};
use crate::checkpoint::safetensors::{Dtype, Tensor, dtype_of};
use crate::error::ErrorKind;
use crate::format::Format;
use crate::keyword::keyword_enum;
use crate::message::{Mention, Message};

keyword_enum! {
    /// What a config declares of the values that a quantized module is given.
    pub enum Activations as "kind of activations" {
        /// Nothing, unless the dialect always does: only weights are quantized.
        None = "none",
        /// The server quantizes them as it runs, to the format of the weights' elements.
        Dynamic = "dynamic",
    }
}

/// What a dialect that can be written does beyond its rows.
pub(super) struct Writer {
    pub(super) dialect: Dialect,
    pub(super) declaration: Declaration,
    pub(super) takes: Takes,
    /// Whether its servers join projections into one matrix, so that those must share a tensor scale.
    pub(super) fuses: bool,
    /// The shape of a scale that is one number.
    scalar: &'static [usize],
}

/// How a dialect says what is quantized.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Declaration {
    /// The config has a group of modules for each format.
    Groups,
    /// The config gives a block size, and lists the modules that are left out.
    BlockSize,
    /// The config only lists the modules that are left out.
    Exceptions,
    /// Each module has a marker tensor.
    Markers,
}

/// The weights that a dialect's loaders take quantized.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    /// Matrices, and so the experts of a stack once that is split.
    Modules,
    Matrices,
    Stacks,
}

const WRITERS: &[Writer] = {
    const FIRST: Writer = Writer {
        dialect: Dialect::CompressedTensors,
        declaration: Declaration::Groups,
        takes: Takes::Modules,
        fuses: true,
        scalar: &[1],
    };
    &[
        FIRST,
        Writer { dialect: Dialect::DeepSeek, declaration: Declaration::BlockSize, ..FIRST },
        Writer { dialect: Dialect::GptOss, declaration: Declaration::Exceptions, takes: Takes::Stacks, ..FIRST },
        Writer {
            dialect: Dialect::ComfyUi,
            declaration: Declaration::Markers,
            takes: Takes::Matrices,
            fuses: false,
            scalar: &[],
        },
    ]
};

impl Writer {
    /// Each format that it writes, with its row and the word that declares it.
    fn formats(&self) -> impl Iterator<Item = (ScaledFormat, &'static Row, &'static str)> {
        let rows = ROWS.iter().filter(|row| row.dialects[0] == self.dialect);
        let all = rows.flat_map(|row| row.formats.iter().map(move |&format| (format, row)));
        all.filter_map(|(format, row)| Some((format, row, row.words.get(&format.to_string())?.as_str())))
    }

    /// The format and the word that declare `weight`, if it is stored as this dialect would write it.
    pub(super) fn declares(&self, weight: &Weight) -> Option<(ScaledFormat, &'static str)> {
        let is_usual = |it: &&Scaling| {
            let Tensor { name, dtype, .. } = &it.scales.tensor;
            it.row.scales.of(weight.name()).as_ref() == Some(name)
                && dtype.bitsize() == it.format.scale().bits() as usize
        };
        let scaling = weight.scaling.as_deref().filter(is_usual)?;
        let is_alike = |format: ScaledFormat| {
            (format.element(), format.block()) == (scaling.format.element(), scaling.format.block())
        };
        let found = self.formats().find(|&(format, row, _)| std::ptr::eq(row, scaling.row) && is_alike(format));
        found.map(|(format, _, word)| (format, word))
    }
}

#[derive(Clone, Copy)]
pub(in crate::checkpoint) struct Scheme {
    /// The format as files hold it.
    pub(super) stored: ScaledFormat,
    /// The same with its rule. Where that makes powers of two of `f32` scales, they are exponents until they are written.
    pub(super) format: ScaledFormat,
    pub(super) row: &'static Row,
    pub(super) word: &'static str,
    pub(super) writer: &'static Writer,
    pub(super) activations: Activations,
}

impl Scheme {
    pub(super) fn new(
        stored: ScaledFormat,
        rule: Option<ScaleRule>,
        dialect: Dialect,
        activations: Activations,
    ) -> Result<Self> {
        let refuse = |message: Message| Err(FileError::new(ErrorKind::Unsupported, message));
        let list = |names: &mut dyn Iterator<Item = String>| Vec::from_iter(names).join(", ");
        let Some(writer) = WRITERS.iter().find(|writer| writer.dialect == dialect) else {
            let names = list(&mut WRITERS.iter().map(|writer| writer.dialect.to_string()));
            return refuse(format!("the dialect {dialect} is read but not written; choose one of {names}").into());
        };
        let is_stored = |preset: ScaledFormat| preset.with_rule(stored.rule()).ok() == Some(stored);
        let Some((_, row, word)) = writer.formats().find(|&(preset, ..)| is_stored(preset)) else {
            let names = list(&mut writer.formats().map(|(preset, ..)| preset.to_string()));
            let is_written = WRITERS.iter().flat_map(Writer::formats).any(|(preset, ..)| is_stored(preset));
            let why = if is_written {
                format!("the dialect {dialect} has no {stored}")
            } else {
                format!("a checkpoint cannot declare {stored}, so loaders would misread it; it is for the library only")
            };
            return refuse(format!("{why}. Choose one of {names}").into());
        };
        if activations == Activations::Dynamic {
            let option = Mention::Value("activations", activations.to_string());
            if !matches!(writer.declaration, Declaration::Groups | Declaration::BlockSize) {
                return refuse(option + format!(" cannot be declared in the dialect {dialect}; leave it out"));
            } else if stored.has_tensor_scale() {
                return refuse(option + format!(" does not suit {stored}, whose activations need a calibrated scale"));
            }
        }
        let rule = rule.unwrap_or(stored.rule());
        let format = stored.with_rule(rule).or_else(|error| {
            let exponents = ScaledFormat::new(stored.element(), ScaledFormat::MXFP8.scale(), stored.block(), rule);
            exponents.ok().filter(|_| stored.scale() == Format::F32 && rule != ScaleRule::Search).ok_or(error)
        })?;
        Ok(Self { stored, format, row, word, writer, activations })
    }

    /// The `quant_method` of its config.
    pub(super) fn method(self) -> &'static str {
        if self.writer.declaration == Declaration::Groups { self.writer.dialect.name() } else { self.word }
    }

    /// Whether a loader takes a matrix of this size, with a row for each output.
    pub(super) fn divides(self, rows: usize, columns: usize) -> bool {
        // Beside tiles, a loader expects rows of padding, after which the file would not say how many there were.
        let block = group_size(self.format);
        columns.is_multiple_of(block) && (self.row.tile.is_none() || rows.is_multiple_of(block))
    }

    /// Whether each matrix of a stack is transposed before it is quantized.
    pub(super) fn transposes(self) -> bool {
        self.row.axes == Axes::TransposedBlocks
    }

    /// The tensors that store a matrix or a stack: its elements, its scales, and perhaps a tensor scale.
    pub fn parts(self, weight: &Weight) -> Vec<(String, Dtype, Vec<usize>)> {
        let Self { stored: format, row, .. } = self;
        let (stack, &[rows, columns]) = weight.shape().split_last_chunk().expect("a matrix has two axes");
        let (rows, columns) = if self.transposes() { (columns, rows) } else { (rows, columns) };
        let dtype = |format| dtype_of(format).filter(|_| !is_power_of_two(format)).unwrap_or(Dtype::U8);
        let elements = match row.axes {
            Axes::Rows | Axes::Columns => vec![rows, columns * format.element().bits() as usize / 8],
            Axes::Blocks | Axes::TransposedBlocks => vec![rows, columns / group_size(format), block_bytes(format)],
        };
        let scalars = || if stack.is_empty() || is_convolution(weight) { self.writer.scalar } else { stack }.to_vec();
        let scales = match format.block() {
            BlockShape::Tensor => scalars(),
            _ if is_convolution(weight) => [&stack[..1], &vec![1; stack.len() + 1]].concat(),
            _ => [stack, &row.scale_shape(format, rows, columns)].concat(),
        };
        let whole = row
            .tensor_scale
            .as_ref()
            .filter(|_| format.has_tensor_scale())
            .map(|(name, _)| (name, Dtype::F32, scalars()));
        let parts = [
            (&row.elements, row.carrier.unwrap_or(dtype(format.element())), [stack, &elements].concat()),
            (&row.scales, dtype(format.scale()), scales),
        ];
        let named =
            |(name, dtype, shape)| (Name::of(name, weight.name()).expect("written parts have a `*`"), dtype, shape);
        parts.into_iter().chain(whole).map(named).collect()
    }
}

//! Recognising scaled tensors by the names, dtypes and shapes of their parts.
//!
//! The tensors decide, and a declaration only narrows the choice. Whatever is not recognised here is left to `account`,
//! which refuses it unless it is plain.

use std::collections::HashMap;
use std::fmt::Display;

use safetensors::Dtype;

use super::declaration::Declared;
use super::dialect::{Axes, Name, ROWS, Row, TILE, is_power_of_two};
use super::modules::is_joined;
use super::weight::{
    Part, Scaling, Weight, block_bytes, group_size, is_convolution, is_narrow_float, module, product, split,
};
use crate::block::{BlockShape, ScaleRule, ScaledFormat};
use crate::checkpoint::failure::{FileError, Result};
use crate::checkpoint::safetensors::{Shard, Tensor};
use crate::message::{Mention, Message};

pub(super) const ELSEWHERE: &str = "if this is one shard of several, name their folder";

/// The tensors of the shards in one folder.
pub(super) struct Folder<'a> {
    pub(super) shards: &'a [Shard],
    pub(super) declared: &'a Declared,
    by_name: HashMap<&'a str, Vec<(usize, &'a Tensor)>>,
}

impl<'a> Folder<'a> {
    pub(super) fn new(shards: &'a [Shard], members: &[usize], declared: &'a Declared) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for &number in members {
            for tensor in shards[number].tensors() {
                by_name.entry(tensor.name.as_str()).or_default().push((number, tensor));
            }
        }
        Self { shards, declared, by_name }
    }

    /// The weight whose values or elements `data` holds.
    pub(super) fn recognise(&self, data: Part) -> Result<Weight> {
        let (mut found, mut elsewhere, mut fault) = (Vec::new(), Vec::new(), None);
        let may_be_elements = data.tensor.format().is_none() || is_narrow_float(&data.tensor);
        for row in ROWS.iter().filter(|_| may_be_elements) {
            let Some(name) = row.elements.owner(&data.tensor.name) else { continue };
            match (Reading { folder: self, row, name: &name, data: &data }.weight(), self.declared.admits(row)) {
                (Ok(Some(weight)), true) => found.push((row, weight)),
                (Ok(Some(_)), false) => elsewhere.push(row),
                (Err(error), true) => _ = fault.get_or_insert(error),
                _ => {}
            }
        }
        let layout = |row: &Row| (row.axes, row.high_nibble_first, row.tile);
        let is_undeclared = !self.declared.has_config() && !self.declared.names_dialect() && !found.is_empty();
        let doubted = elsewhere.iter().copied().filter(|row: &&Row| row.may_go_undeclared && is_undeclared);
        let possible = Vec::from_iter(found.iter().map(|&(row, _)| row).chain(doubted));
        if possible.windows(2).any(|pair| layout(pair[0]) != layout(pair[1])) {
            return Err(self.ask(&data, "can be read in more than one way, and the file does not say which", possible));
        }
        match (found.into_iter().next(), fault) {
            (Some((_, weight)), _) => Ok(weight),
            (_, Some(error)) if self.declared.names_dialect() => Err(error),
            _ if !elsewhere.is_empty() => Err(self.ask(&data, "fits only a dialect that is not declared", elsewhere)),
            (_, Some(error)) => Err(error),
            _ => Ok(Weight::plain(data)),
        }
    }

    /// An error that asks the user to choose among the dialects of `rows`.
    fn ask(&self, data: &Part, why: &str, rows: impl IntoIterator<Item = &'static Row>) -> FileError {
        let mut names: Vec<_> = rows.into_iter().map(|row| row.dialects[0].name()).collect();
        names.dedup();
        let message = Message::from(format!("tensor {} {why}; if you know its writer, run ", data.tensor))
            + Mention::Command("dequantize")
            + " with "
            + Mention::Option("dialect")
            + format!(" set to {}", names.join(" or "));
        FileError::invalid(self.shards[data.shard].path(), message)
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// An error whose message follows the name, dtype and shape of `part`.
    pub(super) fn error(&self, part: &Part, message: impl Display) -> FileError {
        FileError::invalid(self.shards[part.shard].path(), format!("tensor {} {message}", part.tensor))
    }

    pub(super) fn missing(&self, elements: &Part, scale: impl Display) -> FileError {
        self.error(elements, format!("is missing its scale '{scale}'; {ELSEWHERE}"))
    }

    pub(super) fn unknown(&self, elements: &Part, other: &Part) -> FileError {
        let known = "the known ones are the float formats of compressed-tensors, DeepSeek, gpt-oss, ComfyUI, ModelOpt, \
                     Quark, fbgemm, Mistral, MLX, torchao and LightX2V";
        self.error(elements, format!("is quantized in an unknown dialect, with {}; {known}", other.tensor))
    }
}

fn is_tall(block: &BlockShape) -> bool {
    matches!(block, BlockShape::Tile { rows: 2.., .. })
}

/// An attempt to read `data` as the elements of the weight `name`, by one row of the table.
struct Reading<'a> {
    folder: &'a Folder<'a>,
    row: &'static Row,
    name: &'a str,
    data: &'a Part,
}

impl Reading<'_> {
    /// Nothing if the names and dtypes are not the row's, and an error if they are but something else is amiss.
    fn weight(&self) -> Result<Option<Weight>> {
        let (row, tensor) = (self.row, &self.data.tensor);
        let has_dtype = row.carrier.map_or(is_narrow_float(tensor), |carrier| carrier == tensor.dtype);
        let Some(scales) = self.find(&row.scales)? else {
            let is_unmistakable = match row.axes {
                Axes::Blocks | Axes::TransposedBlocks => has_dtype && tensor.shape.len() == 4,
                _ => {
                    self.name != tensor.name && module(self.name).is_some() && (has_dtype || tensor.format().is_none())
                }
            };
            return if is_unmistakable { Err(self.missing(&row.scales)) } else { Ok(None) };
        };
        // A cast leaves an ordinary parameter named `scale` in the dtype of its neighbour.
        let was_cast = scales.tensor.dtype == tensor.dtype && !row.scales.has_star();
        if !has_dtype || was_cast || row.axes == Axes::Columns && tensor.shape.len() != 3 {
            return Ok(None);
        }
        let formats = if row.carrier.is_some() { self.packed_formats(&scales) } else { self.own_formats(&scales) };
        let is_known = formats.iter().any(|&it| row.carrier.is_none() || self.has_scales(it, &scales));
        let mut wanted = Vec::new();
        for format in formats {
            let Some(shape) = self.shape(format) else { continue };
            match self.fit(format, &shape, &scales) {
                Ok(matrix) => return self.finish(format, shape, matrix, scales).map(Some),
                Err(shape) => wanted.push(format!("{shape:?}")),
            }
        }
        if let Some((format, matrix)) = self.grid(&scales)? {
            return self.finish(format, tensor.shape.clone(), matrix, scales).map(Some);
        } else if !is_known {
            return Ok(None);
        }
        wanted.dedup();
        if wanted.is_empty() {
            return Err(self.folder.unknown(self.data, &scales));
        }
        Err(self.misshapen(&scales, format!("the shape {}", wanted.join(" or "))))
    }

    fn has_scales(&self, format: ScaledFormat, scales: &Part) -> bool {
        scales.tensor.format() == Some(format.scale())
            || scales.tensor.dtype == Dtype::U8 && self.row.takes_bytes(format.scale())
    }

    /// The row's formats that may have these scales, less the widths that a config rules out.
    fn packed_formats(&self, scales: &Part) -> Vec<ScaledFormat> {
        let all = self.row.formats.iter().copied().filter(|&it| self.has_scales(it, scales) || self.are_wide(scales));
        let is_declared = |format: &ScaledFormat| self.folder.declared.allows_width(format.element().bits());
        let any_is_declared = all.clone().any(|format| is_declared(&format));
        all.filter(|format| is_declared(format) || !any_is_declared).collect()
    }

    /// Whether they are wide floats in a plain layout. Those may hold any scale, and the reader checks that they do so exactly.
    fn are_wide(&self, scales: &Part) -> bool {
        let is_plain = self.row.tile.is_none() && self.row.axes == Axes::Rows;
        is_plain && scales.tensor.dtype != Dtype::C64 && scales.tensor.format().is_some_and(|it| it.bits() > 8)
    }

    /// The format that has these blocks, and the dtypes that the tensors have.
    fn own_format(&self, scales: &Part, block: BlockShape) -> Option<ScaledFormat> {
        let (exponents, singles) = (ScaledFormat::MXFP8.scale(), ScaledFormat::FP8_TENSOR.scale());
        let scale = match scales.tensor.dtype {
            Dtype::U8 if self.row.takes_bytes(exponents) => exponents,
            Dtype::F64 if self.are_wide(scales) => singles,
            _ => scales.tensor.format()?,
        };
        let rule = if is_power_of_two(scale) { ScaleRule::Floor } else { ScaleRule::Nearest };
        ScaledFormat::new(self.data.tensor.format()?, scale, block, rule).ok()
    }

    /// The row's usual blocks. A block of several rows gives way to those declared.
    fn own_formats(&self, scales: &Part) -> Vec<ScaledFormat> {
        let scale = self.own_format(scales, BlockShape::Row).map(ScaledFormat::scale);
        let usual = self.row.formats.iter().filter(|&&it| group_size(it) == 1 || Some(it.scale()) == scale);
        let mut blocks: Vec<_> = usual.map(|format| format.block()).collect();
        if blocks.iter().any(is_tall) {
            let declared = self.folder.declared.blocks(self.name, &self.data.tensor.shape);
            // A list of scales is a column of blocks only if the config says so.
            let is_list = scales.tensor.shape.len() == 1 && self.data.tensor.shape.len() == 2;
            blocks.retain(|block| !is_tall(block) || !is_list && !declared.iter().any(is_tall));
            blocks.splice(..0, declared);
        }
        // A small matrix has one scale in every format, and is best called `fp8-tensor`.
        blocks.sort_by_key(|&block| block != BlockShape::Tensor || scales.tensor.shape.len() > 1);
        blocks.into_iter().filter_map(|block| self.own_format(scales, block)).collect()
    }

    /// The blocks that the shapes alone give, where `scales` cuts each matrix into equal parts and no others are declared.
    fn grid(&self, scales: &Part) -> Result<Option<(ScaledFormat, [usize; 2])>> {
        let (row, declared, shape) = (self.row, self.folder.declared, &self.data.tensor.shape);
        let Some((stack, &[rows, columns])) = shape.split_last_chunk() else { return Ok(None) };
        let (down, across) = match scales.tensor.shape.strip_prefix(stack) {
            _ if row.carrier.is_some() || row.tile.is_some() || row.axes != Axes::Rows => return Ok(None),
            Some(&[down]) => (down, 1),
            Some(&[down, across] | &[down, across, 1] | &[down, 1, across] | &[down, 1, across, 1]) => (down, across),
            _ => return Ok(None),
        };
        let part =
            |extent: usize, count| u32::try_from(extent.checked_div(count).filter(|it| it * count == extent)?).ok();
        let Some((height, width)) = part(rows, down).zip(part(columns, across)) else { return Ok(None) };
        let tile = BlockShape::Tile { rows: height, columns: width };
        let block = if (height, across) == (1, 1) { BlockShape::Row } else { tile };
        // Short scales along a row could be in tiles, and those along the columns of a stack have a row of their own.
        let is_other_layout = height == 1 && !self.are_wide(scales) || down == 1 && !stack.is_empty();
        let overrules = |other: &BlockShape| block == tile && *other != tile && is_tall(other) == is_tall(&tile);
        if is_other_layout || declared.blocks(self.name, shape).iter().any(overrules) {
            return Ok(None);
        }
        let (usual, is_list) =
            (ScaledFormat::FP8_BLOCK.scale_shape(rows, columns), scales.tensor.shape.len() < shape.len());
        let are_parts = across == 1 && height > 1 && (usual, height) != ((down, 1), 128);
        let is_attention = down == 3 && module(self.name).is_some_and(is_joined);
        let are_unequal =
            is_list && down > 3 || is_attention && declared.has_grouped_queries.unwrap_or(rows != 3 * columns);
        let doubt = if down != across
            && (usual == (across, down) && down.min(across) > 1 || (down, across) == (1, rows) && rows != columns)
        {
            "it may be transposed"
        } else if are_parts && usual == (down, 1) && !declared.has_config() {
            "it may be for equal parts or for blocks of 128 rows"
        } else if are_parts && are_unequal {
            "the parts of a fused matrix may differ in size"
        } else {
            return Ok(self.own_format(scales, block).map(|format| (format, [rows, columns])));
        };
        let message = format!("has the scale {}, whose blocks are unclear: {doubt}, and no config says", scales.tensor);
        Err(self.folder.error(self.data, message))
    }

    /// The extents of the elements in `format`, with blocks along the last, if the stored tensor can be such.
    fn shape(&self, format: ScaledFormat) -> Option<Vec<usize>> {
        let (tensor, bits) = (&self.data.tensor, format.element().bits() as usize);
        let unpacked = |extent: usize| extent.saturating_mul(tensor.dtype.bitsize()) / bits;
        let shape = match (self.row.axes, tensor.shape.as_slice()) {
            (Axes::Rows, []) if self.row.carrier.is_none() => Vec::new(),
            (Axes::Rows, [rest @ .., last]) => [rest, &[unpacked(*last)]].concat(),
            (Axes::Columns, &[count, down, across]) => vec![count, across, unpacked(down)],
            (Axes::Blocks | Axes::TransposedBlocks, [rest @ .., rows, blocks, bytes])
                if *bytes == block_bytes(format) =>
            {
                [rest, &[*rows, blocks.saturating_mul(group_size(format))]].concat()
            }
            _ => return None,
        };
        let columns = shape.last().copied().unwrap_or(1);
        // In wider integers, only whole blocks tell one format from another.
        let may_be_partial = self.row.axes == Axes::Rows && self.row.carrier.is_none_or(|it| it == Dtype::U8);
        let is_whole = columns.saturating_mul(bits) % 8 == 0 && (may_be_partial || columns % group_size(format) == 0);
        (is_whole && product(&shape).checked_mul(bits as u64) == Some(tensor.byte_len * 8)).then_some(shape)
    }

    /// The rows and columns of each matrix that has scales of its own, or else the shape that `scales` should have.
    fn fit(
        &self,
        format: ScaledFormat,
        shape: &[usize],
        scales: &Part,
    ) -> core::result::Result<[usize; 2], Vec<usize>> {
        let (stack, rows, columns) = match shape {
            [stack @ .., rows, columns] => (stack, *rows, *columns),
            row => (&[][..], 1, row.iter().product()),
        };
        if format.block() == BlockShape::Tensor && scales.tensor.elements == 1 {
            return Ok([stack.iter().fold(rows, |all, &extent| all.saturating_mul(extent)), columns]);
        }
        let [down, across] = self.row.scale_shape(format, rows, columns);
        let (wanted, stored) = ([stack, &[down, across]].concat(), scales.tensor.shape.as_slice());
        // Writers differ on the axes of length 1 that a float scale has.
        let trimmed = |shape: &[usize]| shape[..shape.iter().rposition(|&n| n != 1).map_or(0, |at| at + 1)].to_vec();
        // The weight of a convolution is a matrix with a row for each output channel.
        if is_convolution(&Weight::plain(self.data.clone()))
            && self.row.carrier.is_none()
            && trimmed(stored) == shape[..1]
        {
            let is_by_row = format.block() == BlockShape::Row && self.row.axes == Axes::Rows;
            return if is_by_row { Ok([shape[0], product(&shape[1..]) as usize]) } else { Err(wanted) };
        }
        let is_like = |last: &[usize]| trimmed(&[stack, last].concat()) == trimmed(stored);
        let fits = match self.row.axes {
            // A stack is tiled as one tall matrix.
            _ if self.row.tile.is_some() => wanted == stored && (product(stack) == 1 || rows % TILE.0 == 0),
            Axes::Columns if format.block() == BlockShape::Row => is_like(&[1, rows]) || is_like(&[rows]),
            _ if self.row.formats.contains(&ScaledFormat::FP8_TENSOR) => {
                is_like(&[down, across]) || is_like(&[down, 1, across])
            }
            _ => stored.len() >= shape.len().min(2) && is_like(&[down, across]),
        };
        if fits { Ok([rows, columns]) } else { Err(wanted) }
    }

    fn finish(&self, format: ScaledFormat, mut shape: Vec<usize>, matrix: [usize; 2], scales: Part) -> Result<Weight> {
        let (row, [rows, columns], mut tensor_scale) = (self.row, matrix, None);
        if let Some((name, _)) = row.tensor_scale.as_ref().filter(|_| format.has_tensor_scale()) {
            tensor_scale = self.find(name)?;
            let counts = [1, product(&shape[..shape.len().saturating_sub(2)])];
            match &tensor_scale {
                None if !row.may_lack_tensor_scale => return Err(self.missing(name)),
                Some(it) if it.tensor.dtype != Dtype::F32 || !counts.contains(&it.tensor.elements) => {
                    return Err(self.misshapen(it, "one F32, or one for each matrix"));
                }
                _ => {}
            }
        }
        let scaling = Scaling { row, format, scales, tensor_scale, rows, columns, axes: row.axes };
        if let (true, [.., rows, columns]) = (scaling.is_transposed(), shape.as_mut_slice()) {
            std::mem::swap(rows, columns);
        }
        let weight = Weight {
            name: self.name.into(),
            shape,
            scaling: Some(Box::new(scaling)),
            ..Weight::plain(self.data.clone())
        };
        // Writers of tiles pad a matrix to whole blocks both ways, and only a marker or a bias tells how many rows it had.
        let is_padded = row.tile.is_some() && weight.shape.len() == 2;
        let bias = if is_padded { self.find(&Name::new("bias"))?.map(|it| it.tensor.shape) } else { None };
        Ok(match self.folder.declared.original_shape(self.name).filter(|_| is_padded).or(bias).as_deref() {
            Some(&[len, ..]) if len < rows && len.next_multiple_of(group_size(format)) == rows => {
                weight.first_rows(len)
            }
            _ => weight,
        })
    }

    /// The weight's part `name`: the one in this shard, or else the only one in the folder. The pieces of a table, such as
    /// `table.shard_0.weight`, may share one number that stands above them.
    fn find(&self, part: &Name) -> Result<Option<Part>> {
        let look_up = |weight: &str| self.folder.by_name.get_key_value(part.of(weight)?.as_str());
        let shared = || {
            let (table, _) = module(self.name).map(split).filter(|(_, piece)| piece.starts_with("shard_"))?;
            look_up(&format!("{table}.weight")).filter(|(_, copies)| copies[0].1.elements == 1)
        };
        let Some((name, copies)) = look_up(self.name).or_else(shared) else { return Ok(None) };
        match (copies.iter().find(|(shard, _)| *shard == self.data.shard), copies.as_slice()) {
            (Some(&(shard, tensor)), _) | (None, &[(shard, tensor)]) => {
                Ok(Some(Part { shard, tensor: tensor.clone() }))
            }
            _ => {
                let message = format!("needs '{name}', which is in several other files; keep only one");
                Err(self.folder.error(self.data, message))
            }
        }
    }

    fn missing(&self, part: &Name) -> FileError {
        self.folder.missing(self.data, part.of(self.name).unwrap_or_default())
    }

    fn misshapen(&self, scales: &Part, wanted: impl Display) -> FileError {
        let Tensor { name, dtype, shape, .. } = &scales.tensor;
        let message = format!("has a misshapen scale: '{name}' is {dtype} {shape:?}, but should have {wanted}");
        self.folder.error(self.data, message)
    }
}

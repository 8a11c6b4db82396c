//! Reading any tensor's values as doubles, and finding what its format can hold.

use super::difference::{Range, Values};
use crate::checkpoint::chunks::Buffer;
use crate::checkpoint::failure::{FileError, Result};
use crate::checkpoint::safetensors::Dtype;
use crate::checkpoint::scaled::{ReadBuffers, Weight, WeightReader, Weights};
use crate::format::Format;

/// How one of the two checkpoints stores a tensor.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Storage {
    /// The name of its scaled format, its format or its integer type.
    pub format: String,
    /// Its extents. A complex element is one.
    pub shape: Vec<usize>,
    /// What it takes, with its scales.
    pub bytes: u64,
    /// Whether it holds integers or truth values.
    pub is_integer: bool,
}

/// One thread's buffers for a [`DoubleReader`].
#[derive(Default)]
pub(in crate::checkpoint) struct Scratch {
    singles: Vec<f32>,
    bytes: Buffer,
    reader: ReadBuffers,
}

/// An open tensor of any dtype, whose values are read as doubles.
pub(in crate::checkpoint) struct DoubleReader<'a> {
    weight: &'a Weight,
    reader: WeightReader<'a>,
}

impl<'a> DoubleReader<'a> {
    pub fn open(model: &Weights, weight: &'a Weight) -> Result<Self> {
        Ok(Self { weight, reader: model.open(weight)? })
    }

    pub fn read(&self, start: u64, count: usize, values: &mut Values, scratch: &mut Scratch) -> Result<()> {
        let Values { nearest, rest } = values;
        nearest.resize(count, 0.0);
        rest.clear();
        if self.weight.scaled_format().is_some() {
            scratch.singles.resize(count, 0.0);
            self.reader.read(start, &mut scratch.singles, &mut scratch.reader)?;
            nearest.iter_mut().zip(&scratch.singles).for_each(|(wide, &single)| *wide = single.into());
            return Ok(());
        }
        if self.weight.format().is_some() {
            return self.reader.read_as(Format::F64, start, bytemuck::cast_slice_mut(nearest), &mut scratch.reader);
        }
        let (size, is_signed) = (self.weight.dtype().bitsize() / 8, self.integer_range()?.0 < 0.0);
        let bytes = scratch.bytes.take(count * size);
        self.reader.input().read_exact_at(self.weight.offset() + start * size as u64, bytes)?;
        values.set_integers(bytes, size, is_signed);
        Ok(())
    }

    /// What the places of a run can hold.
    pub fn range<'s>(&self, start: u64, count: usize, scratch: &'s mut Scratch) -> Result<Range<'s>> {
        let Some(format) = self.weight.format() else {
            let (lowest, largest) = self.integer_range()?;
            return Ok(Range::Fixed { lowest, largest });
        };
        if self.weight.scaled_format().is_none() {
            return Ok(Range::of(format));
        }
        scratch.singles.resize(count, 0.0);
        self.reader.read_elements(start, &mut scratch.singles, &mut scratch.reader)?;
        Ok(Range::Scaled { elements: &scratch.singles, largest: format.largest().to_f64() })
    }

    fn integer_range(&self) -> Result<(f64, f64)> {
        let dtype = self.weight.dtype();
        let span = (1_u128 << dtype.bitsize().min(64)) as f64;
        match dtype {
            Dtype::BOOL => Ok((0.0, 1.0)),
            Dtype::U8 | Dtype::U16 | Dtype::U32 | Dtype::U64 => Ok((0.0, span - 1.0)),
            Dtype::I8 | Dtype::I16 | Dtype::I32 | Dtype::I64 => Ok((-span / 2.0, span / 2.0 - 1.0)),
            _ => {
                let message = format!("cannot compare tensor '{}', which is {dtype}", self.weight.name());
                Err(FileError::unsupported(self.reader.input().path(), message))
            }
        }
    }
}

pub(in crate::checkpoint) fn storage(weight: &Weight) -> Storage {
    let format = match (weight.scaled_format(), weight.format()) {
        (Some(scaled), _) => scaled.to_string(),
        (_, Some(format)) if weight.dtype() == Dtype::C64 => format!("complex<{format}>"),
        (_, Some(format)) => format.to_string(),
        (_, None) => weight.dtype().to_string().to_lowercase(),
    };
    Storage {
        format,
        shape: weight.shape().into(),
        bytes: weight.stored_bytes(),
        is_integer: weight.format().is_none(),
    }
}

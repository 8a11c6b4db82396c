//! An operand of a matrix product: plain or scaled codes, by rows or by columns.

use alloc::format;

use super::exact::Scales;
use crate::block::{BlockShape, ScaledFormat, TensorScale};
use crate::bulk::Input;
use crate::error::{Error, ErrorKind, Result};
use crate::format::Format;
use crate::packed::PackedSlice;
use crate::scalar::{Context, Float};

/// A view of an array as a matrix, for [`Matmul`](crate::Matmul).
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Matrix<'a> {
    pub(super) format: Format,
    pub(super) codes: PackedSlice<'a>,
    /// The rows and columns as they are stored.
    pub(super) stored: [usize; 2],
    is_transposed: bool,
    pub(super) scales: Option<(ScaledFormat, PackedSlice<'a>)>,
    tensor_scale: Option<TensorScale>,
    /// If there is one, each value stands for its magnitude, and one that is not zero for at least this.
    pub(super) least_magnitude: Option<Float>,
}

pub(super) fn check_len(what: &str, [rows, columns]: [usize; 2], len: usize) -> Result<()> {
    if rows.checked_mul(columns) == Some(len) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Mismatch, format!("there must be {rows} by {columns} {what}, but the buffer has {len}")))
}

impl<'a> Matrix<'a> {
    /// A row-major matrix of any array that a [`Cast`] takes. It is an error if the length or the type does not suit.
    pub fn new(format: Format, values: &'a (impl Input + ?Sized), rows: usize, columns: usize) -> Result<Self> {
        let (codes, stored) = (values.view(format)?, [rows, columns]);
        check_len("elements", stored, codes.len)?;
        Ok(Self {
            format,
            codes,
            stored,
            is_transposed: false,
            scales: None,
            tensor_scale: None,
            least_magnitude: None,
        })
    }

    /// A matrix as [`Quantizer::quantize`](crate::Quantizer::quantize) writes it, with the tensor scale that it gives.
    /// Each value is exactly its element times its scales.
    pub fn scaled(
        format: ScaledFormat,
        elements: &'a (impl Input + ?Sized),
        scales: &'a (impl Input + ?Sized),
        tensor_scale: Option<TensorScale>,
        rows: usize,
        columns: usize,
    ) -> Result<Self> {
        let (matrix, scales) = (Self::new(format.element(), elements, rows, columns)?, scales.view(format.scale())?);
        check_len("scales", format.scale_shape(rows, columns).into(), scales.len)?;
        let message = match tensor_scale {
            _ if format.has_integers() => {
                format!("a matrix of {format} must be dequantized first, which is exact in f64")
            }
            None if format.has_tensor_scale() => format!("{format} needs its tensor scale"),
            Some(_) if !format.has_tensor_scale() => format!("{format} has no tensor scale"),
            Some(TensorScale::Multiplier(scale) | TensorScale::Divisor(scale))
                if !(1..f32::INFINITY.to_bits()).contains(&scale.to_bits()) =>
            {
                format!("a tensor scale must be positive and finite, not {scale}")
            }
            _ => return Ok(Self { scales: Some((format, scales)), tensor_scale, ..matrix }),
        };
        Err(Error::new(ErrorKind::Mismatch, message))
    }

    /// The same memory, with rows and columns exchanged.
    pub fn transposed(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
    }

    /// The rows and the columns.
    pub fn shape(&self) -> (usize, usize) {
        let [rows, columns] = self.stored;
        if self.is_transposed { (columns, rows) } else { (rows, columns) }
    }

    /// The format of its codes.
    pub(super) fn format(&self) -> Format {
        self.format
    }

    pub(super) fn is_scaled(&self) -> bool {
        self.scales.is_some()
    }

    pub(super) fn magnitudes(self, least: Float) -> Self {
        Self { least_magnitude: Some(least), ..self }
    }

    /// What the tensor scales of two matrices do to their products.
    pub(super) fn tensor_scales(matrices: &[Self]) -> Scales {
        let mut scales = Scales::default();
        for tensor_scale in matrices.iter().filter_map(|matrix| matrix.tensor_scale) {
            let (factor, scale) = match tensor_scale {
                TensorScale::Multiplier(scale) => (&mut scales.multiplier, scale),
                TensorScale::Divisor(scale) => (&mut scales.divisor, scale),
            };
            let (_, significand, exponent) = Float::from(scale).decompose().expect("it was checked to be finite");
            *factor = Some(factor.map_or((significand, exponent), |other| (other.0 * significand, other.1 + exponent)));
        }
        scales
    }

    /// The distances in storage from one row to the next, and from one column to the next.
    pub(super) fn strides(&self) -> [usize; 2] {
        if self.is_transposed { [1, self.stored[1]] } else { [self.stored[1], 1] }
    }

    /// The rows and columns of a block, as stored.
    pub(super) fn block(&self, format: ScaledFormat) -> [usize; 2] {
        match format.block() {
            BlockShape::Tensor => self.stored,
            BlockShape::Row => [1, self.stored[1]],
            BlockShape::Tile { rows, columns } => [rows as usize, columns as usize],
        }
    }

    /// A value without the tensor scale. An element times its block's scale is an `f64`, and never a subnormal one.
    #[inline]
    pub(super) fn get(&self, row: usize, column: usize) -> Float {
        let [row, column] = if self.is_transposed { [column, row] } else { [row, column] };
        let read =
            |format, codes: &PackedSlice, index| Float::from_code(format, codes.get(index).expect("it is inside"));
        let mut value = read(self.format, &self.codes, row * self.stored[1] + column);
        if let Some((format, scales)) = &self.scales {
            let [height, width] = self.block(*format);
            let scale = read(format.scale(), scales, row / height * self.stored[1].div_ceil(width) + column / width);
            let product = Context::new(Format::F64).mul(value, scale);
            // The sum is to raise invalid if this product does, so the NaN signals.
            value = if product.flags.is_empty() { product.value } else { Float::from_code(Format::F64, 0x7FF4 << 48) };
        }
        if let Some(least) = self.least_magnitude {
            value = Context::new(value.format()).abs(value).value;
            return if !value.is_zero() && value.total_cmp(least).is_lt() { least } else { value };
        }
        value
    }
}

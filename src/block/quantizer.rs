//! `Quantizer`: its options, its entry points, and what quantizing and dequantizing share.
//!
//! A chunk takes the first of three routes that suits it:
//!
//! | route | takes | how |
//! | --- | --- | --- |
//! | `fused` | `f32` and `bf16`, to nearest even, in blocks of whole groups | one pass through registers |
//! | `rescale` | `f32` and 16 bits, to nearest even, or with scales that are powers of two | a buffer of `f32`, and casts |
//! | `precise` | anything | a buffer of `f64`, and casts |

use alloc::format;
use alloc::vec::Vec;

use fearless_simd::Level;

use super::chunks::Chunks;
use super::format::{BlockShape, ScaledFormat, TensorScale};
use super::fused::{self, Groups};
use super::search::Lanes;
use crate::array::{Strided, StridedMut, Workers, grow};
use crate::bulk::{Cast, Element, Input, Output, check_width};
use crate::error::{Error, ErrorKind};
use crate::format::{Format, Round};
use crate::packed::{Layout, PackedSlice, PackedSliceMut, PackedVec, Packing};
use crate::scalar::Context;
use crate::vector::{VectorLevel, in_default_state};

/// Converts a row-major matrix between a plain format and a [`ScaledFormat`].
///
/// An element is the value over its scales, rounded once and saturated. A dequantized value is
/// the element times its scales, rounded once. Elements and scales are row-major, in any [`Layout`].
///
/// ```
/// use everyfloat::{Format, Quantizer, ScaledFormat};
///
/// let quantizer = Quantizer::new(Format::F32, ScaledFormat::MXFP4, 1, 4)?;
/// let (mut elements, mut scales, mut back) = ([0_u8; 4], [0_u8; 1], [0.0_f32; 4]);
/// quantizer.quantize(&[96.0_f32, -17.0, 3.0, 40.0], &mut elements, &mut scales)?;
/// assert_eq!((elements, scales), ([0x7, 0xA, 0x0, 0x4], [127 + 4]));
///
/// quantizer.dequantize(&elements, &scales, &mut back)?;
/// assert_eq!(back, [96.0, -16.0, 0.0, 32.0]);
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Quantizer {
    pub(super) plain: Format,
    pub(super) format: ScaledFormat,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) amax: Option<f32>,
    pub(super) tensor_scale: Option<TensorScale>,
    pub(super) rounding: Round,
    pub(super) seed: Option<u64>,
    pub(super) offset: u64,
    parallel: bool,
    pub(super) level: VectorLevel,
}

impl Quantizer {
    /// For a matrix of `plain` values, of which `f32`, `bf16` and `f16` are the quickest. The scales of a format that `f32`
    /// does not hold come from its values rounded to odd in `f32`.
    ///
    /// A tensor of more dimensions is a matrix whose columns are its last axis.
    pub fn new(plain: Format, format: ScaledFormat, rows: usize, columns: usize) -> Result<Self, Error> {
        format.byte_len(rows, columns)?;
        Ok(Self {
            plain,
            format,
            rows,
            columns,
            amax: None,
            tensor_scale: None,
            rounding: Round::NearestEven,
            seed: None,
            offset: 0,
            parallel: false,
            level: VectorLevel::best(),
        })
    }

    /// Rounds the elements in this mode, and not to nearest even. Scales and dequantized values stay as they were.
    pub fn with_rounding(self, rounding: Round) -> Self {
        Self { rounding, ..self }
    }

    /// Rounds the elements as [`Cast::with_stochastic`] would round each value over its scales.
    pub fn with_stochastic(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Sets the index of the first value, so that stochastic rounding of some rows at a time equals that of the whole.
    pub fn with_offset(self, offset: u64) -> Self {
        Self { offset, ..self }
    }

    /// Takes `amax` for the whole tensor's largest magnitude, where a scale depends on that. This lets some rows be
    /// quantized at a time, or several tensors share their scale.
    pub fn with_amax(self, amax: f32) -> Self {
        Self { amax: Some(amax.abs()), ..self }
    }

    /// Sets the tensor's scale. A format that has one needs it to dequantize, and can work it out to quantize.
    pub fn with_tensor_scale(self, tensor_scale: TensorScale) -> Self {
        Self { tensor_scale: Some(tensor_scale), ..self }
    }

    /// Sets whether to run on the threads of rayon's current pool. The results are the same.
    #[cfg(feature = "parallel")]
    pub fn with_parallel(self, parallel: bool) -> Self {
        Self { parallel, ..self }
    }

    /// Runs on `level`, and not the best one. If this machine lacks it, running is an error.
    pub fn with_level(self, level: VectorLevel) -> Self {
        Self { level, ..self }
    }

    /// The largest magnitude in `values`, or NaN if any is.
    pub fn amax(&self, values: &(impl Input + ?Sized)) -> Result<f32, Error> {
        self.amax_strided(&values.view(self.plain)?.into(), Workers::parallel_if(self.parallel))
    }

    /// Writes the elements and the scales of `values`. It is an error if a length or a type does not suit.
    pub fn quantize(
        &self,
        values: &(impl Input + ?Sized),
        elements: &mut (impl Output + ?Sized),
        scales: &mut (impl Output + ?Sized),
    ) -> Result<Quantized, Error> {
        let (elements, scales) = (elements.view_mut(self.format.element())?, scales.view_mut(self.format.scale())?);
        self.quantize_strided(
            &values.view(self.plain)?.into(),
            elements.into(),
            scales,
            Workers::parallel_if(self.parallel),
        )
    }

    /// As [`quantize`](Self::quantize), for values and elements of one shape and of any layout. In C order they are the
    /// rows of the matrix, so blocks run along any axis of an array whose view has that axis last.
    pub fn quantize_strided(
        &self,
        values: &Strided,
        elements: StridedMut,
        scales: PackedSliceMut,
        workers: Workers,
    ) -> Result<Quantized, Error> {
        self.check(values, elements.as_view(), scales.as_slice())?;
        in_default_state(|| self.quantize_checked(values, elements, scales, workers))
    }

    /// Writes the values of `elements` and `scales`. It is an error if a length or a type does not suit.
    pub fn dequantize(
        &self,
        elements: &(impl Input + ?Sized),
        scales: &(impl Input + ?Sized),
        values: &mut (impl Output + ?Sized),
    ) -> Result<(), Error> {
        let (elements, scales) = (elements.view(self.format.element())?, scales.view(self.format.scale())?);
        let (values, workers) = (values.view_mut(self.plain)?, Workers::parallel_if(self.parallel));
        self.dequantize_strided(&elements.into(), scales, values.into(), workers)
    }

    /// As [`dequantize`](Self::dequantize), for arrays as in [`quantize_strided`](Self::quantize_strided).
    pub fn dequantize_strided(
        &self,
        elements: &Strided,
        scales: PackedSlice,
        values: StridedMut,
        workers: Workers,
    ) -> Result<(), Error> {
        self.check(values.as_view(), elements, scales)?;
        in_default_state(|| self.dequantize_checked(elements, scales, values, workers))
    }

    pub(super) fn token(&self) -> Result<Level, Error> {
        self.level.check().map(|()| self.level.token().unwrap_or(Level::baseline()))
    }

    pub(super) fn cast(&self, source: Format, target: impl Into<Context>) -> Cast {
        Cast::on_level(source, target.into(), self.level)
    }

    /// A cast into `f32` that rounds to odd, if it rounds at all.
    pub(super) fn widening(&self, source: Format) -> Widening {
        let mode = if Format::F32.holds(source) { Round::NearestEven } else { Round::Odd };
        Widening((source != Format::F32).then(|| self.cast(source, Context::new(Format::F32).with_rounding(mode))))
    }

    /// Whether the plain format is `f32`, or is 16 bits of it with a sign and a magnitude.
    pub(super) fn has_short_values(&self) -> bool {
        let plain = self.plain;
        let is_half = plain.bits() == 16 && plain.has_negative_zero() && !plain.has_explicit_leading_bit();
        plain == Format::F32 || is_half && Format::F32.holds(plain)
    }

    pub(super) fn fuses(&self, plain: Format, chunks: Chunks, stride: u32) -> bool {
        self.level != VectorLevel::Scalar && fused::takes(plain, self.rows * self.columns, chunks, stride)
    }

    fn check(&self, values: &Strided, elements: &Strided, scales: PackedSlice) -> Result<(), Error> {
        let Self { format, rows, columns, .. } = *self;
        let packings: [Packing; 3] = [values.packing(), elements.packing(), scales.packing];
        packings
            .into_iter()
            .zip([self.plain, format.element(), format.scale()])
            .try_for_each(|(packing, format)| check_width(packing, format))?;
        let (values, elements, scales) = (values.len(), elements.len(), scales.len);
        let (scale_rows, scale_columns) = format.scale_shape(rows, columns);
        let counts = [
            ("values", values, rows * columns),
            ("elements", elements, rows * columns),
            ("scales", scales, scale_rows * scale_columns),
        ];
        let message = match (counts.iter().find(|(_, found, needed)| found != needed), self.tensor_scale) {
            (Some((what, found, needed)), _) => {
                format!("{rows} by {columns} in {format} has {needed} {what}, but the buffer has {found}")
            }
            (_, Some(_)) if !format.has_tensor_scale() => format!("{format} has no tensor scale"),
            (_, Some(TensorScale::Multiplier(scale) | TensorScale::Divisor(scale)))
                if !(1..f32::INFINITY.to_bits()).contains(&scale.to_bits()) =>
            {
                format!("a tensor scale must be positive and finite, not {scale}")
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Mismatch, message))
    }

    /// The one scale of `BlockShape::Tensor`, once for each chunk. Other blocks need no such copy.
    pub(super) fn repeat_scale(&self, scale: PackedSlice, chunks: Chunks) -> Result<Option<PackedVec>, Error> {
        let count = (self.rows * self.columns).div_ceil(chunks.elements);
        let repeat = || PackedVec::from_bytes(scale.bytes.repeat(count), Layout::Packed.of(self.format.scale()), count);
        (self.format.block() == BlockShape::Tensor).then(repeat).transpose()
    }
}

/// The largest magnitude that quantizing met, and the scale that it gave the tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantized {
    pub(super) amax: f32,
    pub(super) tensor_scale: Option<TensorScale>,
}

impl Quantized {
    /// The largest magnitude in the input. If it is not finite, some block became NaN.
    pub fn amax(self) -> f32 {
        self.amax
    }

    /// The tensor's scale, if the format has one. Store it with the elements.
    pub fn tensor_scale(self) -> Option<TensorScale> {
        self.tensor_scale
    }
}

/// One thread's buffers, which grow to the size of a chunk.
#[derive(Default)]
pub(super) struct Scratch {
    pub singles: Vec<f32>,
    pub doubles: Vec<f64>,
    pub halves: Vec<u16>,
    /// For each block, first its largest magnitude and then its scale.
    pub blocks: Vec<f32>,
    pub groups: Groups,
    pub lanes: Vec<Lanes>,
}

/// A cast into a buffer, or a copy of what has the buffer's format already.
pub(super) struct Widening(pub Option<Cast>);

impl Widening {
    pub fn run<'a, T: Element>(&self, input: PackedSlice, buffer: &'a mut Vec<T>) -> Result<&'a mut [T], Error> {
        let output = grow(buffer, input.len)?;
        match &self.0 {
            Some(cast) => cast.run(&input, output)?,
            None => bytemuck::cast_slice_mut(output).copy_from_slice(input.bytes),
        }
        Ok(output)
    }
}

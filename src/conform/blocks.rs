//! Checking a quantizer, one block at a time.

use alloc::format;
use alloc::vec::Vec;
use core::ops::Range;

use super::checker::unsupported;
use super::signature::{Block, Signature};
use super::{Answer, Checker};
use crate::block::{BlockShape, Quantizer, ScaledFormat, TensorScale};
use crate::error::Error;
use crate::format::{Format, Overflow, Round};
use crate::ops::Operation;
use crate::packed::{Layout, PackedVec};
use crate::scalar::{Context, Float};

const LONGEST_BLOCK: u32 = 1024;

impl Checker {
    /// Checks a quantizer whose elements round in this mode. A case has the values of one block, in the format `plain`. Its
    /// answer has the scale and then the elements, and no flags. `divisor` is the tensor's, if the scheme has one.
    ///
    /// Under a scale that is NaN any elements pass, and in a block of zeros so does any other scale.
    ///
    /// # Errors
    ///
    /// Unless a block is up to 1,024 elements of a row, and the divisor is positive and finite, and 1 where there is none.
    ///
    /// ```
    /// use everyfloat::conform::Checker;
    /// use everyfloat::{Format, Round, ScaledFormat};
    ///
    /// let checker = Checker::of_quantizer(Format::BF16, ScaledFormat::MXFP4, Round::NearestEven, 1.0)?;
    /// // Each 1.0 becomes 4.0, under a scale of a quarter.
    /// assert_eq!(checker.expected(&[0x3F80; 32])?.results()[..3], [0x7D, 0x6, 0x6]);
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn of_quantizer(plain: Format, scheme: ScaledFormat, rounding: Round, divisor: f32) -> Result<Self, Error> {
        let BlockShape::Tile { rows: 1, columns: len @ ..=LONGEST_BLOCK } = scheme.block() else {
            return Err(unsupported(format!(
                "a checked block is up to 1,024 elements of a row, unlike those of {scheme}"
            )));
        };
        let divisor = divisor.to_bits();
        if !(1..f32::INFINITY.to_bits()).contains(&divisor)
            || !scheme.has_tensor_scale() && divisor != 1.0_f32.to_bits()
        {
            return Err(unsupported(format!("{scheme} cannot have the tensor divisor {}", f32::from_bits(divisor))));
        }
        let elements = Context::new(scheme.element()).with_rounding(rounding).with_overflow(Overflow::Saturate);
        let (checker, block) =
            (Self::new(Operation::Convert, plain, elements), Block { scheme, len: len as usize, divisor });
        Ok(Self { signature: Signature { block: Some(block), ..checker.signature }, ..checker })
    }
}

impl Block {
    /// The scale and the elements of some values.
    pub fn quantize(self, plain: Format, rounding: Round, values: &[u128]) -> Answer {
        let run = || {
            let divisor = self.scheme.has_tensor_scale().then_some(TensorScale::Divisor(f32::from_bits(self.divisor)));
            let quantizer = Quantizer::new(plain, self.scheme, 1, values.len())?.with_rounding(rounding);
            let mut elements = PackedVec::zeroed(Layout::Native.of(self.scheme.element()), values.len())?;
            let mut scale = PackedVec::zeroed(Layout::Native.of(self.scheme.scale()), 1)?;
            let values = PackedVec::from_codes(Layout::Native.of(plain), values)?;
            divisor.into_iter().fold(quantizer, Quantizer::with_tensor_scale).quantize(
                &values,
                &mut elements,
                &mut scale,
            )?;
            Ok::<_, Error>(Vec::from_iter(scale.as_slice().iter().chain(elements.as_slice().iter())))
        };
        run().expect("the block suits its scheme")[..].into()
    }

    /// Which codes of an answer decide the values that come back.
    pub fn codes_that_matter(self, mut values: impl Iterator<Item = Float>, answer: &[u128]) -> Range<usize> {
        match answer.first().map(|&code| Float::from_code(self.scheme.scale(), code)) {
            Some(scale) if scale.is_nan() => 0..1,
            Some(scale) if scale.is_finite() && values.all(Float::is_zero) => 1..usize::MAX,
            _ => 0..usize::MAX,
        }
    }
}

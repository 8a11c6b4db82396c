//! The crate's types from a fuzzer's bytes.

use arbitrary::{Arbitrary, Result, Unstructured};

use super::vectors::random::Rng;
use crate::format::{Format, Overflow, Round, Tininess};
use crate::ops::Operation;
use crate::scalar::{Context, Float, Subnormals};

/// A value of `format`: any code as the bytes spell it, or one near a boundary.
///
/// ```
/// use everyfloat::{Format, conform};
///
/// let mut bytes = arbitrary::Unstructured::new(b"a fuzzer's input");
/// assert_eq!(conform::arbitrary_float(&mut bytes, Format::BF16)?.format(), Format::BF16);
/// # Ok::<(), arbitrary::Error>(())
/// ```
pub fn arbitrary_float(bytes: &mut Unstructured<'_>, format: Format) -> Result<Float> {
    Ok(match bytes.arbitrary()? {
        true => Float::from_bits(format, bytes.int_in_range(0..=crate::format::low_bits(format.bits()))?),
        false => Rng::new(bytes.arbitrary()?).float(format, format),
    })
}

/// A built-in format, or as often any valid one.
impl<'a> Arbitrary<'a> for Format {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        Ok(Rng::new(bytes.arbitrary()?).format())
    }
}

/// A value of an arbitrary format, as [`arbitrary_float`] makes it.
impl<'a> Arbitrary<'a> for Float {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        let format = bytes.arbitrary()?;
        arbitrary_float(bytes, format)
    }
}

/// An arbitrary format with arbitrary options, and no profile.
impl<'a> Arbitrary<'a> for Context {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        let (format, rounding, overflow, tininess, subnormals) = bytes.arbitrary()?;
        Ok(Self::new(format)
            .with_rounding(rounding)
            .with_overflow(overflow)
            .with_tininess(tininess)
            .with_subnormals(subnormals))
    }
}

macro_rules! any_of_all {
    ($($name:ty),+) => {$(
        impl<'a> Arbitrary<'a> for $name {
            fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
                bytes.choose(Self::ALL).copied()
            }
        }
    )+};
}

any_of_all!(Operation, Overflow, Round, Subnormals, Tininess);

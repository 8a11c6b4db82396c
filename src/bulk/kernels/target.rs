//! What the rounding kernels need to know of a context, as plain numbers. Pairs are `[positive, negative]`.

use crate::format::{Format, NanEncoding, low_bits};
use crate::scalar::{Context, Round};

#[derive(Clone, Copy)]
pub(in crate::bulk) struct Target {
    pub format: Format,
    /// The largest discarded fraction, in units of 2^-64, that leaves an even magnitude as it is.
    pub thresholds: [u64; 2],
    /// Whether an odd magnitude's threshold is one less, wrapping.
    pub heeds_parity: bool,
    /// The magnitude that an overflow becomes: the largest, or the one after. Where that one is the
    /// sign bit alone, it is the format's NaN.
    pub limits: [u64; 2],
    /// The codes that infinity becomes.
    pub infinities: [u64; 2],
    /// Whether those codes are finite.
    pub finite_infinities: [bool; 2],
    /// The codes that a NaN without payload becomes.
    pub nans: [u64; 2],
    /// The bits of a code that take a NaN's payload.
    pub payload_mask: u64,
    /// The code for a negative value or a zero that the format lacks.
    pub lacking: u64,
    /// Matches the NaNs that a cast can make from other values.
    pub is_nan: Pattern,
    /// Matches the zeros.
    pub is_zero: Pattern,
}

/// Matches the codes that equal `value` under `mask`.
#[derive(Clone, Copy)]
pub(in crate::bulk) struct Pattern {
    pub mask: u64,
    pub value: u64,
}

impl Pattern {
    /// Matches `code`, and with `either_sign` its negative too; or nothing.
    fn new(format: Format, code: Option<u128>, either_sign: bool) -> Self {
        let mask = low_bits(format.bits()) & !if either_sign { format.sign_mask() } else { 0 };
        code.map_or(Self { mask: 0, value: 1 }, |code| Self { mask: mask as u64, value: code as u64 })
    }
}

impl Target {
    /// How many of the non-finite inputs become finite, given bit masks of the lanes.
    pub fn became_finite(&self, non_finite: u64, nan: u64, negative: u64) -> u64 {
        let all = |condition: bool| u64::from(condition).wrapping_neg();
        let infinities = negative & all(self.finite_infinities[1]) | !negative & all(self.finite_infinities[0]);
        (non_finite & (nan & all(!self.format.has_nan()) | !nan & infinities)).count_ones().into()
    }

    /// For a format with up to 63 bits of magnitude.
    pub fn new(context: Context, stochastic: bool) -> Self {
        let (format, rounding) = (context.format(), context.rounding());
        let by_sign = |code: &dyn Fn(bool) -> u128| [code(false) as u64, code(true) as u64];
        let largest = format.largest_magnitude();
        let limit = |negative| {
            largest
                + u128::from(
                    context.overflowed(negative, stochastic).value.to_bits() != format.encode(negative, largest),
                )
        };
        let signed_zero_and_nan = format.nan_encoding() != NanEncoding::NegativeZero;
        Self {
            format,
            thresholds: [rounding.threshold(false, false), rounding.threshold(true, false)],
            heeds_parity: matches!(rounding, Round::NearestEven | Round::Odd),
            limits: by_sign(&limit),
            infinities: by_sign(&|negative| context.infinity(negative).value.to_bits()),
            finite_infinities: [false, true].map(|negative| context.infinity(negative).value.is_finite()),
            nans: by_sign(&|negative| format.nan_code(negative, 0)),
            payload_mask: if format.nan_encoding() == NanEncoding::Ieee {
                low_bits(format.fraction_bits()) as u64
            } else {
                0
            },
            lacking: context.lacking().value.to_bits() as u64,
            is_nan: Pattern::new(format, format.has_nan().then(|| format.nan_code(false, 0)), signed_zero_and_nan),
            is_zero: Pattern::new(format, format.has_zero().then_some(0), signed_zero_and_nan),
        }
    }
}

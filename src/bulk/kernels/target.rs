//! What the rounding kernels need to know of a context, as plain numbers. Pairs are `[positive, negative]`.

use core::ops::{BitAnd, BitXor};

use crate::format::{Conventions, Format, NanEncoding, NanFraction, Round, Unsigned, low_bits};
use crate::scalar::{Context, Kind, Unpacked};

#[derive(Clone, Copy)]
pub(super) struct Target {
    pub format: Format,
    /// The largest discarded fraction, in units of 2^-64, that leaves an even magnitude as it is.
    pub thresholds: [u64; 2],
    /// Whether an odd magnitude's threshold is one less, wrapping.
    pub heeds_parity: bool,
    /// The magnitude that an overflow becomes: the largest, or the one after. Where that one is the
    /// sign bit alone, it is the format's NaN.
    pub limits: [u64; 2],
    /// Whether the magnitude after the largest is written without a sign.
    pub drops_sign_beyond: bool,
    /// The codes that infinity becomes.
    pub infinities: [u64; 2],
    /// Whether those codes are finite.
    pub finite_infinities: [bool; 2],
    /// The codes that a NaN without payload becomes.
    pub nans: [u64; 2],
    /// The bits of a code that take a NaN's payload.
    pub payload_mask: u64,
    /// What a payload of zeros becomes: 1 where no quiet bit tells the NaN from infinity, else 0.
    pub least_payload: u64,
    /// Whether a negative value, and a zero, become `lacking`.
    pub lacks_negative: bool,
    pub lacks_zero: bool,
    /// The code for a negative value or a zero that the format lacks, if it lacks either.
    pub lacking: u64,
    /// Matches the NaNs that a cast can make from other values.
    pub is_nan: Pattern,
    /// Matches the zeros.
    pub is_zero: Pattern,
}

/// Matches the codes that equal `value` under `mask`.
#[derive(Clone, Copy)]
pub(super) struct Pattern {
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

    /// For a format with up to 63 bits of magnitude. It is inlined so that its fields go straight to their place in a plan.
    #[inline(always)]
    pub fn new(context: Context, conventions: Conventions, stochastic: bool) -> Self {
        let (format, rounding) = (context.format(), context.rounding());
        let signs = [false, conventions.unsigned != Unsigned::Magnitude];
        let infinity =
            |negative| context.pack_under(conventions, Unpacked { negative, kind: Kind::Infinite }, None).value;
        let infinities = [infinity(false), infinity(true)];
        let takes_payload =
            format.nan_encoding() == NanEncoding::Ieee && !matches!(conventions.nan_fraction, NanFraction::Fixed(_));
        let least_payload = u64::from(takes_payload && conventions.nan_fraction == NanFraction::Kept);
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
            thresholds: signs.map(|negative| rounding.threshold(negative, false)),
            heeds_parity: matches!(rounding, Round::NearestEven | Round::Odd),
            limits: [limit(signs[0]) as u64, limit(signs[1]) as u64],
            drops_sign_beyond: conventions.drops_sign_beyond(format),
            infinities: infinities.map(|value| value.to_bits() as u64),
            finite_infinities: infinities.map(|value| value.is_finite()),
            nans: [false, true].map(|negative| conventions.nan_code(format, negative, 0) as u64 ^ least_payload),
            payload_mask: if takes_payload { low_bits(format.fraction_bits()) as u64 } else { 0 },
            least_payload,
            lacks_negative: !format.is_signed() && conventions.unsigned != Unsigned::Magnitude,
            lacks_zero: !format.has_zero() && conventions.unsigned == Unsigned::Invalid,
            lacking: if format.is_signed() && format.has_zero() { 0 } else { context.lacking().value.to_bits() as u64 },
            is_nan: Pattern::new(format, format.has_nan().then(|| format.nan_code(false, 0)), signed_zero_and_nan),
            is_zero: Pattern::new(format, format.has_zero().then_some(0), signed_zero_and_nan),
        }
    }
}

/// Picks from a pair by sign, given all ones in the negative lanes. The second of the pair has been replaced by its
/// exclusive or with the first.
#[inline(always)]
pub(super) fn by_sign<V: BitAnd<Output = V> + BitXor<Output = V>>(negative: V, [positive, difference]: [V; 2]) -> V {
    positive ^ (negative & difference)
}

//! The ways in which one cast of another library departs from our rules at the edges.

use super::{Format, NanEncoding};

/// The fields are the keys of a rule in `profiles/`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Conventions {
    pub nan_sign: NanSign,
    pub nan_fraction: NanFraction,
    pub missing_nan: MissingNan,
    pub unsigned: Unsigned,
    /// Whether the cast ignores a request to flush its input, or its result.
    pub keeps_subnormal_inputs: bool,
    pub keeps_subnormal_results: bool,
    /// Whether an infinite operand, or a NaN of any kind, raises no flag.
    pub quiet_infinities: bool,
    pub quiet_nans: bool,
    /// Whether the NaN that stands for an infinity, in a target without one, is positive whatever the operand's sign.
    pub positive_overflow_nans: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "toml", derive(serde::Deserialize), serde(rename_all = "kebab-case"))]
pub(crate) enum NanSign {
    Kept,
    Positive,
    Negative,
}

/// The fraction of a NaN, in a target whose NaNs have one.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "toml", derive(serde::Deserialize), serde(rename_all = "kebab-case"))]
pub(crate) enum NanFraction {
    /// The leading bits of the source's, with the top one set.
    Quieted,
    /// The leading bits of the source's, or 1 if those are zero. A signalling NaN stays one.
    Kept,
    /// The leading bits of this.
    #[cfg_attr(feature = "toml", serde(untagged))]
    Fixed(u32),
}

/// What a NaN becomes in a target without one.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "toml", derive(serde::Deserialize), serde(rename_all = "kebab-case"))]
pub(crate) enum MissingNan {
    Largest,
    /// Zero, with the sign that the NaN does not have.
    OppositeZero,
}

/// What zero and negative values become in a target that lacks them.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "toml", derive(serde::Deserialize), serde(rename_all = "kebab-case"))]
pub(crate) enum Unsigned {
    /// NaN, or under a saturating policy the smallest code.
    Invalid,
    /// As `Invalid`, but zero is always the smallest code.
    ZeroIsSmallest,
    /// As `ZeroIsSmallest`, after the sign is dropped.
    Magnitude,
}

impl Conventions {
    /// Our own rules.
    pub const STANDARD: Self = Self {
        nan_sign: NanSign::Kept,
        nan_fraction: NanFraction::Quieted,
        missing_nan: MissingNan::Largest,
        unsigned: Unsigned::Invalid,
        keeps_subnormal_inputs: false,
        keeps_subnormal_results: false,
        quiet_infinities: false,
        quiet_nans: false,
        positive_overflow_nans: false,
    };

    /// Whether a negative value beyond the range of `target` loses a sign that our own rules would keep.
    pub const fn drops_sign_beyond(self, target: Format) -> bool {
        self.positive_overflow_nans && !target.has_infinity() && target.has_nan() && target.has_negative_zero()
    }

    /// The code in `target` for a NaN with this sign and this left-aligned fraction.
    pub const fn nan_code(self, target: Format, negative: bool, fraction: u128) -> u128 {
        let negative = match self.nan_sign {
            NanSign::Kept => negative,
            NanSign::Positive => false,
            NanSign::Negative => true,
        };
        let fraction = match (target.nan_encoding(), self.missing_nan, self.nan_fraction) {
            (NanEncoding::None, MissingNan::OppositeZero, _) => return target.encode(!negative, 0),
            (NanEncoding::Ieee, _, NanFraction::Kept) => fraction,
            (NanEncoding::Ieee, _, NanFraction::Fixed(fixed)) => (fixed as u128) << 96,
            _ => return target.nan_code(negative, fraction),
        };
        let fraction = fraction >> (128 - target.fraction_bits());
        target.encode(negative, (target.largest_magnitude() + 1) | if fraction == 0 { 1 } else { fraction })
    }

    /// Whether some NaN of `source` gets a code in `target` that our own rules would not give it.
    pub fn changes_nans(self, source: Format, target: Format) -> bool {
        let fractions: &[u128] = if source.nan_encoding() == NanEncoding::Ieee { &[1, u128::MAX] } else { &[0] };
        let differs =
            |negative| fractions.iter().any(|&it| self.nan_code(target, negative, it) != target.nan_code(negative, it));
        source.has_nan() && (differs(false) || differs(true))
    }
}

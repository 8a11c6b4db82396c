//! Other ways in which a design may use its random bits.

use alloc::format;
use alloc::string::String;

use crate::conform::Answer;
use crate::conform::signature::Signature;
use crate::format::{Format, Round, low_bits};
use crate::scalar::{Context, Flags};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Draw {
    /// It rounds in this mode.
    Ignored(Round),
    /// It moves away from zero if the random number is below the fraction, or with `or_equal` not above it.
    Compared { or_equal: bool },
    /// It moves away only if the sum exceeds one.
    Strict,
    /// The fraction is rounded to the random bits' width, and not cut.
    RoundedFraction,
    /// The bits are added to the value, and not to its magnitude.
    Signed,
    /// Only so many bits count: the highest, or else the lowest, moved to the top.
    Fewer { bits: u32, highest: bool },
    /// The bits are added one place too low.
    Halved,
}

impl Draw {
    pub fn all(bits: u32) -> impl Iterator<Item = Self> {
        let plain = [false, true].map(|or_equal| Self::Compared { or_equal });
        let others = [Self::Strict, Self::RoundedFraction, Self::Signed, Self::Halved];
        let fewer = (1..bits).flat_map(|bits| [true, false].map(|highest| Self::Fewer { bits, highest }));
        Round::ALL.iter().copied().map(Self::Ignored).chain(plain).chain(others).chain(fewer).filter(move |_| bits > 0)
    }

    pub fn predict(self, signature: Signature, context: Context, operands: &[u128]) -> Answer {
        let (bits, random) = (signature.random_bits, operands[operands.len() - 1] as u32);
        let drawn = |random, bits| signature.evaluate_drawn(context, operands, random, bits);
        let fixed = |mode| signature.without_random_bits().evaluate(context.with_rounding(mode), operands);
        let (largest, cut) = (low_bits(bits) as u32, drawn(0, bits));
        let is_negative =
            || signature.rounded_into(context, Format::F128, Round::Odd, operands).value.is_sign_negative();
        let away = || {
            if cut.flags.contains(Flags::INEXACT) {
                fixed(if is_negative() { Round::Down } else { Round::Up })
            } else {
                cut.into()
            }
        };
        match self {
            Self::Ignored(mode) => fixed(mode),
            Self::Compared { or_equal: true } if random == 0 => away(),
            Self::Compared { or_equal } => drawn(largest - random + u32::from(or_equal), bits).into(),
            Self::Strict => drawn(random.saturating_sub(1), bits).into(),
            Self::RoundedFraction => drawn(if bits < 32 { random << 1 | 1 } else { random }, bits + 1).into(),
            Self::Signed => drawn(if is_negative() { largest - random } else { random }, bits).into(),
            Self::Fewer { bits: kept, highest } => {
                drawn(if highest { random >> (bits - kept) } else { random }, kept).into()
            }
            Self::Halved => drawn(random >> u32::from(bits == 32), bits + 1).into(),
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Ignored(mode) => format!("ignores the random bits, and rounds {mode}"),
            Self::Compared { or_equal } => {
                let relation = if or_equal { "at most" } else { "below" };
                format!("rounds away if the random number is {relation} the fraction, in place of adding the two")
            }
            Self::Strict => {
                "rounds away only if the fraction and the random number exceed one, and not if they reach it".into()
            }
            Self::RoundedFraction => {
                "rounds the fraction to the width of the random bits, in place of cutting it".into()
            }
            Self::Signed => "adds the random bits to the signed value, and not to its magnitude".into(),
            Self::Fewer { bits, highest } => {
                format!("uses only the {bits} {} random bits", if highest { "highest" } else { "lowest" })
            }
            Self::Halved => "adds the random bits one place too low".into(),
        }
    }
}

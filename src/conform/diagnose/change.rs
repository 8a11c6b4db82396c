//! The ways in which an implementation may differ from what was intended, and the words for each.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::defect::Defect;
use crate::conform::case::{describe, precise};
use crate::conform::signature::{Field, Signature};
use crate::format::{Format, Method, Overflow, Profile, Round, Rule, Tininess, Unit};
use crate::keyword::keyword_enum;
use crate::message::{Mention, Message};
use crate::scalar::{Context, Flags, Float, Subnormals};

keyword_enum! {
    /// One way in which a [`Diagnosis`](super::Diagnosis) differs from what was intended.
    pub enum Cause as "cause" {
        /// The conventions of another library or instruction set.
        Profile = "profile",
        /// The codes are those of another format of the same width, or have another bias.
        Format = "format",
        /// Another rounding mode.
        Rounding = "rounding",
        /// Rounding to nearest, with a rule for ties that no mode has.
        TieRule = "tie-rule",
        /// Another overflow policy.
        Overflow = "overflow",
        /// Overflow that sets in too early or too late.
        OverflowThreshold = "overflow-threshold",
        /// Subnormal operands or results are flushed, or kept.
        Subnormals = "subnormals",
        /// Tininess is detected at the other time.
        Tininess = "tininess",
        /// A value is rounded or cut short before its last rounding.
        DoubleRounding = "double-rounding",
        /// A zero loses its sign.
        SignOfZero = "sign-of-zero",
        /// NaNs have other bits, or do not stay NaN.
        Nan = "nan",
        /// A conversion to an integer that is invalid gives another value.
        InvalidInteger = "invalid-integer",
        /// A flag is missing.
        Flags = "flags",
        /// Bits are set outside a result's code.
        StrayBits = "stray-bits",
        /// One range of inputs gives one wrong answer.
        Range = "range",
        /// Another operation, such as `minnum` for `minimum`.
        Operation = "operation",
        /// Rounding up loses a carry.
        LostCarry = "lost-carry",
        /// Subnormal results are truncated.
        TruncatedSubnormals = "truncated-subnormals",
        /// A bit of an operand or of the result never changes.
        StuckBit = "stuck-bit",
        /// A shift by a long distance wraps around.
        WrappedShift = "wrapped-shift",
        /// Bits far below the last place are forgotten.
        StickyBit = "sticky-bit",
        /// A simulator gives `x` or `z`.
        Unknown = "unknown-bits",
        /// The terms of a sum are added one at a time, or in blocks that keep only so many bits.
        Summation = "summation",
        /// The test bench pairs or orders things wrongly: its answers, its operands or its flags.
        Bench = "bench",
        /// Random bits are used in another way, or not at all.
        RandomBits = "random-bits",
        /// A block's scale follows another rule.
        ScaleRule = "scale-rule",
        /// A block's scale is off by a constant.
        ScaleOffset = "scale-offset",
        /// A block's largest magnitude is found wrongly.
        Amax = "amax",
    }
}

/// The results whose ties a rule applies to. Encoders often round subnormals in a branch of their own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Results {
    All,
    Normal,
    Subnormal,
}

/// The zeros that lose their sign.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Zeros {
    All,
    Rounded,
    Exact,
}

/// One difference. The first six are settings that a user could have chosen, and the rest are faults.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Change {
    /// Another profile or none, with its own mode and policy.
    Profile(Option<Profile>),
    /// The first format is taken for the second, which is as wide.
    Format(Format, Format),
    Rounding(Round),
    Overflow(Overflow),
    Subnormals(Subnormals),
    Tininess(Tininess),
    /// Ties go as this mode takes them.
    Ties(Round, Results),
    /// The operation rounds into this format first, in this mode or else in the context's.
    FirstRounding(Format, Option<Round>),
    /// The product of an `fma` is rounded, into the target or else into the source.
    Unfused {
        narrow: bool,
    },
    /// A result that is subnormal once rounded becomes zero.
    FlushRounded,
    /// -0 becomes +0.
    PositiveZero(Zeros),
    /// Exact results overflow from this magnitude on, and no others do.
    OverflowThreshold(Float),
    /// Every NaN has this code, or this code and its own sign.
    Nan {
        code: u128,
        signed: bool,
    },
    /// A cast that shortens the code has no test for NaN.
    NanAsNumber,
    /// A NaN operand gives the largest value, of either sign.
    NanClamped,
    InvalidInteger(u128),
    NeverRaises(Flags),
    /// An overflow to the largest value raises only inexact.
    QuietSaturation,
    /// A signalling NaN among the operands does not raise invalid.
    IgnoresSignalling,
    /// A NaN may be any NaN. If any quiet one passed already, the wrong ones are `signalling`.
    OtherNans {
        signalling: bool,
    },
    /// Each flag, from the lowest, appears as these bits.
    FlagOrder([Flags; 5]),
    Defect(Defect),
    /// A sum is that of a built-in matrix unit, or is exact.
    Unit(Option<&'static Unit>),
    /// A sum is that of a matrix unit with these parameters.
    Blocks(Rule),
    /// A sum takes one term at a time, with or without fused multiply-adds.
    Loop {
        accumulator: Format,
        addend_first: bool,
        fused: bool,
    },
}

impl Change {
    pub fn cause(self) -> Cause {
        match self {
            Self::Profile(_) | Self::Unit(_) => Cause::Profile,
            Self::Blocks(_) | Self::Loop { .. } => Cause::Summation,
            Self::Format(..) => Cause::Format,
            Self::Rounding(_) => Cause::Rounding,
            Self::Overflow(_) => Cause::Overflow,
            Self::Subnormals(_) | Self::FlushRounded => Cause::Subnormals,
            Self::Tininess(_) => Cause::Tininess,
            Self::Ties(..) => Cause::TieRule,
            Self::FirstRounding(..) | Self::Unfused { .. } => Cause::DoubleRounding,
            Self::PositiveZero(_) => Cause::SignOfZero,
            Self::OverflowThreshold(_) => Cause::OverflowThreshold,
            Self::Nan { .. } | Self::NanAsNumber | Self::NanClamped | Self::OtherNans { .. } => Cause::Nan,
            Self::InvalidInteger(_) => Cause::InvalidInteger,
            Self::NeverRaises(_) | Self::QuietSaturation | Self::IgnoresSignalling => Cause::Flags,
            Self::FlagOrder(_) => Cause::Bench,
            Self::Defect(defect) => match defect {
                Defect::Swapped(..) => Cause::Bench,
                Defect::MisreadSubnormals { .. } => Cause::Subnormals,
                Defect::Draw(_) => Cause::RandomBits,
                Defect::OtherOperation(_) => Cause::Operation,
                Defect::TruncatedSubnormals => Cause::TruncatedSubnormals,
                Defect::LostCarry { .. } => Cause::LostCarry,
                Defect::StuckBit { .. } => Cause::StuckBit,
                Defect::WrappedAlignment(_) | Defect::WrappedUnderflow { .. } => Cause::WrappedShift,
                Defect::CutAlignment(_) | Defect::CutResult(_) | Defect::CutRounder(_) => Cause::StickyBit,
                Defect::Reciprocal(_) => Cause::DoubleRounding,
            },
        }
    }

    /// Whether it replaces the way in which the result is computed. A theory has at most one such change.
    pub fn replaces_datapath(self) -> bool {
        matches!(self, Self::FirstRounding(..) | Self::Unfused { .. } | Self::Loop { .. } | Self::Defect(_))
    }

    /// Whether it says how the last bits of an ordinary result come about.
    pub fn decides_last_bits(self) -> bool {
        self.replaces_datapath()
            || matches!(self.cause(), Cause::Profile | Cause::Rounding | Cause::TieRule | Cause::Summation)
    }

    /// Whether a theory with this change cannot also have a `later` one.
    pub fn excludes(self, later: Self) -> bool {
        match (self.cause(), later.cause()) {
            // Profiles and thresholds were chosen for the intended formats.
            (Cause::Profile, Cause::Format) | (Cause::Format, Cause::OverflowThreshold) => true,
            (Cause::Rounding, Cause::TieRule) => true,
            (first, second) => first == second || self.replaces_datapath() && later.replaces_datapath(),
        }
    }

    /// Whether this says less than a plain rule that gives the same answers: it is fitted to them, or is a special
    /// case of a rule, or is one of so many that a few cases fit some by chance.
    pub fn is_fallback(self) -> bool {
        matches!(
            self,
            Self::OverflowThreshold(_)
                | Self::Format(..)
                | Self::Defect(_)
                | Self::IgnoresSignalling
                | Self::OtherNans { .. }
                | Self::Ties(_, Results::Normal | Results::Subnormal)
                | Self::PositiveZero(Zeros::Exact)
        )
    }

    /// What it does, and the option that asks for that if there is one.
    pub fn describe(self, signature: Signature) -> Message {
        let effect = Message::from(self.effect(signature));
        let (option, value) = match self {
            Self::Profile(None) | Self::Unit(None) => return effect + " (leave out " + Mention::Option("like") + ")",
            Self::OtherNans { .. } => return effect + " (" + Mention::Switch("any-nan") + ")",
            Self::Unit(Some(unit)) => ("like", unit.name()),
            Self::Profile(Some(profile)) => ("like", profile.name()),
            Self::Rounding(mode) => ("round", mode.name()),
            Self::Overflow(policy) => ("overflow", policy.name()),
            Self::Subnormals(policy) => ("subnormals", policy.name()),
            Self::Tininess(rule) => ("tininess", rule.name()),
            _ => return effect,
        };
        effect + " (" + Mention::Value(option, value.to_string()) + ")"
    }

    pub fn effect(self, signature: Signature) -> String {
        match self {
            Self::Profile(Some(profile)) if profile.has_arithmetic() => format!("follows the conventions of {profile}"),
            Self::Profile(Some(profile)) => format!("casts as {profile} does"),
            Self::Profile(None) => "follows no profile".into(),
            Self::Format(meant, other) => match (other.bits(), other.name()) {
                (bits, Some(name)) => format!("takes the {bits}-bit codes to be those of {name}"),
                (bits, None) => {
                    format!(
                        "takes the {bits}-bit codes to have an exponent bias of {}, not {}",
                        other.bias(),
                        meant.bias()
                    )
                }
            },
            Self::Rounding(mode) => format!("rounds {mode}"),
            Self::Overflow(policy) => String::from(match policy {
                Overflow::Ieee => "does not saturate",
                Overflow::Saturate => "saturates",
                Overflow::SaturateKeepInf => "saturates finite values only",
            }),
            Self::Subnormals(option) => String::from(match option {
                Subnormals::Keep => "keeps subnormals",
                Subnormals::FlushInputs => "flushes subnormal inputs to zero",
                Subnormals::FlushResults => "flushes subnormal results to zero",
                Subnormals::Flush => "flushes subnormal inputs and results to zero",
            }),
            Self::Tininess(rule) => format!("detects tininess {}", rule.name().replace('-', " ")),
            Self::Ties(mode, results) => {
                let rule = match mode {
                    Round::Odd => "to odd",
                    Round::Up => "toward +infinity",
                    Round::Down => "toward -infinity",
                    Round::NearestAway => "away from zero",
                    _ => "toward zero",
                };
                match results {
                    Results::All => format!("breaks ties {rule}"),
                    Results::Normal => format!("breaks ties {rule} in the normal range, and to even below it"),
                    Results::Subnormal => format!("breaks ties {rule} below the normal range, and to even within it"),
                }
            }
            Self::FirstRounding(first, mode) => match (first.name(), mode) {
                (Some(name), None) => format!("rounds twice, through {name}"),
                (Some(name), Some(mode)) => format!("rounds twice, first {mode} into {name}"),
                (None, None) => "rounds twice, to full precision and then to a subnormal".into(),
                (None, Some(_)) => {
                    format!("rounds twice, first cutting to {} bits with no sticky bit", first.precision())
                }
            },
            Self::Unfused { narrow: false } => "rounds twice, the product and then the sum".into(),
            Self::Unfused { narrow: true } => {
                "rounds twice, the product into its factors' format and then the sum".into()
            }
            Self::FlushRounded => "flushes results to zero if they are subnormal once rounded".into(),
            Self::PositiveZero(Zeros::All) => "loses the sign of zero".into(),
            Self::PositiveZero(Zeros::Exact) => "loses the sign of an exact zero, as a test of x < 0 does".into(),
            Self::PositiveZero(Zeros::Rounded) => "loses the sign of zero when a negative value rounds to it".into(),
            Self::OverflowThreshold(least) => {
                let narrow = Context::new(signature.source).convert(least);
                let least = precise(if narrow.flags.is_empty() { narrow.value } else { least });
                format!("has a misplaced overflow threshold: the least magnitude seen to overflow is {least}")
            }
            Self::Nan { code, signed } => {
                let code = describe([Field::Float(signature.target)], &[code]);
                format!("gives {code} for every NaN{}", if signed { ", but for the sign" } else { "" })
            }
            Self::NanAsNumber => "shortens the bits of a NaN like a number's, so some do not stay NaN".into(),
            Self::NanClamped => "turns NaN into the largest value or its negative, as a min/max clamp does".into(),
            Self::InvalidInteger(code) => {
                format!("gives {} for every invalid conversion", describe(signature.results(), &[code]))
            }
            Self::NeverRaises(ALL_FLAGS) => "raises no flags".into(),
            Self::NeverRaises(flag) => format!("never raises {flag}"),
            Self::QuietSaturation => "does not raise overflow when the result is the largest value".into(),
            Self::IgnoresSignalling => "does not raise invalid for a signalling NaN".into(),
            Self::OtherNans { signalling: true } => "gives some signalling NaNs in place of quiet ones".into(),
            Self::OtherNans { signalling: false } => "gives NaNs with other bits".into(),
            Self::FlagOrder(places) => {
                let moved = each_flag().zip(places).filter(|(flag, place)| flag != place && !place.is_empty());
                let moved = Vec::from_iter(moved.map(|(flag, place)| format!("{flag} as {:02X}", place.bits())));
                format!("has its flags in another order, with {}", moved.join(" and "))
            }
            Self::Defect(defect) => defect.describe(signature),
            Self::Unit(unit) => unit.map_or("sums exactly".into(), |unit| format!("adds as {unit} does")),
            Self::Blocks(rule) => describe_blocks(rule, signature.terms),
            Self::Loop { accumulator, addend_first, fused } => {
                let order = if addend_first { "to the addend" } else { "from zero and the addend last" };
                let rounds = if fused { "each sum" } else { "each product and each sum" };
                format!("adds one term at a time {order}, rounding {rounds} into {accumulator}")
            }
        }
    }
}

pub(super) fn each_flag() -> impl Iterator<Item = Flags> {
    (0..5).filter_map(|bit| Flags::from_bits(1 << bit))
}

pub(super) const ALL_FLAGS: Flags = Flags::from_bits(0x1F).unwrap();

/// It names the keys of a unit's file.
fn describe_blocks(rule: Rule, terms: usize) -> String {
    let Rule { method, block, kept_bits, floor, result_bits, rounding, .. } = rule;
    let or_more = if block == terms { " or more" } else { "" };
    let mut keys = format!("block = {block}, kept_bits = {kept_bits}, rounding = \"{rounding}\"");
    keys.extend((method != Method::Fused).then(|| format!(", method = \"{method}\"")));
    keys.extend(result_bits.map(|bits| format!(", result_bits = {bits}")));
    keys.extend(floor.map(|floor| format!(", floor = {floor}")));
    format!("adds blocks of {block}{or_more} products, and keeps {kept_bits} bits below the largest exponent ({keys})")
}

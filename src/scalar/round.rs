//! The one rounder: from a sign, an exponent, a significand and a sticky bit to a code and flags.
//!
//! `round_by` is the definition: it handles every format, mode and option. Nearly all results lie well inside the normal
//! range, where none of its special cases apply, so two shortcuts pack those directly: `round_normal` in one word, and
//! `round_wide` in two. Every entry gives the same bits and flags, so choose by what you hold:
//!
//! | you hold | call |
//! | --- | --- |
//! | an [`Exact`], of up to 128 bits | `round_exact` |
//! | the same, in an operation of a few nanoseconds, which cannot afford a call | `round_inline` |
//! | a significand in one word | `round_word` |
//! | the same, with its top bit set | `round_normal` |
//! | random bits, to round stochastically | `round_by` |
//!
//! The private `round_rare` and `round_any` decide nothing. They keep the general path out of the callers' code.

use super::unpack::{Normal, rarely};
use super::{Context, Flags, Float, Rounded};
use crate::format::{Overflow, Parity, Round, Tininess, low_word_bits};

/// Stochastic rounding adds this many random bits to the top of the discarded fraction.
pub(crate) const RANDOM_BITS: u32 = 24;

/// A binade so far outside every format that nothing beyond it rounds differently.
pub(super) const FAR: i32 = 1 << 20;

/// What is cut off a significand, as a fraction of its last place in units of 2^-64. The lowest
/// bit is sticky: it is set if anything further down is.
pub(super) type Discarded = u64;
const HALF: Discarded = 1 << 63;

/// Rounds to odd: `kept`, with its last bit set if `rest`, the bits that were cut off below it, has any set.
///
/// That bit is sticky. Rounding again to at least two bits fewer gives what one rounding would, in every mode.
#[inline(always)]
pub(crate) const fn round_to_odd(kept: u64, rest: u64) -> u64 {
    kept | (rest != 0) as u64
}

/// A nonzero value before rounding, worth (`high`.`low`) × 2^(`binade` - 127).
#[derive(Clone, Copy)]
pub(crate) struct Exact {
    pub negative: bool,
    /// The exponent of the leading bit.
    pub binade: i32,
    /// The leading 128 bits. The top one is set.
    pub(super) high: u128,
    pub(super) low: Discarded,
}

impl Exact {
    /// The value `significand` × 2^`exponent`, plus a little if `sticky`.
    ///
    /// The significand must not be zero. If `sticky`, it must be wider than the target's precision.
    #[inline]
    pub const fn new(negative: bool, significand: u128, exponent: i32, sticky: bool) -> Self {
        debug_assert!(significand != 0);
        let zeros = significand.leading_zeros();
        Self { negative, binade: exponent + 127 - zeros as i32, high: significand << zeros, low: sticky as u64 }
    }

    /// Cuts the significand after `kept` bits, which is at most 128 and may be negative.
    #[inline]
    pub(super) const fn split(self, kept: i32) -> (u128, Discarded) {
        let (upper, lower) = match kept {
            128.. => return (self.high, self.low),
            1..=127 => (self.high >> (128 - kept), self.high << kept),
            -127..=0 => (0, self.high >> -kept | (self.high.trailing_zeros() < -kept as u32) as u128),
            _ => (0, 1),
        };
        (upper, round_to_odd((lower >> 64) as u64, lower as u64 | self.low))
    }
}

impl Round {
    /// Whether a magnitude that was cut short moves to the next one (IEEE 754-2019, 4.3).
    #[inline(always)]
    pub(super) const fn increments(self, negative: bool, odd: bool, discarded: Discarded) -> bool {
        if matches!(self, Self::NearestEven) {
            return discarded | odd as u64 > HALF;
        }
        rarely();
        discarded > self.threshold(negative, odd)
    }

    /// The largest discarded fraction that leaves a magnitude as it is. Any more moves it to the next one.
    ///
    /// | mode | threshold | so the magnitude moves |
    /// | --- | --- | --- |
    /// | nearest-even | a half, less 1 if odd | past a half, and at a half if it is odd |
    /// | nearest-away | a half less 1 | from a half on |
    /// | toward-zero | `NEVER` | never |
    /// | up | `IF_INEXACT`, but `NEVER` if negative | if it is positive and inexact |
    /// | down | `NEVER`, but `IF_INEXACT` if negative | if it is negative and inexact |
    /// | odd | `IF_INEXACT`, less 1 if odd, which wraps to `NEVER` | if it is even and inexact |
    ///
    /// A processor cannot predict the sign or the parity, so neither is branched on.
    #[inline(always)]
    pub(crate) const fn threshold(self, negative: bool, odd: bool) -> Discarded {
        const IF_INEXACT: Discarded = 0;
        const NEVER: Discarded = Discarded::MAX;
        /// Takes the thresholds of an even magnitude by sign, and keeps the second as its difference from the first.
        const fn rule(if_positive: Discarded, if_negative: Discarded, less_if_odd: u64) -> [u64; 3] {
            [if_positive, if_positive ^ if_negative, less_if_odd]
        }
        const RULES: &[[u64; 3]; Round::ALL.len()] = &[
            rule(HALF, HALF, 1),             // nearest-even
            rule(HALF - 1, HALF - 1, 0),     // nearest-away
            rule(NEVER, NEVER, 0),           // toward-zero
            rule(IF_INEXACT, NEVER, 0),      // up
            rule(NEVER, IF_INEXACT, 0),      // down
            rule(IF_INEXACT, IF_INEXACT, 1), // odd
        ];
        let [if_positive, toggled_by_sign, less_if_odd] = RULES[self as usize];
        (if_positive ^ (toggled_by_sign & (negative as u64).wrapping_neg())).wrapping_sub(less_if_odd & odd as u64)
    }
}

impl Context {
    /// Rounds a value whose significand fits a machine word; the arguments are those of [`Exact::new`].
    #[inline(always)]
    pub(crate) const fn round_word(self, negative: bool, significand: u64, exponent: i32, sticky: bool) -> Rounded {
        let zeros = significand.leading_zeros();
        self.round_normal(
            Normal { negative, significand: significand << zeros, exponent: exponent - zeros as i32 },
            sticky,
        )
    }

    /// As `round_word`, for a significand whose top bit is set.
    ///
    /// A *plain* exponent field is that of a normal value below the top binade, in a format of one word. A result there
    /// can neither overflow nor be tiny, so it needs none of `round_by`'s wide arithmetic.
    #[inline(always)]
    pub(super) const fn round_normal(
        self,
        Normal { negative, significand, exponent }: Normal,
        sticky: bool,
    ) -> Rounded {
        debug_assert!(significand >> 63 == 1);
        let format = self.format();
        let field = exponent + 63 + format.bias();
        if !format.is_plain_field(field) {
            rarely();
            return self.round_rare(negative, significand, exponent, sticky);
        }
        let sign = self.sign_above_field(negative);
        // A wrapping shift takes its count modulo 64, so this one is by 64 less the precision.
        let kept = significand.wrapping_shr(format.precision().wrapping_neg());
        let discarded = (significand << 1).wrapping_shl(format.fraction_bits()) | sticky as u64;
        // The leading bit of `kept` adds the last 1 to the field. If rounding up carries out of the fraction, that moves
        // the field to the next binade, which is right too.
        let code = (sign | (field as u32 - 1) as u64).wrapping_shl(format.fraction_bits()) + kept;
        let code = code + self.rounding().increments(negative, code & 1 != 0, discarded) as u64;
        Rounded { value: Float::from_code(format, code as u128), flags: Flags::INEXACT.when(discarded != 0) }
    }

    /// The same result, for one that may come from a call, in code that is inlined for speed.
    ///
    /// A call returns its result in memory, and the compiler would have the quick paths store theirs in that place too.
    /// Reading a code whole, just after storing its two words, then stalls the processor for longer than an addition takes.
    #[inline(always)]
    pub(crate) const fn in_registers(self, Rounded { value, flags }: Rounded) -> Rounded {
        debug_assert!(value.format().equals(self.format()));
        Rounded { value: Float::from_code(self.format(), value.to_bits()), flags }
    }

    /// The sign bit, where it lies just above an exponent field that starts at bit 0.
    #[inline(always)]
    const fn sign_above_field(self, negative: bool) -> u64 {
        (negative as u64).wrapping_neg() & (low_word_bits(self.format().exponent_bits()) + 1)
    }

    /// What `round_normal` does outside the plain fields. Its arguments are apart, so that they pass in registers.
    #[inline(never)]
    const fn round_rare(self, negative: bool, significand: u64, exponent: i32, sticky: bool) -> Rounded {
        let exact = Exact { negative, binade: exponent + 63, high: (significand as u128) << 64, low: sticky as u64 };
        if let Some(rounded) = self.round_wide(exact) { rounded } else { self.round_by(exact, None) }
    }

    /// As `round_normal`, for a normal result below the top binade of a format whose fraction fills the lower word.
    /// Any other is left to the caller.
    #[inline(always)]
    const fn round_wide(self, Exact { negative, binade, high, low }: Exact) -> Option<Rounded> {
        let format = self.format();
        let field = binade + format.bias();
        if !format.is_wide_field(field) {
            return None;
        }
        let sign = self.sign_above_field(negative);
        // The precision is over 64, so the counts modulo 64 are 128 less the precision, and then the precision less 64.
        let kept = high >> (format.precision().wrapping_neg() % 64);
        let discarded = round_to_odd((high as u64).wrapping_shl(format.precision()), low);
        let code = (((sign | (field as u32 - 1) as u64).wrapping_shl(format.fraction_bits()) as u128) << 64) + kept;
        let code = code + self.rounding().increments(negative, code & 1 != 0, discarded) as u128;
        Some(Rounded { value: Float::from_code(format, code), flags: Flags::INEXACT.when(discarded != 0) })
    }

    /// Rounds any value by the context's mode.
    #[inline(never)]
    pub(crate) const fn round_exact(self, exact: Exact) -> Rounded {
        self.round_inline(exact)
    }

    /// As `round_exact`, with the two shortcuts in the caller's own code.
    #[inline(always)]
    pub(super) const fn round_inline(self, exact: Exact) -> Rounded {
        let Exact { negative, binade, high, low } = exact;
        if self.format().is_plain_field(binade + self.format().bias()) {
            let normal = Normal { negative, significand: (high >> 64) as u64, exponent: binade - 63 };
            return self.round_normal(normal, high as u64 | low != 0);
        }
        if let Some(rounded) = self.round_wide(exact) { rounded } else { self.round_any(exact) }
    }

    /// What `round_inline` does where neither shortcut applies.
    #[inline(never)]
    const fn round_any(self, exact: Exact) -> Rounded {
        self.round_by(exact, None)
    }

    /// Rounds by the context's mode or, given random bits at the top of a word, stochastically.
    #[inline(always)]
    pub(super) const fn round_by(self, exact: Exact, random: Option<u32>) -> Rounded {
        let (format, negative) = (self.format(), exact.negative);
        if self.has_extended_reals()
            && negative
            && let Some(projected) = self.project_negative(exact, random)
        {
            return projected;
        }
        if negative && !format.is_signed() {
            return self.lacking();
        }
        if exact.binade > format.max_exponent() {
            return self.overflowed(negative, random.is_some());
        }
        let below_normal = exact.binade < format.min_exponent();
        let tiny = below_normal && self.is_tiny(exact, random);
        if below_normal && !format.has_zero() {
            return self.with_magnitude(negative, 0).raise(Flags::INEXACT.union(Flags::UNDERFLOW.when(tiny)));
        }
        if tiny && self.subnormals().flushes_results() {
            return self.flushed(negative);
        }
        let binade = if below_normal { format.min_exponent() } else { exact.binade };
        let (magnitude, discarded, increment) = self.truncate(exact, binade, random);
        let largest = format.largest_magnitude();
        if magnitude > largest || (magnitude == largest && increment) {
            return self.overflowed(negative, random.is_some());
        }
        let flags = Flags::INEXACT.union(Flags::UNDERFLOW.when(tiny)).when(discarded != 0);
        self.with_magnitude(negative, magnitude + increment as u128).raise(flags)
    }

    /// P3109's result for a negative value, if that is zero. It rounds first, and then looks at the sign.
    #[cold]
    #[inline(never)]
    const fn project_negative(self, exact: Exact, random: Option<u32>) -> Option<Rounded> {
        let format = self.format();
        if exact.binade < format.min_exponent()
            && let (0, _, false) = self.truncate(exact, format.min_exponent(), random)
        {
            return Some(self.with_code(0).raise(Flags::INEXACT.union(Flags::UNDERFLOW)));
        }
        let stops_at_zero = random.is_none() && matches!(self.rounding(), Round::TowardZero | Round::Up);
        if stops_at_zero && !format.is_signed() { Some(self.with_code(0).raise(Flags::INVALID)) } else { None }
    }

    /// Cuts `exact` at the last place of `binade`. Gives the magnitude, what was cut off, and
    /// whether to add one. Below the format's range the magnitude wraps, which keeps its low bits.
    #[inline(always)]
    const fn truncate(self, exact: Exact, binade: i32, random: Option<u32>) -> (u128, Discarded, bool) {
        let format = self.format();
        let (kept, discarded) = exact.split((format.precision() as i32 - binade).saturating_add(exact.binade));
        // The leading bit of `kept` adds the last 1 to the exponent field.
        let magnitude = (((binade + format.bias() - 1) as u128) << format.fraction_bits()).wrapping_add(kept);
        let increment = match random {
            Some(random) => ((discarded >> 32) as u32).overflowing_add(random).1,
            None => self.rounding().increments(exact.negative, self.is_odd(kept as u8, magnitude as u8), discarded),
        };
        (magnitude, discarded, increment)
    }

    #[inline(always)]
    const fn is_odd(self, significand: u8, magnitude: u8) -> bool {
        1 & if matches!(self.format().parity(), Parity::Code) { magnitude } else { significand } != 0
    }

    /// Whether a value below the smallest normal one is tiny (IEEE 754-2019, 7.5).
    #[inline(always)]
    const fn is_tiny(self, exact: Exact, random: Option<u32>) -> bool {
        let format = self.format();
        // Only a significand of all ones, one binade down, can round up to the smallest normal value.
        random.is_some()
            || matches!(self.tininess(), Tininess::BeforeRounding)
            || exact.binade < format.min_exponent() - 1
            || exact.high.leading_ones() < format.precision()
            || !self.truncate(exact, exact.binade, None).2
    }

    /// The result of a finite value that rounds past the largest one (IEEE 754-2019, 7.4).
    #[inline]
    pub(crate) const fn overflowed(self, negative: bool, stochastic: bool) -> Rounded {
        let format = self.format();
        let away = stochastic || self.rounding().increments(negative, true, u64::MAX);
        let away = if self.has_extended_reals() { self.projects_beyond(away) } else { away };
        let code = match self.overflow() {
            Overflow::Ieee if away => format.beyond_code(negative),
            _ => format.encode(negative, format.largest_magnitude()),
        };
        Rounded { value: Float::from_code(format, code), flags: Flags::OVERFLOW.union(Flags::INEXACT) }
    }
}

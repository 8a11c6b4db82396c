//! When an answer passes for the expected one: exactly, as another NaN, or within a bound in ulps.

use alloc::format;

use super::checker::unsupported;
use super::signature::{Field, rank};
use super::{Answer, Case, Checker};
use crate::error::{Error, ErrorKind};
use crate::format::{AllowedNans, Format, Round};
use crate::ops::Operation;
use crate::scalar::{Class, Context, Flags, Float};

/// An error is measured to at least this many bits after its point.
const SPARE_BITS: u32 = 24;

impl Checker {
    /// Also accepts a finite result within `ulps` units in the last place of the exact value, and has the
    /// [report](super::Report::accuracy) measure every error.
    ///
    /// The unit is the spacing of the target's values in the binade of the exact one. Infinity, NaN, an overflow and
    /// the sign of an exact zero must still be right. The flags inexact and underflow are not compared.
    ///
    /// # Errors
    ///
    /// If the bound is negative or NaN, if the result is not one float that is a rounded number, or if `f128` does
    /// not hold the target with 24 bits to spare.
    ///
    /// ```
    /// use everyfloat::conform::Checker;
    /// use everyfloat::{Format, Operation};
    ///
    /// let checker = Checker::new(Operation::Convert, Format::F32, Format::BF16).with_ulps(1.0)?;
    /// let report = checker.check_answers([([0x3F80_C000], 0x3F80)])?;
    /// assert!(report.passed() && report.accuracy().unwrap().largest() == 0.75);
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn with_ulps(self, ulps: f64) -> Result<Self, Error> {
        let (operation, target) = (self.signature.operation, self.signature.target);
        if ulps.is_nan() || ulps.is_sign_negative() {
            Err(Error::new(ErrorKind::Limit, format!("a bound in ulps must be 0 or more, not {ulps}")))
        } else if !self.signature.rounds_one_number() {
            Err(unsupported(format!("{operation} has no error in ulps: it does not round a number to one float")))
        } else if self.signature.format_with_guard_bits(SPARE_BITS).is_none() {
            Err(unsupported(format!("errors in ulps are measured in f128, which is too narrow for {target}")))
        } else {
            Ok(Self { ulps: Some(ulps.to_bits()), ..self })
        }
    }

    /// Also accepts a finite result whose error is at most `bound` times the exact value. The rest is as in
    /// [`with_ulps`](Self::with_ulps), and with both bounds either suffices.
    pub fn with_relative(self, bound: f64) -> Result<Self, Error> {
        if bound.is_nan() || bound.is_sign_negative() {
            return Err(Error::new(ErrorKind::Limit, format!("a relative bound must be 0 or more, not {bound}")));
        }
        Ok(Self { relative: Some(bound.to_bits()), ..self.with_ulps(self.ulps.map_or(0.0, f64::from_bits))? })
    }

    /// Whether the answer of `case` passes for `expected`.
    pub(super) fn accepts(&self, case: &Case, expected: &Answer) -> bool {
        (self.has_same_results(case, expected) || self.is_within_bound(case, expected))
            && self.has_right_flags(case, expected)
    }

    pub(super) fn has_same_results(&self, case: &Case, expected: &Answer) -> bool {
        let actual = &case.answer;
        !actual.has_stray_bits
            && !actual.is_unknown
            && actual.codes.len() == expected.codes.len()
            && (actual.codes == expected.codes || self.first_difference(case, expected).is_none())
    }

    /// An answer without flags has the right ones.
    pub(super) fn has_right_flags(&self, case: &Case, expected: &Answer) -> bool {
        let (Some(actual), Some(wanted)) = (case.answer.flags, expected.flags) else { return true };
        if actual == wanted {
            return true;
        }
        let mut optional = self.ignored_flags | Flags::INVALID.when(self.invalid_is_optional(&case.operands));
        if self.ulps.is_some() {
            // An approximation may pass the largest value where the exact one does not, and be clamped to it.
            let target = self.signature.target;
            let is_largest = rank(case.answer.float(target)) == target.largest_magnitude();
            optional |= Flags::INEXACT | Flags::UNDERFLOW | (Flags::OVERFLOW.when(is_largest) - wanted);
        }
        actual - optional == wanted - optional
    }

    /// IEEE 754 (7.2) leaves it to the implementation whether 0 × infinity + a quiet NaN raises invalid.
    fn invalid_is_optional(&self, operands: &[u128]) -> bool {
        let signature = self.signature;
        if !signature.operation.is_fused() || !signature.target.has_nan() || self.context.has_arithmetic_profile() {
            return false;
        }
        let [x, y, z] = [0, 1, 2].map(|index| signature.float(operands, index));
        let flushes = self.context.subnormals().flushes_inputs();
        let is_zero = |factor: Float| factor.is_zero() || flushes && factor.class() == Class::Subnormal;
        z.class() == Class::QuietNan && (is_zero(x) && y.is_infinite() || x.is_infinite() && is_zero(y))
    }

    /// The first result that differs, as its field, the expected code and the actual one.
    pub(super) fn first_difference(&self, case: &Case, expected: &Answer) -> Option<(Field, u128, u128)> {
        let mut matter = 0..usize::MAX;
        if let Some(block) = self.signature.block {
            matter = block.codes_that_matter(self.signature.floats(&case.operands), case.results());
        }
        let pairs =
            self.signature.results().zip(expected.codes.iter().zip(case.results())).take(matter.end).skip(matter.start);
        pairs.map(|(field, (&expected, &actual))| (field, expected, actual)).find(|&(field, expected, actual)| {
            let nan = |code| field.float(code).filter(|value| value.is_nan());
            expected != actual && !nan(expected).zip(nan(actual)).is_some_and(|nans| self.allows_nan(case, nans))
        })
    }

    fn allows_nan(&self, case: &Case, (expected, actual): (Float, Float)) -> bool {
        use Operation::{Abs, Copysign, MaxSelect, MinSelect, Neg};
        let is_canonical = |nan: Float| nan.to_bits() & !nan.format().sign_mask() == nan.format().nan_code(false, 0);
        let mut nan_operands = self.signature.floats(&case.operands).filter(|it| it.is_nan());
        match self.nans {
            _ if self.any_nan => true,
            AllowedNans::Exact => false,
            // IEEE 754 (6.2) has every operation that makes a NaN give a quiet one.
            AllowedNans::Any => actual.class() == Class::QuietNan || expected.class() == Class::SignallingNan,
            // The rest are WebAssembly's rules, in which these operations only move bits.
            _ if matches!(self.signature.operation, Neg | Abs | Copysign | MinSelect | MaxSelect) => false,
            _ if nan_operands.all(is_canonical) => is_canonical(actual),
            _ => actual.class() == Class::QuietNan,
        }
    }

    pub(super) fn is_within_bound(&self, case: &Case, expected: &Answer) -> bool {
        // Floats that are not negative have the order of their bits.
        self.errors(case, expected).is_some_and(|[in_ulps, relative]| {
            Some(in_ulps.to_bits()) <= self.ulps || Some(relative.to_bits()) <= self.relative
        })
    }

    /// The error, rounded up, if there is a bound. There is none unless the answer, the expected result and the exact
    /// value are all numbers. Nor is there one where the result should overflow, or where it is rightly flushed.
    pub(super) fn error_in_ulps(&self, case: &Case, expected: &Answer) -> Option<f64> {
        self.errors(case, expected).map(|[in_ulps, _]| in_ulps)
    }

    /// That error, and the one relative to the exact value if there is a bound on that.
    fn errors(&self, case: &Case, expected: &Answer) -> Option<[f64; 2]> {
        let (signature, target, actual) = (self.signature, self.signature.target, &case.answer);
        if self.ulps.is_none() || actual.codes.len() != 1 || actual.has_stray_bits {
            return None;
        }
        let (result, is_same) = (actual.float(target), actual.codes == expected.codes);
        let has_numbers = result.is_finite() && expected.float(target).is_finite();
        let is_flushed =
            expected.raises(Flags::UNDERFLOW) && (self.context.subnormals().flushes_results() || !target.has_zero());
        if !has_numbers || expected.raises(Flags::INVALID | Flags::OVERFLOW) || is_flushed && is_same {
            return None;
        }
        // Rounding to odd crosses no power of two, and no value that has a bit less.
        let wide = signature.format_with_guard_bits(SPARE_BITS)?;
        let exact = signature.rounded_into(self.context, wide, Round::Odd, &case.operands).value;
        if !exact.is_finite() || exact.is_zero() && result.is_zero() && !is_same {
            return None;
        }
        let up = Context::new(Format::F128).with_rounding(Round::Up);
        let binade = up.ilogb(exact).unwrap_or(i32::MIN).max(target.min_exponent());
        let distance =
            if result.total_cmp(exact).is_gt() { up.sub(result, exact) } else { up.sub(exact, result) }.value;
        let double = up.with_format(Format::F64);
        let relative =
            self.relative.map_or(f64::INFINITY, |_| double.div(distance, up.abs(exact).value).value.to_f64());
        Some([double.scalbn(distance, target.precision() as i32 - 1 - binade).value.to_f64().abs(), relative.abs()])
    }
}

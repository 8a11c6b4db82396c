//! An exact sum of integers times powers of two.

use dashu_int::ops::UnsignedAbs;
use dashu_int::{IBig, Sign, UBig};

use crate::scalar::{Context, Exact, Rounded};

/// Worth `near` × 2^`exponent` + `far` × 2^`far_exponent`.
///
/// Terms of like size add in `near`, which needs no allocation. It moves to `far` when a term does not fit beside it.
#[derive(Default)]
pub(super) struct Total {
    near: i128,
    exponent: i32,
    far: IBig,
    far_exponent: i32,
}

/// `value` × 2^`shift`, if that leaves a bit to spare for a carry.
#[inline]
fn shifted(value: i128, shift: i32) -> Option<i128> {
    (value.unsigned_abs().leading_zeros() as i32 >= shift + 2).then(|| value << shift)
}

impl Total {
    /// Adds `integer` × 2^`exponent`.
    #[inline]
    pub fn add(&mut self, integer: i128, exponent: i32) {
        if integer == 0 {
            return;
        } else if self.near != 0 {
            let least = self.exponent.min(exponent);
            if let Some((x, y)) = shifted(self.near, self.exponent - least).zip(shifted(integer, exponent - least)) {
                return (self.near, self.exponent) = (x + y, least);
            }
            self.spill();
        }
        (self.near, self.exponent) = (integer, exponent);
    }

    /// Adds ±`a` × `b` × 2^`exponent`.
    #[inline]
    pub fn add_product(&mut self, negative: bool, a: u128, b: u128, exponent: i32) {
        if (a | b) >> 63 == 0 {
            let product = i128::from(a as i64) * i128::from(b as i64);
            self.add(if negative { -product } else { product }, exponent);
        } else {
            self.add_far(IBig::from_parts(negative.into(), UBig::from(a) * b), exponent);
        }
    }

    /// Adds another total.
    pub fn merge(&mut self, other: Self) {
        self.add(other.near, other.exponent);
        if !other.far.is_zero() {
            self.add_far(other.far, other.far_exponent);
        }
    }

    fn add_far(&mut self, integer: IBig, exponent: i32) {
        if exponent < self.far_exponent || self.far.is_zero() {
            self.far <<= (self.far_exponent - exponent).max(0) as usize;
            self.far_exponent = exponent;
        }
        self.far += integer << (exponent - self.far_exponent) as usize;
    }

    fn spill(&mut self) {
        let near = core::mem::take(&mut self.near);
        self.add_far(near.into(), self.exponent);
    }

    /// Multiplies by `significand` × 2^`exponent`.
    pub fn scale(&mut self, (significand, exponent): (u128, i32)) {
        self.spill();
        self.far *= significand;
        self.far_exponent += exponent;
    }

    /// The sum, over `significand` × 2^`exponent` if there is such a divisor, rounded once. Zero has no sign, so it
    /// gives `None`.
    #[inline(always)]
    pub fn round(&mut self, context: Context, divisor: Option<(u128, i32)>) -> Option<Rounded> {
        if self.far.is_zero() && divisor.is_none() {
            let exact = || Exact::new(self.near < 0, self.near.unsigned_abs(), self.exponent, false);
            return (self.near != 0).then(|| context.round_exact(exact()));
        }
        self.round_far(context, divisor)
    }

    fn round_far(&mut self, context: Context, divisor: Option<(u128, i32)>) -> Option<Rounded> {
        self.spill();
        let (negative, exponent) = (self.far.sign() == Sign::Negative, i64::from(self.far_exponent));
        let magnitude = Some((&self.far).unsigned_abs()).filter(|magnitude| !magnitude.is_zero())?;
        Some(match divisor {
            Some((divisor, by)) => context.round_ratio(negative, &magnitude, &divisor.into(), exponent - i64::from(by)),
            None => context.round_big(negative, &magnitude, exponent, false),
        })
    }
}

//! Estimates of trigonometric functions and their inverses. Each says what its error comes to.

use core::f64::consts;

use super::number::{Estimate, Number};
use crate::map::arithmetic::SHIFT;
use crate::vector::{Real, power_of_two};

pub(super) const ONE_OVER_PI: [f64; 2] = [consts::FRAC_1_PI, -1.967_867_667_518_248_6e-17];
const QUARTER_PI: [f64; 2] = [consts::FRAC_PI_4, 3.061_616_997_868_383e-17];

/// An angle is reduced up to this, where the fraction still lies within the range of the series.
const FARTHEST: f64 = power_of_two(40);

impl<const PAIR: bool, const FUSED: bool> Number<PAIR, FUSED> {
    /// With `x` × `factor` + `phase` = k + f for the nearest integer k: f, and a double whose sign is that of (-1)^k.
    ///
    /// The product is kept in two doubles, so f is within 2^-103 |x| beside the rounding of its own last sum.
    #[inline(always)]
    fn reduce(x: f64, factor: [f64; 2], phase: f64) -> (Self, f64) {
        let head = x * factor[0];
        let (shifted, tail) = (head + phase + SHIFT, Self::mad(x, factor[1], x.excess::<FUSED>(factor[0], head)));
        (Self::sum(head, phase - (shifted - SHIFT)) + tail, f64::from_bits(shifted.to_bits() << 63))
    }

    /// sin(π × `self`), from -1/2 to 1/2. ε.
    #[inline(always)]
    fn small_sinpi(self) -> Self {
        self * (self * self).sine_series()
    }

    /// The sine of `x` × `factor` + `phase` half turns.
    #[inline(always)]
    pub fn sine(x: f64, factor: [f64; 2], phase: f64) -> Estimate<PAIR, FUSED> {
        let (fraction, sign) = Self::reduce(x, factor, phase);
        let estimate = fraction.small_sinpi().times_sign(sign).within(2.0).plus_error(x.abs() * power_of_two(-101));
        estimate.near_identity(if (phase == 0.0) & (factor[0] != 1.0) { x } else { 1.0 }).doubted(x.abs() > FARTHEST)
    }

    /// The sine over the cosine, which is the sine of 1/2 - |f|. 2ε, and the error of f times the slope.
    #[inline(always)]
    pub fn tangent(x: f64, factor: [f64; 2]) -> Estimate<PAIR, FUSED> {
        let head = x * factor[0];
        let (rough, tail) =
            (head - (head + SHIFT - SHIFT), Self::mad(x, factor[1], x.excess::<FUSED>(factor[0], head)));
        // The tail comes last in both, so that neither loses it where it nearly cancels.
        let (fraction, rest) =
            (Self::sum(rough, tail), Self::sum(0.5, -rough.abs()) + -Self::of(tail).times_sign(rough).high);
        let value = fraction.small_sinpi() / rest.small_sinpi();
        let estimate =
            value.within(3.0).plus_error(Self::mad(value.high, value.high, 1.0) * x.abs() * power_of_two(-101));
        estimate
            .near_identity(if factor[0] != 1.0 { x } else { 1.0 })
            .doubted((x.abs() > FARTHEST) | (rest.high == 0.0))
    }

    /// The angle from 0 to π of the point (±`across`, `up`), whose coordinates are not negative and not both zero.
    ///
    /// It is a multiple of π/4 and an angle of up to π/8, which is at most as large as the sum: ε.
    #[inline(always)]
    pub fn angle(up: Self, across: Self, is_behind: bool) -> Self {
        let is_steep = up.high > across.high;
        let (small, large) = (up.or_if(is_steep, across), across.or_if(is_steep, up));
        let is_diagonal = small.high > large.high * (consts::SQRT_2 - 1.0);
        let z = small.or_if(is_diagonal, small - large) / large.or_if(is_diagonal, small + large);
        let eighths = if is_diagonal {
            1.0
        } else if is_steep {
            2.0
        } else {
            0.0
        };
        let turned = (z * (z * z).atan_series()).times_sign(if is_steep != is_behind { -1.0 } else { 1.0 });
        Self::constant(QUARTER_PI) * if is_behind { 4.0 - eighths } else { eighths } + turned
    }

    /// atan2(`y`, `x`) × `factor`.
    #[inline(always)]
    pub fn atan2(y: f64, x: f64, factor: [f64; 2]) -> Estimate<PAIR, FUSED> {
        // An infinity outweighs whatever is finite, and a point on the horizontal axis is as good as any other on it.
        let (has_infinity, unit) =
            (x.is_infinite() | y.is_infinite(), |it: f64| if it.is_infinite() { 1.0 } else { 0.0 });
        let (up, across) =
            if has_infinity { (unit(y), unit(x)) } else { (y.abs(), if y == 0.0 { 1.0 } else { x.abs() }) };
        let large = if up < across { across } else { up };
        let estimate =
            (Self::angle(Self::of(up), Self::of(across), x.is_sign_negative()) * Self::constant(factor)).within(2.0);
        (estimate.doubted(
            PAIR & !((large > power_of_two(-450)) & (large < power_of_two(450)))
                | PAIR & (up < power_of_two(-900)) & (up != 0.0),
        ))
        .settled((up == 0.0) & x.is_sign_positive(), 0.0, 0)
        .times_sign(y)
        .settled(x.is_nan() | y.is_nan(), f64::NAN, 0)
    }

    /// atan(`x`) × `factor`.
    #[inline(always)]
    pub fn atan(x: f64, factor: [f64; 2]) -> Estimate<PAIR, FUSED> {
        let up = Self::of(super::exponential::clamped(x.abs(), power_of_two(200)));
        let estimate = (Self::angle(up, Self::of(1.0), false) * Self::constant(factor)).times_sign(x).within(2.0);
        estimate.near_identity(if factor[0] == 1.0 { x } else { 1.0 })
    }

    /// asin(`x`) or acos(`x`), times `factor`, as the angle of a point on the unit circle.
    #[inline(always)]
    pub fn asin(x: f64, is_acos: bool, factor: [f64; 2]) -> Estimate<PAIR, FUSED> {
        let (size, other) = (Self::of(x.abs()), (Self::sum(1.0, -x) * Self::sum(1.0, x)).root());
        let angle = Self::angle(size.or_if(is_acos, other), other.or_if(is_acos, size), is_acos & (x < 0.0));
        let estimate = (angle * Self::constant(factor)).times_sign(if is_acos { 0.0 } else { x }).within(2.0);
        estimate.near_identity(if !is_acos & (factor[0] == 1.0) { x } else { 1.0 }).settled(
            !(x.abs() <= 1.0),
            f64::NAN,
            0,
        )
    }
}

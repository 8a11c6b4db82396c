//! Estimates of exponentials, logarithms, and the functions that are built from those. Each says what its error comes to.

use core::f64::consts;

use super::number::{Estimate, Number};
use crate::map::arithmetic::SHIFT;
use crate::map::kernel::{DIVIDE_BY_ZERO, INEXACT, INWARD};
use crate::vector::{Real, power_of_two};

pub(super) const LN_2: [f64; 2] = [consts::LN_2, 2.319_046_813_846_299_6e-17];
pub(super) const LOG2_E: [f64; 2] = [consts::LOG2_E, 2.035_527_374_093_103_3e-17];
pub(super) const LOG2_10: [f64; 2] = [consts::LOG2_10, 1.661_617_516_973_592e-16];
pub(super) const LOG10_E: [f64; 2] = [consts::LOG10_E, 1.098_319_650_216_765e-17];
const THIRD_OF_LOG2_E: [f64; 2] = [0.480_898_346_962_987_8, 2.528_880_832_406_295_3e-17];

/// `x`, brought within ±`limit`. NaN stays NaN.
#[inline(always)]
pub(super) fn clamped(x: f64, limit: f64) -> f64 {
    let x = if x > limit { limit } else { x };
    if x < -limit { -limit } else { x }
}

impl<const PAIR: bool, const FUSED: bool> Number<PAIR, FUSED> {
    /// The powers of two are estimated up to 2^±this. In one double, a result there is beyond every `f32`.
    const REACH: f64 = if PAIR { 1000.0 } else { 300.25 };

    /// The nearest power of two to 2^`self`, and that minus 1 relative to it, which is within ε. An error in `self`, which
    /// is up to `REACH` times that of an operation, adds under ε/2.
    #[inline(always)]
    fn power_parts(self) -> (f64, Self) {
        let shifted = self.high + (SHIFT + 1023.0);
        let fraction = Self::constant([self.high - (shifted - (SHIFT + 1023.0)), self.low]).normalised();
        (f64::from_bits(shifted.to_bits() << 52), fraction * fraction.exp2_series())
    }

    /// 2^`self`, within ε, for an exponent within reach.
    #[inline(always)]
    fn power(self) -> Self {
        let (scale, rest) = self.power_parts();
        (rest + 1.0).scaled(scale)
    }

    /// 2^`self` - 1. Taking 1 away at most doubles the error of the series: 2.5ε.
    #[inline(always)]
    fn power_less_one(self) -> Self {
        let (scale, rest) = self.power_parts();
        rest.scaled(scale) + Self::sum(scale, -1.0)
    }

    /// What `finish` makes of 2^`self` and an error, for a result that is within a few binades of that power.
    #[inline(always)]
    pub fn any_power(self, finish: impl Fn(Self) -> Estimate<PAIR, FUSED>) -> Estimate<PAIR, FUSED> {
        let (size, near) = (self.high.abs(), Self::constant([clamped(self.high, Self::REACH), self.low]));
        finish(near.power())
            .doubted(PAIR & (size > Self::REACH))
            .beyond((self.high > 1032.0) | (self.high < -1085.0), self.high > 0.0)
    }

    /// 2^(`x` × `factor`). ε.
    #[inline(always)]
    pub fn exp(x: f64, factor: [f64; 2]) -> Estimate<PAIR, FUSED> {
        (Self::constant(factor) * clamped(x, 2000.0)).any_power(
            #[inline(always)]
            |power| power.within(2.0),
        )
    }

    /// e^`x` - 1 for an `x` within reach, which a far negative one is brought into. 2.5ε.
    #[inline(always)]
    fn small_expm1(x: f64) -> Self {
        (Self::constant(LOG2_E) * clamped(if x < -100.0 { -100.0 } else { x }, if PAIR { 690.0 } else { 200.0 }))
            .power_less_one()
    }

    /// For an estimate of about e^`size`, which was computed from no more than 690.
    #[inline(always)]
    fn grown(self, size: f64, epsilons: f64) -> Estimate<PAIR, FUSED> {
        self.within(epsilons).doubted(PAIR & (size > 690.0)).beyond(size > 712.0, true)
    }

    #[inline(always)]
    pub fn expm1(x: f64) -> Estimate<PAIR, FUSED> {
        Self::small_expm1(x).grown(x, 4.0).near_identity(x)
    }

    /// 1/(1 + e^-x). ε.
    #[inline(always)]
    pub fn logistic(x: f64) -> Estimate<PAIR, FUSED> {
        let shrunk = (Self::constant(LOG2_E)
            * -clamped(if x > 100.0 { 100.0 } else { x }, if PAIR { 600.0 } else { 200.0 }))
        .power();
        (Self::of(1.0) / (shrunk + 1.0)).within(2.0).doubted(PAIR & (x < -600.0)).beyond(x < -750.0, false)
    }

    /// With g = e^|x| - 1, it is (g + g/(g + 1))/2, or for cosh (g + 1 + 1/(g + 1))/2. No term is negative: 2.5ε.
    #[inline(always)]
    pub fn sinh_or_cosh(x: f64, is_cosh: bool) -> Estimate<PAIR, FUSED> {
        let less_one = Self::small_expm1(x.abs());
        let (power, one) = (less_one + 1.0, Self::of(1.0));
        let twice = less_one.or_if(is_cosh, power) + less_one.or_if(is_cosh, one) / power;
        let estimate = twice.scaled(0.5).grown(x.abs(), 4.0).times_sign(if is_cosh { 0.0 } else { x });
        estimate.near_identity(if is_cosh { 1.0 } else { x })
    }

    /// g/(g + 2), where g = e^(2|x|) - 1. 2.5ε.
    #[inline(always)]
    pub fn tanh(x: f64) -> Estimate<PAIR, FUSED> {
        let less_one = (Self::constant(LOG2_E).scaled(2.0) * clamped(x.abs(), 40.0)).power_less_one();
        (less_one / (less_one + 2.0)).times_sign(x).within(4.0).near_identity(x)
    }

    /// The exponent k and the factor 2^-k that take a positive normal double to within a factor of √2 of 1.
    #[inline(always)]
    fn binade(x: f64) -> (f64, f64) {
        let field = x.to_bits().wrapping_add(1.0_f64.to_bits() - consts::FRAC_1_SQRT_2.to_bits()) >> 52;
        (f64::from_bits(field | SHIFT.to_bits()) - (SHIFT + 1023.0), f64::from_bits(2046_u64.wrapping_sub(field) << 52))
    }

    /// k ln 2 + 2 atanh z, for z = `excess`/(`excess` + 2). The sum at most doubles the error of the series: 2ε.
    #[inline(always)]
    fn log_of_parts(exponent: f64, excess: Self) -> Self {
        let z = excess / (excess + 2.0);
        Self::constant(LN_2) * exponent + z * (z * z).atanh_series()
    }

    /// The natural logarithm of a positive, finite double.
    #[inline(always)]
    fn plain_log(x: f64) -> Self {
        // The extreme binades of doubles are moved inward first.
        let (x, lift) = match () {
            () if PAIR & (x < power_of_two(-1000)) => (x * power_of_two(100), 100.0),
            () if PAIR & (x > power_of_two(1000)) => (x * power_of_two(-100), -100.0),
            () => (x, 0.0),
        };
        let (exponent, factor) = Self::binade(x);
        Self::log_of_parts(exponent - lift, Self::of(x * factor - 1.0))
    }

    /// log(1 + `self`), from above -1 up to 2^1000.
    #[inline(always)]
    pub fn plain_log1p(self) -> Self {
        let sum = self + 1.0;
        let (exponent, factor) = Self::binade(sum.high);
        Self::log_of_parts(exponent, (sum.scaled(factor) + -1.0).or_if(exponent == 0.0, self))
    }

    /// log(`x`) × `factor`. The ends of the domain, and 1, are patched.
    #[inline(always)]
    pub fn log(x: f64, factor: [f64; 2]) -> Estimate<PAIR, FUSED> {
        (Self::plain_log(x) * Self::constant(factor)).within(3.0).settled(
            !((x > 0.0) & (x < f64::INFINITY)),
            f64::NAN,
            0,
        )
    }

    #[inline(always)]
    pub fn log1p(x: f64) -> Estimate<PAIR, FUSED> {
        Self::of(x).plain_log1p().within(3.0).near_identity(x).doubted(x > power_of_two(1000)).settled(
            !(x > -1.0),
            f64::NAN,
            0,
        )
    }

    /// log1p(|x| + x²/(1 + √(1 + x²))), whose terms are positive. 2ε, like the next two.
    #[inline(always)]
    pub fn asinh(x: f64) -> Estimate<PAIR, FUSED> {
        let square = Self::product(x, x);
        let estimate = (square / ((square + 1.0).root() + 1.0) + x.abs()).plain_log1p().times_sign(x).within(3.0);
        estimate.near_identity(x).doubted(x.abs() > power_of_two(450))
    }

    #[inline(always)]
    pub fn acosh(x: f64) -> Estimate<PAIR, FUSED> {
        let excess = Self::sum(x, -1.0);
        let estimate = (excess + (excess * Self::sum(x, 1.0)).root()).plain_log1p().within(3.0);
        estimate.doubted(x > power_of_two(450)).settled(!(x >= 1.0), f64::NAN, 0)
    }

    #[inline(always)]
    pub fn atanh(x: f64) -> Estimate<PAIR, FUSED> {
        let estimate = (Self::of(2.0 * x.abs()) / Self::sum(1.0, -x.abs()))
            .normalised()
            .plain_log1p()
            .scaled(0.5)
            .times_sign(x)
            .within(3.0);
        estimate.near_identity(x).settled(!(x.abs() < 1.0), f64::NAN, 0)
    }

    /// |x|^y is 2^t for t = y log2 |x|. The logarithm's relative error of 2ε makes one of under 1.4 |t| ε in the power.
    #[inline(always)]
    fn plain_pow(size: f64, y: Self) -> Estimate<PAIR, FUSED> {
        let exponent = Self::plain_log(size) * y;
        exponent.any_power(
            #[inline(always)]
            |power| power.within(2.0 + 1.5 * clamped(exponent.high, Self::REACH).abs()),
        )
    }

    #[inline(always)]
    pub fn cbrt(x: f64) -> Estimate<PAIR, FUSED> {
        let estimate = Self::plain_pow(x.abs(), Self::constant(THIRD_OF_LOG2_E)).times_sign(x);
        estimate.settled(!(x.is_finite() & (x != 0.0)), x, 0)
    }

    /// With `limit`, a larger `y` may have been cut down to that.
    #[inline(always)]
    pub fn pow(x: f64, y: f64, limit: f64) -> Estimate<PAIR, FUSED> {
        let (size, is_whole) = (x.abs(), y.whole_part() == y);
        let sign = if is_whole & ((0.5 * y).whole_part() != 0.5 * y) { x } else { 0.0 };
        let (is_extreme, grows) = ((size == 0.0) | size.is_infinite() | y.is_infinite(), (size > 1.0) == (y > 0.0));
        let is_one = (y == 0.0) | (size == 1.0) & (is_whole | (x == 1.0));
        Self::plain_pow(size, Self::constant(LOG2_E) * clamped(y, power_of_two(100)))
            .settled((x < 0.0) & !is_whole, f64::NAN, 0)
            .settled(is_extreme, if grows { f64::INFINITY } else { 0.0 }, 0)
            .settled(grows & (size == 0.0) & y.is_finite(), f64::INFINITY, DIVIDE_BY_ZERO)
            .settled(is_one, 1.0, 0)
            .times_sign(sign)
            .doubted(y.abs() == limit)
            .settled(x.is_nan() | y.is_nan(), f64::NAN, 0)
            .doubted((x.is_nan() | y.is_nan()) & is_one)
    }

    /// A few roundings, which ε covers. One double takes Newton's step from an `f32` that is within 2^-23, which leaves 2^-45.
    #[inline(always)]
    pub fn rsqrt(x: f64) -> Estimate<PAIR, FUSED> {
        if !PAIR {
            let rough = f64::from(1.0 / (x as f32).root());
            return Self::of(rough * Self::mad(-0.5 * x, rough * rough, 1.5)).within(1.0);
        }
        let (lifted, back) = if x < power_of_two(-900) { (x * power_of_two(200), power_of_two(100)) } else { (x, 1.0) };
        (Self::of(1.0) / Self::of(lifted).root()).scaled(back).within(1.0).doubted(x > power_of_two(1000))
    }

    /// A few roundings, which ε covers.
    #[inline(always)]
    pub fn hypot(x: f64, y: f64) -> Estimate<PAIR, FUSED> {
        let (large, small) = if x.abs() < y.abs() { (y.abs(), x.abs()) } else { (x.abs(), y.abs()) };
        let has_infinity = x.is_infinite() | y.is_infinite();
        (Self::product(x, x) + Self::product(y, y))
            .root()
            .within(1.0)
            .doubted(PAIR & !((large > power_of_two(-450)) & (large < power_of_two(450))))
            .settled(has_infinity | (small == 0.0), large, 0)
            .settled(x.is_nan() | y.is_nan(), f64::NAN, 0)
            .doubted((x.is_nan() | y.is_nan()) & has_infinity)
    }

    /// Below 1/2, erf has its series, and erfc is above it. From there on erfc is a product with an error of 2.5ε, and erf
    /// is above that. So taking either from 1 adds little. In one double, erf has one series up to 4, beyond which every
    /// result is nearest to 1.
    #[inline(always)]
    pub fn erf(x: f64, is_complement: bool) -> Estimate<PAIR, FUSED> {
        if !PAIR && !is_complement {
            let estimate = (Self::of(Self::mad(0.125 * x, x, -1.0)).whole_erf_series() * x).within(2.0);
            return estimate.settled(x.abs() > 4.0, 1.0_f64.signed_like(x), INEXACT | INWARD).doubted(x.is_infinite());
        }
        let size = clamped(
            x.abs(),
            if !is_complement | (x < 0.0) {
                8.0
            } else if PAIR {
                24.5
            } else {
                14.0
            },
        );
        let (square, inverse) = (Self::product(size, size), Self::of(1.0) / Self::sum(size, 4.0));
        let tail = (square * -Self::constant(LOG2_E)).power() * inverse * (inverse.scaled(-8.0) + 1.0).erfc_series();
        let is_small = size < 0.5;
        let part =
            tail.or_if(is_small, square.erf_series() * size).times_sign(if is_small == is_complement { -x } else { x });
        let offset = match (is_complement, is_small) {
            (false, true) => 0.0,
            (false, false) => 1.0_f64.signed_like(x),
            (true, true) => 1.0,
            (true, false) => 1.0 - 1.0_f64.signed_like(x),
        };
        (part + offset).within(4.0).doubted(PAIR & is_complement & (x > 24.5)).beyond(is_complement & (x > 27.5), false)
    }
}

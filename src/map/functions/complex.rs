//! Estimates of complex products, quotients and functions. Parts that are not moderate go to the scalar operation.

use super::exponential::LOG2_E;
use super::number::{Estimate, Number};
use super::trigonometric::ONE_OVER_PI;
use crate::map::kernel::Lane;
use crate::vector::power_of_two;

type Parts<const PAIR: bool, const FUSED: bool> = [Estimate<PAIR, FUSED>; 2];

impl<const PAIR: bool, const FUSED: bool> Number<PAIR, FUSED> {
    #[inline(always)]
    fn if_moderate<const N: usize>([re, im]: Parts<PAIR, FUSED>, operands: [f64; N]) -> Parts<PAIR, FUSED> {
        let (mut are_moderate, mut total) = (true, 0.0);
        for part in operands {
            are_moderate &= !PAIR | (part.abs() > power_of_two(-200)) | (part == 0.0);
            total += part.abs();
        }
        are_moderate &= total < power_of_two(200);
        [re.doubted(!are_moderate | re.value.high.is_nan()), im.doubted(!are_moderate | im.value.high.is_nan())]
    }

    /// `a` × `b` + `c` × `d`, times `factor`. The products are exact, and only a pair's sum of them may lose more than a
    /// rounding. `flips` is all ones when rounding down, which gives a zero its sign.
    #[inline(always)]
    fn sum_of_products([a, b, c, d]: [f64; 4], factor: Option<Self>, flips: u64) -> Estimate<PAIR, FUSED> {
        let (first, second) = (Self::product(a, b), Self::product(c, d));
        let lost = if PAIR { (first.high.abs() + second.high.abs()) * power_of_two(-100) } else { 0.0 };
        let estimate = match factor {
            Some(factor) => ((first + second) * factor).within(0.01).plus_error(lost * factor.high),
            None => (first + second).within(0.01).plus_error(lost),
        };
        let zero = (first.high.flipped(flips) + second.high.flipped(flips)).flipped(flips);
        let is_zero = (zero == 0.0) & (first.low == -second.low) & factor.is_none_or(|it| it.high < f64::INFINITY);
        estimate.settled(is_zero, zero, 0)
    }

    #[inline(always)]
    pub fn complex_mul([a, b]: [f64; 2], [c, d]: [f64; 2], flips: u64) -> Parts<PAIR, FUSED> {
        Self::if_moderate(
            [Self::sum_of_products([a, c, -b, d], None, flips), Self::sum_of_products([a, d, b, c], None, flips)],
            [a, b, c, d],
        )
    }

    #[inline(always)]
    pub fn complex_div([a, b]: [f64; 2], [c, d]: [f64; 2], flips: u64) -> Parts<PAIR, FUSED> {
        let factor = Some(Self::of(1.0) / (Self::product(c, c) + Self::product(d, d)));
        Self::if_moderate(
            [Self::sum_of_products([a, c, b, d], factor, flips), Self::sum_of_products([b, c, -a, d], factor, flips)],
            [a, b, c, d],
        )
    }

    /// One part is t = √((|z| + |re|)/2), and the other |im|/2t. Nothing cancels.
    #[inline(always)]
    pub fn complex_sqrt([re, im]: [f64; 2]) -> Parts<PAIR, FUSED> {
        let large = ((Self::product(re, re) + Self::product(im, im)).root() + re.abs()).scaled(0.5).root();
        let small = Self::of(0.5 * im.abs()) / large;
        Self::if_moderate(
            [
                large.or_if(re < 0.0, small).within(1.0).settled((im == 0.0) & (re < 0.0), 0.0, 0),
                small.or_if(re < 0.0, large).times_sign(im).within(1.0).settled((im == 0.0) & (re > 0.0), im, 0),
            ],
            [re, im],
        )
    }

    /// e^re times the cosine and the sine of im, whose errors add.
    #[inline(always)]
    pub fn complex_exp([re, im]: [f64; 2]) -> Parts<PAIR, FUSED> {
        let size = Self::exp(re, LOG2_E).value;
        let (cosine, sine) = (Self::sine(im, ONE_OVER_PI, 0.5), Self::sine(im, ONE_OVER_PI, 0.0));
        Self::if_moderate([size.times_wave(re, cosine), size.times_wave(re, sine).settled(im == 0.0, im, 0)], [re, im])
    }

    #[inline(always)]
    fn times_wave(self, exponent: f64, wave: Estimate<PAIR, FUSED>) -> Estimate<PAIR, FUSED> {
        (self * wave.value)
            .within(2.0)
            .plus_error(self.high * wave.error)
            .doubted((exponent.abs() > 200.0) | !wave.is_open())
    }

    /// Half of log1p(|z|² - 1), whose operand is off by the rounding of a sum near 1, and the angle.
    #[inline(always)]
    pub fn complex_log([re, im]: [f64; 2]) -> Parts<PAIR, FUSED> {
        let norm = Self::product(re, re) + Self::product(im, im);
        let lost = power_of_two(if PAIR { -100 } else { -51 }) * (1.0 + 1.0 / norm.high);
        let size =
            (norm + -1.0).plain_log1p().scaled(0.5).within(3.0).plus_error(lost).doubted(norm.high < power_of_two(-20));
        Self::if_moderate([size, Self::atan2(im, re, [1.0, 0.0])], [re, im])
    }
}

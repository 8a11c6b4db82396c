//! The other functions, from the kernels. Each says what its error comes to.
//!
//! An operand outside the domain gives `None`. An exact result needs no care, because it is never trusted.

use super::kernels::LOG2_E;
use super::number::Estimate;
use super::rounding::Enclosure;
use super::word::Word;

const LOG2_10: (u128, i32) = (0xD49A_784B_CD1B_8AFE_492B_F6FF_4DAF_DB4C, 1);
const LOG10_E: (u128, i32) = (0xDE5B_D8A9_3728_7195_355B_AAAF_AD33_DC32, -2);
const ONE_OVER_PI: (u128, i32) = (0xA2F9_836E_4E44_1529_FC27_57D1_F534_DDC0, -2);
const THIRD_OF_LOG2_E: (u128, i32) = (0xF638_4EE1_D01F_EBA4_FE0A_A915_E17C_5361, -2);

impl<W: Word> Estimate<W> {
    /// ε
    pub fn exp10(self) -> Option<Self> {
        (self * Self::constant(LOG2_10)).exp2()
    }

    /// ε
    pub fn logistic(self) -> Option<Self> {
        Some(Self::one() / ((-self).exp()?.beside_one() + Self::one()))
    }

    /// As `log`.
    pub fn log2(self) -> Option<Enclosure<W>> {
        Some(self.log()?.map(|log| log * Self::constant(LOG2_E)))
    }

    /// As `log`.
    pub fn log10(self) -> Option<Enclosure<W>> {
        Some(self.log()?.map(|log| log * Self::constant(LOG10_E)))
    }

    /// 2^t, where t = y log2 x. The logarithm's error makes one of mε, where m is |y|/2, or less than |t| if x is near 1.
    /// With the exponential's, that is under 3.5ε if m < 2, and at most doubles with m.
    #[inline(always)]
    pub fn pow(self, y: Self) -> Option<Enclosure<W>> {
        // The bit of y that is worth 1, and those below it.
        let units = || y.significand.top().checked_shl(y.binade as u32).unwrap_or(0);
        if self.negative && (y.binade < 0 || units() << 1 != 0) {
            return None;
        }
        let log = self.abs().log()?.estimate;
        let t = log * (y * Self::constant(LOG2_E));
        let lost = if log.binade < -6 { t.binade } else { y.binade - 1 };
        Some(Enclosure { estimate: t.exp2()?.with_sign(self.negative && units() != 0), lost_bits: lost.max(0) as u32 })
    }

    /// 1.2ε, as for `pow`.
    pub fn cbrt(self) -> Option<Self> {
        Some((self.abs().log()?.estimate * Self::constant(THIRD_OF_LOG2_E)).exp2()?.with_sign(self.negative))
    }

    /// A few u.
    pub fn hypot(self, other: Self) -> Option<Self> {
        Some((self * self + other * other).sqrt())
    }

    /// 1.4ε
    #[inline(always)]
    pub fn sin(self) -> Option<Self> {
        Self::sine(self.negative, self.radians_to_turns()?, 0)
    }

    /// 1.4ε
    #[inline(always)]
    pub fn cos(self) -> Option<Self> {
        Self::sine(false, self.radians_to_turns()?, 1)
    }

    /// 2.8ε
    pub fn tan(self) -> Option<Self> {
        let turns = self.radians_to_turns()?;
        Some(Self::sine(self.negative, turns, 0)? / Self::sine(false, turns, 1)?)
    }

    /// 1.4ε
    pub fn sinpi(self) -> Option<Self> {
        if self.binade < -8 {
            Some(self.small_sinpi())
        } else {
            Self::sine(self.negative, self.half_turns_to_turns()?, 0)
        }
    }

    /// 1.4ε
    pub fn cospi(self) -> Option<Self> {
        Self::sine(false, self.half_turns_to_turns()?, 1)
    }

    /// 2.8ε
    pub fn tanpi(self) -> Option<Self> {
        Some(self.sinpi()? / self.cospi()?)
    }

    /// acos|x| = 2 asin √((1 - |x|)/2), for |x| from 1/2 up to 1. ε.
    #[inline(always)]
    fn small_acos(self) -> Option<Self> {
        let rest = || Self::from_fixed(false, W::leading(self.significand.widen().wrapping_neg()), -2);
        (self.binade == -1).then(|| rest().sqrt().small_asin().scale(1))
    }

    /// 2ε, since acos|x| is at most twice asin|x| where it is used.
    pub fn asin(self) -> Option<Self> {
        Some(if self.binade < -1 {
            self.small_asin()
        } else {
            (-self.small_acos()?).plus_pi(true).with_sign(self.negative)
        })
    }

    /// ε
    pub fn acos(self) -> Option<Self> {
        if self.binade < -1 {
            return Some((-self.small_asin()).plus_pi(true));
        }
        let angle = self.small_acos()?;
        Some(angle.or_if(self.negative, (-angle).plus_pi(false)))
    }

    /// 1.6ε
    #[inline(always)]
    pub fn atan(self) -> Option<Self> {
        Some(if self.binade < 2 { self.moderate_atan() } else { self.large_atan().with_sign(self.negative) })
    }

    /// ε, since the angle from the nearest axis is no larger than the result.
    pub fn atan2(self, x: Self) -> Option<Self> {
        let (large, small, steep) = x.abs().sorted(self.abs());
        let angle = (small / large).small_atan();
        let turned = angle.with_sign(steep != x.negative).plus_pi(steep);
        Some(angle.or_if(steep | x.negative, turned).with_sign(self.negative))
    }

    /// As `asin`, and so on for the three that follow.
    pub fn asinpi(self) -> Option<Self> {
        Some(self.asin()? * Self::constant(ONE_OVER_PI))
    }

    pub fn acospi(self) -> Option<Self> {
        Some(self.acos()? * Self::constant(ONE_OVER_PI))
    }

    pub fn atanpi(self) -> Option<Self> {
        Some(self.atan()? * Self::constant(ONE_OVER_PI))
    }

    pub fn atan2pi(self, x: Self) -> Option<Self> {
        Some(self.atan2(x)? * Self::constant(ONE_OVER_PI))
    }

    /// 2.2ε, which is cosh/sinh at 1/2. Below that, the terms have the same sign.
    pub fn sinh(self) -> Option<Self> {
        let twice = if self.binade < -1 { self.expm1()? - (-self).expm1()? } else { self.exp()? - (-self).exp()? };
        Some(twice.scale(-1))
    }

    /// ε
    pub fn cosh(self) -> Option<Self> {
        Some((self.exp()? + (-self).exp()?).scale(-1))
    }

    /// 2.1ε. From 4 on it is g/(g + 2), where g = e^(-2|x|) - 1 is so near -1 that the exponential's error hardly counts.
    #[inline(always)]
    pub fn tanh(self) -> Option<Self> {
        if self.binade < 2 {
            return Some(self.moderate_tanh());
        }
        let shrunk = self.with_sign(true).scale(1).exp()?.beside_one() - Self::one();
        let sum = Self { negative: false, significand: shrunk.to_fixed(1).flip_if(true), binade: 0 };
        Some((shrunk / sum).with_sign(self.negative))
    }

    /// As `log`. From 2^-10 on, a few u are small beside the result. Below, the operand of `log1p` has positive terms.
    pub fn asinh(self) -> Option<Enclosure<W>> {
        let (square, one) = (self * self, Self::one());
        let root = (square + one).sqrt();
        let log =
            if self.binade < -10 { (self.abs() + square / (root + one)).log1p() } else { (self.abs() + root).log() };
        Some(log?.map(|log| log.with_sign(self.negative)))
    }

    /// As `log`, like the next: nothing cancels but an operand's exact difference from 1.
    pub fn acosh(self) -> Option<Enclosure<W>> {
        let one = Self::one();
        let excess = (!self.negative && self.binade >= 0 && self != one).then(|| self - one)?;
        (excess + (excess * (self + one)).sqrt()).log1p()
    }

    pub fn atanh(self) -> Option<Enclosure<W>> {
        let size = (self.binade < 0).then_some(self.abs())?;
        Some((size.scale(1) / (Self::one() - size)).log1p()?.map(|log| log.scale(-1).with_sign(self.negative)))
    }

    /// ε, since erfc(1) is a fifth of erf(1).
    pub fn erf(self) -> Option<Self> {
        if self.binade < 0 {
            return Some(self.small_erf());
        }
        Some((Self::one() - self.large_erfc()?.beside_one()).with_sign(self.negative))
    }

    /// 5.4ε, which is erf(1)/erfc(1), and exceeds 4ε by a bit.
    pub fn erfc(self) -> Option<Enclosure<W>> {
        let erfc = match self.binade {
            ..0 => Self::one() - self.small_erf(),
            _ if self.negative => (Self::one() - self.large_erfc()?.scale(-1).beside_one()).scale(1),
            _ => self.large_erfc()?,
        };
        Some(Enclosure { estimate: erfc, lost_bits: 1 })
    }
}

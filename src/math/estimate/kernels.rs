//! Reducing an argument to a curve. `None` leaves an operand to the next stage.

use core::hint::select_unpredictable as select;

use super::curves::{ASIN, ATAN, ERF, ERFC, EXP2, EXPM1, LOG, LOG1P, Piece, SINE, TANH, evaluate};
use super::number::Estimate;
use super::rounding::Enclosure;
use super::word::Word;

pub(super) const LOG2_E: (u128, i32) = (0xB8AA_3B29_5C17_F0BB_BE87_FED0_691D_3E88, 0);
const PI: u128 = 0xC90F_DAA2_2168_C234_C4C6_628B_80DC_1CD1;
const LN_2: u128 = 0xB172_17F7_D1CF_79AB_C9E3_B398_03F2_F6AF;

/// 1/2π, with two words before the point. It is long enough to reduce any `f64`.
#[rustfmt::skip]
static TURNS_PER_RADIAN: [u64; 21] = [
    0, 0, 0x28BE60DB9391054A, 0x7F09D5F47D4D3770, 0x36D8A5664F10E410, 0x7F9458EAF7AEF158, 0x6DC91B8E909374B8,
    0x01924BBA82746487, 0x3F877AC72C4A69CF, 0xBA208D7D4BAED121, 0x3A671C09AD17DF90, 0x4E64758E60D4CE7D,
    0x272117E2EF7E4A0E, 0xC7FE25FFF7816603, 0xFBCBC462D6829B47, 0xDB4D9FB3C9F2C26D, 0xD3D18FD9A797FA8B,
    0x5D49EEB1FAF97C5E, 0xCF41CE7DE294A4BA, 0x9AFED7EC47E35742, 0x1580CC11BF1EDAEA,
];

impl<W: Word> Estimate<W> {
    #[inline(always)]
    fn times_curve(self, curve: &[Piece], position: W) -> Self {
        Self::from_fixed(self.negative, self.significand.mul_high(evaluate(curve, position)), self.binade + 1)
    }

    /// x times a curve that is centred on zero. ε.
    #[inline(always)]
    fn near_zero(self, curve: &[Piece]) -> Self {
        let centre = W::leading((curve.len() as u128) << (128 - 9));
        self.times_curve(curve, self.to_fixed(0).flip_if(self.negative).wrapping_add(centre))
    }

    /// x times a curve of |x|, which must be below 4.
    #[inline(always)]
    fn below_four(self, curve: &[Piece; 4 * 256]) -> Self {
        let fixed = self.to_fixed(2);
        self.times_curve(&curve[256 * (fixed.top() >> 62) as usize..], fixed << 2)
    }

    /// ε, and under ε/2 from an error of a few u in x, which is multiplied by 2^`RANGE` at most.
    #[inline(always)]
    pub fn exp2(self) -> Option<Self> {
        if self.binade >= W::RANGE as i32 {
            return None;
        }
        let fixed = self.to_fixed(W::RANGE + 1).flip_if(self.negative);
        let whole = (fixed.top() as i64 >> (63 - W::RANGE)) as i32;
        let half = evaluate(&EXP2, fixed << (W::RANGE + 1));
        // Only a power within ε of 1 or 2 is estimated outside that binade.
        (half.top() >> 62 == 1).then_some(Self { negative: false, significand: half << 1, binade: whole })
    }

    /// ε
    #[inline(always)]
    pub fn exp(self) -> Option<Self> {
        // Only fixed point is made of the product, so its top bit need not be set.
        let significand = self.significand.mul_high(W::leading(LOG2_E.0));
        Self { significand, ..self.scale(LOG2_E.1 + 1) }.exp2()
    }

    /// 2.6ε: from 1/2 on, e^x/|e^x - 1| is below that.
    #[inline(always)]
    pub fn expm1(self) -> Option<Self> {
        Some(if self.binade < -1 { self.near_zero(&EXPM1) } else { self.exp()?.beside_one() - Self::one() })
    }

    /// Raises a number that is below 2^-63 to that binade. If it is added to 1 or 2, no result of up to 60 bits rounds
    /// differently for that, and the sum is then far enough from 1 or 2 to be trusted.
    #[inline(always)]
    pub(super) fn beside_one(self) -> Self {
        Self { binade: self.binade.max(-63), ..self }
    }

    /// Within 1/32 of 1 the error is a relative ε. Elsewhere log(2^k m) = k ln 2 + log m is over 2^-6, with an absolute
    /// error of ε/2, and of 2 + |k| units from the fixed point. That is about 2ε of a result that is at least 1/4.
    #[inline(always)]
    pub fn log(self) -> Option<Enclosure<W>> {
        let fraction = self.significand << 1;
        if self.negative || self.binade.unsigned_abs() >> W::RANGE != 0 {
            return None;
        }
        if (-2..1).contains(&(self.binade << 5 | (fraction.top() >> 59) as i32)) {
            // The difference is exact for an operand, and otherwise off by u.
            return (self != Self::one()).then(|| (self - Self::one()).near_zero(&LOG1P).into());
        }
        let less_half = W::leading((1_u128 << (126 - W::RANGE)).wrapping_neg());
        let whole = W::leading(LN_2 >> (W::RANGE + 1)).times(self.binade).wrapping_add(less_half);
        let (negative, sum) = (self.binade < 0, whole.wrapping_add(evaluate(&LOG, fraction) >> W::RANGE));
        let log = Self::from_fixed(negative, sum.flip_if(negative), W::RANGE as i32);
        Some(Enclosure { estimate: log, lost_bits: (-2 - log.binade).max(0) as u32 })
    }

    /// As `log`. From 1/16 on, the error of 1 + x is small beside the result.
    #[inline(always)]
    pub fn log1p(self) -> Option<Enclosure<W>> {
        match self.binade {
            ..-4 => Some(self.near_zero(&LOG1P).into()),
            0.. if self.negative => None,
            _ => (self + Self::one()).log(),
        }
    }

    /// |x|/2π modulo 1, within 2 units, for an operand x (Payne and Hanek). The bits of 1/2π that would give whole
    /// turns are skipped.
    #[inline(always)]
    pub(super) fn radians_to_turns(self) -> Option<W> {
        let start = usize::try_from(self.binade - 63 + 128).ok()?;
        let words = TURNS_PER_RADIAN.get(start / 64..start / 64 + 4)?;
        let product = |index: usize| {
            let pair = u128::from(words[index]) << 64 | u128::from(words[index + 1]);
            u128::from(self.significand.top()) * (pair << (start % 64) >> 64)
        };
        Some(W::leading((product(0) << 64).wrapping_add(product(1))).wrapping_add(W::leading(product(2) >> 64)))
    }

    /// |x|/2 modulo 1, within a unit.
    #[inline(always)]
    pub(super) fn half_turns_to_turns(self) -> Option<W> {
        match self.binade {
            ..=0 => Some(self.scale(-1).to_fixed(0)),
            1..64 => Some(self.significand << self.binade as u32),
            _ => None,
        }
    }

    /// The sine of `turns` + `quadrants`/4, negated if `negate`. The distance to the nearest zero, in quadrants, is off by
    /// 12 units at most. It must be so large that this is under 0.4ε, which makes 1.4ε.
    #[inline(always)]
    pub(super) fn sine(negate: bool, turns: W, quadrants: u32) -> Option<Self> {
        let turns = turns.wrapping_add(W::leading(u128::from(quadrants) << 126));
        let distance = (turns << 2).flip_if((turns << 1).has_top_bit());
        if distance < W::leading(1 << (128 - W::BITS + W::ACCURACY + 5)) {
            return None;
        }
        Some(Self::from_fixed(negate != turns.has_top_bit(), distance.mul_high(evaluate(&SINE, distance)), 1))
    }

    /// sin(πx) for |x| < 1/2. ε.
    #[inline(always)]
    pub(super) fn small_sinpi(self) -> Self {
        self.scale(2).times_curve(&SINE, self.scale(1).to_fixed(0))
    }

    /// asin(x) for |x| ≤ 1/2. ε.
    #[inline(always)]
    pub(super) fn small_asin(self) -> Self {
        self.times_curve(&ASIN, self.scale(1).up_to_one())
    }

    /// atan(x) for |x| ≤ 1. ε.
    #[inline(always)]
    pub(super) fn small_atan(self) -> Self {
        self.times_curve(&ATAN, self.up_to_one())
    }

    /// atan(x) for |x| < 4. 1.6ε.
    #[inline(always)]
    pub(super) fn moderate_atan(self) -> Self {
        self.below_four(&ATAN)
    }

    /// tanh(x) for |x| < 4. 2.1ε.
    #[inline(always)]
    pub(super) fn moderate_tanh(self) -> Self {
        self.below_four(&TANH)
    }

    /// atan|x| = π/2 - atan(1/|x|), for |x| ≥ 1. The second term is no larger than the result: ε.
    #[inline(always)]
    pub(super) fn large_atan(self) -> Self {
        let ratio = (Self::one() / self).up_to_one();
        Self::from_fixed(false, W::leading(PI) - ratio.mul_high(evaluate(&ATAN, ratio)), 0)
    }

    /// The magnitude as a position. 1, or a few u more, takes the last.
    #[inline(always)]
    fn up_to_one(self) -> W {
        if self.binade < 0 { self.to_fixed(0) } else { W::leading(u128::MAX) }
    }

    /// π plus this angle, or π/2 plus it if `half`. The sum must lie from 1/2 to 4.
    #[inline(always)]
    pub(super) fn plus_pi(self, half: bool) -> Self {
        let axis = select(half, W::leading(PI >> 1), W::leading(PI));
        Self::from_fixed(false, axis.wrapping_add(self.to_fixed(2).flip_if(self.negative)), 1)
    }

    /// erf(x) for |x| < 1. ε.
    #[inline(always)]
    pub(super) fn small_erf(self) -> Self {
        self.times_curve(&ERF, self.to_fixed(0))
    }

    /// erfc|x| for |x| ≥ 1. 5ε.
    #[inline(always)]
    pub(super) fn large_erfc(self) -> Option<Self> {
        let curve = ERFC.get(256 * self.binade as usize..256 * (self.binade as usize + 1))?;
        Some((-(self * self)).exp()?.times_curve(curve, self.significand << 1).scale(-self.binade))
    }
}

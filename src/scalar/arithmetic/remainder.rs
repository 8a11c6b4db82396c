//! The two remainders. Both are exact, and are rounded only into a format narrower than their operands'.

use core::hint::select_unpredictable as select;

use super::digits::{SHORT_DIGIT_BITS, next_digit, short_digit};
use super::term::Term;
use super::wide::Wide;
use crate::format::Format;
use crate::scalar::unpack::Normal;
use crate::scalar::{Context, Float, Kind, Rounded};

impl Context {
    /// IEEE 754's remainder: `a - n × b`, for the integer n nearest to `a / b`, and even in a tie.
    ///
    /// ```
    /// use everyfloat::{Context, Float, Format};
    ///
    /// let (context, [a, b]) = (Context::new(Format::F32), [7.0_f32, 2.0].map(Float::from));
    /// assert_eq!(context.remainder(a, b).value.to_f32(), -1.0);
    /// assert_eq!(context.fmod(a, b).value.to_f32(), 1.0);
    /// ```
    #[inline(always)]
    pub fn remainder(self, a: Float, b: Float) -> Rounded {
        self.reduce(a, b, true)
    }

    /// C's `fmod` and Rust's `%`: `a - n × b`, where n is `a / b` rounded toward zero.
    #[inline(always)]
    pub fn fmod(self, a: Float, b: Float) -> Rounded {
        self.reduce(a, b, false)
    }

    #[inline(always)]
    fn reduce(self, a: Float, b: Float, to_nearest: bool) -> Rounded {
        let widen = |x: Normal| Normal {
            negative: x.negative,
            significand: u128::from(x.significand) << 64,
            exponent: x.exponent - 64,
        };
        if let Some(x) = self.own_normal(a)
            && let Some(y) = self.own_normal(b)
            && x.exponent - y.exponent < 64
        {
            return self.reduce_once(a, widen(x), widen(y), to_nearest);
        }
        self.reduce_any(a, b, to_nearest)
    }

    /// For a quotient of one digit. The significands end in zeros, so halving one twice is exact.
    #[inline(always)]
    fn reduce_once(self, dividend: Float, a: Normal<u128>, b: Normal<u128>, to_nearest: bool) -> Rounded {
        let Ok(shift) = u32::try_from(a.exponent - b.exponent + 1) else {
            let is_own = dividend.format() == self.format();
            return if is_own { self.with_code(dividend.to_bits()) } else { self.pack(dividend.unpack()) };
        };
        let (half, divisor) = (a.significand >> 1, b.significand >> 1);
        // What is left is counted as `divisor` is, in units of twice the last place of `b`.
        let (digit, left) = if shift <= SHORT_DIGIT_BITS {
            short_digit(half >> 1, shift, divisor)
        } else {
            let (digit, left) = next_digit(half >> (64 - shift), (half << shift) as u64, b.significand);
            (digit, left >> 1)
        };
        if left == 0 {
            return self.zero(a.negative);
        }
        let lacking = divisor - left;
        let overshoot = to_nearest & (left | u128::from(digit & 1) > lacking);
        Term::new(a.negative != overshoot, select(overshoot, lacking, left), b.exponent + 1).round(self)
    }

    #[inline(never)]
    fn reduce_any(self, a: Float, b: Float, to_nearest: bool) -> Rounded {
        match self.known_to_be(Format::F128) {
            Some(quad) => quad.reduce_wide(a, b, to_nearest),
            None => self.reduce_wide(a, b, to_nearest),
        }
    }

    #[inline(always)]
    fn reduce_wide(self, a: Float, b: Float, to_nearest: bool) -> Rounded {
        if let Some((x, y)) = self.wide_pair(a, b)
            && x.exponent - y.exponent < 64
        {
            return self.reduce_once(a, x, y, to_nearest);
        }
        self.reduce_unpacked(a, b, to_nearest)
    }

    /// Takes any operands. It is apart from `reduce_any`, whose quick path would otherwise pay for its registers.
    #[inline(never)]
    fn reduce_unpacked(self, a: Float, b: Float, to_nearest: bool) -> Rounded {
        let (x, y) = (self.operand(a), self.operand(b));
        match (x.kind, y.kind) {
            (Kind::Nan { .. }, _) | (_, Kind::Nan { .. }) => self.first_nan(&[a, b]),
            (Kind::Infinite, _) | (_, Kind::Zero) => self.invalid(),
            (Kind::Zero, _) | (_, Kind::Infinite) => self.pack(x),
            (Kind::Finite { significand: m, exponent: e }, Kind::Finite { significand: n, exponent: f }) => {
                let (dividend, divisor) = (Term::new(x.negative, m, e).aligned(0), Term::new(false, n, f).aligned(0));
                match remainder(dividend, divisor, to_nearest) {
                    Term { significand: Wide([0, 0, 0]), .. } => self.zero(x.negative),
                    term => term.round(self),
                }
            }
        }
    }
}

/// Both significands have their top bits set.
fn remainder(a: Term<u128>, b: Term<u128>, to_nearest: bool) -> Term<Wide> {
    // What is left and whether the quotient is odd, in halves of the divisor's last place.
    let (left, odd) = match a.exponent - b.exponent {
        ..-1 => return a.widen(),
        -1 => (Wide::from(a.significand), false),
        gap => {
            let mut odd = a.significand >= b.significand;
            let mut left = if odd { a.significand - b.significand } else { a.significand };
            for done in (0..gap).step_by(64) {
                let kept = 64 - (gap - done).min(64);
                let (digit, rest) = next_digit(left >> kept, (left << (64 - kept)) as u64, b.significand);
                (odd, left) = (digit & 1 != 0, rest);
            }
            (Wide::from(left) << 1, odd)
        }
    };
    let half = Wide::from(b.significand);
    let overshoot = to_nearest && (left > half || (left == half && odd));
    let significand = if overshoot { (half << 1) - left } else { left };
    Term { negative: a.negative != overshoot, significand, exponent: b.exponent - 1 }
}

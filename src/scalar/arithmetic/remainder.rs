//! The two remainders. Both are exact, and are rounded only into a format narrower than their operands'.

use super::divide::next_digit;
use super::term::Term;
use super::wide::Wide;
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
    pub fn remainder(self, a: Float, b: Float) -> Rounded {
        self.reduce(a, b, true)
    }

    /// C's `fmod` and Rust's `%`: `a - n × b`, where n is `a / b` rounded toward zero.
    pub fn fmod(self, a: Float, b: Float) -> Rounded {
        self.reduce(a, b, false)
    }

    fn reduce(self, a: Float, b: Float, to_nearest: bool) -> Rounded {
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
                let (digit, rest) = next_digit(left, b.significand, (gap - done).min(64) as u32);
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

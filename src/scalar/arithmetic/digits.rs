//! Quotients and square roots of integers, a word at a time. The operands decide no branch, except rare ones.
//!
//! A square root reads its `square` as m = `square` / 2^128, which lies in [1/4, 1), and works in fixed point. The suffix of
//! a name says how many of its word's bits lie before the point: `root_u1` is worth `root_u1` / 2^63. The upper half of a
//! product adds those counts. A *unit* is 2^-64, the last place of the finished root.
//!
//! | step | gives | short of √m by less than |
//! | --- | --- | --- |
//! | `RECIPROCAL_ROOTS` | 1/√m, from a tangent | 2^-17.4 of it |
//! | `rough_root` | √m and 1/√m, by a step of Goldschmidt's iteration | 2^31 units |
//! | `refined_root` | √m, by a step of Newton's method | 2 units |
//! | `settled_root` | √m rounded down, by a look at the remainder | 1 unit |

use core::hint::select_unpredictable as select;

use crate::scalar::unpack::rarely;

#[inline(always)]
const fn mul_high(a: u64, b: u64) -> u64 {
    ((a as u128 * b as u128) >> 64) as u64
}

/// One step of long division: (`high` × 2^64 + `low`) over `divisor`, and what is left.
///
/// The divisor has its top bit set and exceeds `high`. A digit estimated from the divisor's top word is then at most 2
/// too large (Knuth, 4.3.1, Theorem B).
#[inline(always)]
pub(super) fn next_digit(high: u128, low: u64, divisor: u128) -> (u64, u128) {
    let top = divisor >> 64;
    let digit = if high >> 64 < top { (high / top) as u64 } else { u64::MAX };
    let left = high - u128::from(digit) * top;
    let (left_low, borrow) =
        (left << 64 | u128::from(low)).overflowing_sub(u128::from(digit) * u128::from(divisor as u64));
    // Only a digit that was capped leaves more than a word, and then it is right.
    let too_large = borrow && left >> 64 == 0;
    let (once, carry) = left_low.overflowing_add(select(too_large, divisor, 0));
    let still = too_large & !carry;
    (digit - u64::from(too_large) - u64::from(still), once.wrapping_add(select(still, divisor, 0)))
}

/// The most bits that `short_digit` gives.
pub(super) const SHORT_DIGIT_BITS: u32 = 30;

/// `dividend` × 2^`bits` over `divisor`, and what is left, by one division of words.
///
/// The divisor exceeds the dividend and has exactly one leading zero, which is room for a remainder of twice its size. The
/// estimate divides by a number of 63 - `bits` bits that is too large by at most 1. So it is short by under
/// 2^(2 × `bits` - 61) before it is cut, and seldom by a whole 1 after.
#[inline(always)]
pub(super) fn short_digit(dividend: u128, bits: u32, divisor: u128) -> (u64, u128) {
    let digit = (dividend >> 64) as u64 / (((divisor >> 64) as u64 >> bits) + 1);
    let left = (dividend << (bits % 64)).wrapping_sub(divisor.wrapping_mul(digit.into()));
    if left >= divisor {
        rarely();
        return (digit + 1, left - divisor);
    }
    (digit, left)
}

/// `dividend` × 2^128 over `divisor`, and what is left. The divisor is the greater, and has its top bit set.
#[inline(always)]
pub(super) fn double_word_quotient(dividend: u128, divisor: u128) -> (u128, u128) {
    let (high, left) = next_digit(dividend, 0, divisor);
    let (low, left) = next_digit(left, 0, divisor);
    (u128::from(high) << 64 | u128::from(low), left)
}

/// The top bits of m that choose an entry of the table.
const INDEX_BITS: u32 = 9;

/// For each 1/512 of m from 1/4 on, the tangent to 1/√m at its centre: its height at the left end, and how far it falls
/// by the right end. Both have one bit before the point and 31 after.
///
/// At a relative distance d from the centre, the tangent is low by about 3d²/8 of the height. The most that d can be is
/// half an entry over 1/4, or 2^-8, which gives 2^-17.4.
static RECIPROCAL_ROOTS: [(u32, u32); 1 << INDEX_BITS] = {
    let mut table = [(0, 0); 1 << INDEX_BITS];
    let mut index = table.len() / 4;
    while index < table.len() {
        // The centre is at m = `odd` / 1024. The slope there is -`height` / 2m, which over 1/512 is -`height` / `odd`.
        let odd = 2 * index as u128 + 1;
        let height = ((1 << (2 * 31 + INDEX_BITS + 1)) / odd).isqrt();
        let fall = height / odd;
        table[index] = ((height + fall / 2) as u32, fall as u32);
        index += 1;
    }
    table
};

/// The square root rounded down, and what is left. One of the top two bits must be set.
#[inline(always)]
pub(crate) fn word_root(square: u128) -> (u64, u128) {
    settled_root(square, refined_root(square, rough_root(square)))
}

/// The square root to its leading `bits` bits, which are under 64, and whether anything is left after those.
///
/// It stops at the first estimate that is far enough from every number of so few bits.
#[inline(always)]
pub(super) fn leading_root(square: u128, bits: u32) -> (u64, bool) {
    // The true root is at least the estimate, and less than `shortfall` above it. If no number of `bits` bits lies in that
    // range, the two share their leading bits, and something is left after those.
    let decides = |root: u64, shortfall: u64| root.wrapping_add(shortfall) & u64::MAX >> bits > shortfall;
    let rough = rough_root(square);
    if decides(rough.0, ROUGH_SHORTFALL) {
        return (rough.0, true);
    }
    let refined = refined_root(square, rough);
    if decides(refined, REFINED_SHORTFALL) {
        return (refined, true);
    }
    let (root, left) = settled_root(square, refined);
    (root, left != 0)
}

/// Goldschmidt's step takes a relative error of e to one of -1.5e². From the table's 2^-17.4 that is 2^-34.1, or under
/// 2^30 units. The truncations and the margin add fewer than 100 more.
const ROUGH_SHORTFALL: u64 = 1 << 31;

/// Newton's step takes 2^-34.1 to 1.5 × 2^-68.2, which is under 0.1 units, and its last truncation adds under 1.
const REFINED_SHORTFALL: u64 = 2;

/// √m with no bit before the point, too small by less than `ROUGH_SHORTFALL`, and 1/√m with one.
#[inline(always)]
fn rough_root(square: u128) -> (u64, u64) {
    const THREE_U2: u64 = 3 << 62;
    /// Taking this off the factor outweighs what the truncations add to it, so that both results are too small.
    const MARGIN: u64 = 32;
    let m_u0 = (square >> 64) as u64;
    let (start, fall) = RECIPROCAL_ROOTS[(m_u0 >> (64 - INDEX_BITS)) as usize];
    // The 32 bits after the index say how far along the entry m lies.
    let along = (m_u0 >> (32 - INDEX_BITS)) as u32;
    let reciprocal_u1 = (u64::from(start) << 32) - u64::from(fall) * u64::from(along);
    let root_u1 = mul_high(m_u0, reciprocal_u1);
    // The step multiplies both by (3 - root × reciprocal) / 2. Reading the difference with one bit before the point halves it.
    let factor_u1 = THREE_U2 - MARGIN - mul_high(root_u1, reciprocal_u1);
    let (root_u2, reciprocal_u2) = (mul_high(root_u1, factor_u1), mul_high(reciprocal_u1, factor_u1));
    (root_u2 << 2, reciprocal_u2 << 1)
}

/// Adds (m - root²) × reciprocal / 2 to the rough root, which leaves it too small by less than `REFINED_SHORTFALL`.
#[inline(always)]
fn refined_root(square: u128, (root_u0, reciprocal_u1): (u64, u64)) -> u64 {
    // The remainder is under 2 × `ROUGH_SHORTFALL` units, or 2^-32, so 2^32 times as much fits a word.
    const SCALE: u32 = ROUGH_SHORTFALL.ilog2() + 1;
    let scaled_remainder_u0 = ((square - u128::from(root_u0) * u128::from(root_u0)) >> SCALE) as u64;
    // The product has one bit before the point. Reading it with none halves it.
    root_u0 + (mul_high(scaled_remainder_u0, reciprocal_u1) >> (64 - SCALE))
}

/// The root rounded down and the remainder, from a `root` that is right or 1 too small.
#[inline(always)]
fn settled_root(square: u128, root: u64) -> (u64, u128) {
    let (left, step) = (square - u128::from(root) * u128::from(root), 2 * u128::from(root) + 1);
    let short = left >= step;
    (root + u64::from(short), left - select(short, step, 0))
}

/// The square root of `high` × 2^128 + `low` × 2^64 and any less, strictly within 1. One of the top two bits must be set.
///
/// It is a step of Newton's method from the top word's root, which overshoots by less than 1, and is then cut.
#[inline(always)]
pub(crate) fn near_double_word_root(high: u128, low: u64) -> u128 {
    let (top, left) = word_root(high);
    let step = (left << 63 | u128::from(low >> 1)) / u128::from(top);
    (u128::from(top) << 64).saturating_add(step)
}

#[cfg(test)]
mod tests {
    use dashu_int::UBig;
    use dashu_int::ops::DivRem;

    use super::*;

    /// Words with long runs of ones and zeros, and others.
    fn words() -> impl Iterator<Item = u64> + Clone {
        let runs = (0..64).step_by(9).flat_map(|shift| [1 << shift, u64::MAX << shift, u64::MAX >> shift]);
        runs.chain((0..12_u64).map(|n| n.wrapping_mul(0x9E37_79B9_7F4A_7C15)))
    }

    fn double_words() -> impl Iterator<Item = u128> + Clone {
        words().flat_map(|high| words().map(move |low| u128::from(high) << 64 | u128::from(low)))
    }

    #[test]
    fn digits_are_those_of_big_integers() {
        for divisor in double_words().map(|it| it | 1 << 127) {
            for high in double_words().step_by(11).flat_map(|it| [it % divisor, divisor - 1 - (it >> 64)]) {
                let (digit, left) = next_digit(high, high as u64, divisor);
                let expected = ((UBig::from(high) << 64) + high as u64).div_rem(UBig::from(divisor));
                assert_eq!((digit.into(), left.into()), expected, "{high:X} over {divisor:X}");
            }
        }
    }

    #[test]
    fn short_digits_are_those_of_big_integers() {
        for divisor in double_words().map(|it| it >> 1 | 1 << 126) {
            for dividend in double_words().step_by(29).flat_map(|it| [it % divisor, divisor - 1 - (it >> 64)]) {
                for bits in [0, 1, 7, SHORT_DIGIT_BITS] {
                    let (digit, left) = short_digit(dividend, bits, divisor);
                    let expected = (UBig::from(dividend) << bits as usize).div_rem(UBig::from(divisor));
                    assert_eq!((digit.into(), left.into()), expected, "{dividend:X} and {bits} bits over {divisor:X}");
                }
            }
        }
    }

    #[test]
    fn roots_are_those_of_the_standard_library() {
        // The table is worst at the ends of an entry, and the truncations count most at its centre.
        let marks = (256..=1024_u128).map(|mark| mark << 118);
        let near = marks
            .flat_map(|mark| words().flat_map(move |it| [mark.wrapping_sub(it.into()), mark | u128::from(it) << 50]));
        let squares = near.chain(double_words()).filter(|square| square >> 126 != 0);
        for square in squares.flat_map(|it| [it, it.isqrt().pow(2), (it.isqrt().pow(2) - 1).max(1 << 126)]) {
            let root = square.isqrt();
            assert_eq!(word_root(square), (root as u64, square - root * root), "{square:X}");
            assert!(root as u64 - rough_root(square).0 < ROUGH_SHORTFALL - 1, "{square:X}");
            for bits in [2, 25, 32, 54, 61, 63] {
                let cut = |root: u64, sticky: bool| (root >> (64 - bits), sticky || root << bits != 0);
                let (leading, sticky) = leading_root(square, bits);
                assert_eq!(cut(leading, sticky), cut(root as u64, root * root != square), "{square:X} to {bits} bits");
            }
        }
    }
}

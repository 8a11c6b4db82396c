//! The one approximation: a polynomial for each 1/256 of an interval. `build/curves.rs` makes them, and fails unless
//! every one is within an absolute ε/2, or ε for `ERFC`.
//!
//! | curve | of | x from | position |
//! | --- | --- | --- | --- |
//! | `EXP2` | 2^(x - 1) | 0 to 1 | x |
//! | `EXPM1` | (e^x - 1)/x | -1/2 to 1/2 | x + 1/2 |
//! | `LOG` | log(x) + 1/2 | 1 to 2 | x - 1 |
//! | `LOG1P` | log(1 + x)/x | -1/16 to 1/16 | x + 1/16 |
//! | `SINE` | sin(πx/2)/2x | 0 to 1 | x |
//! | `ASIN` | asin(x)/x | 0 to 1/2 | 2x |
//! | `ATAN` | atan(x)/x | 0 to 4 | x |
//! | `TANH` | tanh(x)/x | 0 to 4 | x |
//! | `ERF` | erf(x)/x | 0 to 1 | x |
//! | `ERFC`, from piece 256b | 2^b e^(x²) erfc(x) | 2^b to 2^(b + 1), up to 32 | x/2^b - 1 |
//!
//! `ERFC` is above 1/4, so its relative error is 4ε. Past 1, `ATAN` falls to 0.33 and `TANH` to 0.249, which makes 1.6ε and
//! 2.1ε. Otherwise the curves are at least 1/2, and their relative error is ε. None has a slope above 1.
//! A function that is zero at zero is divided by x, so that it keeps its relative accuracy there.

use super::word::Word;

/// A polynomial in the distance from the piece's centre, which runs from -1/2 to 1/2: its constant term in units of
/// 2^-127, and its other coefficients in units of 2^-71. It fills a cache line.
#[repr(align(64))]
pub(super) struct Piece(u128, [i64; 6]);

include!(concat!(env!("OUT_DIR"), "/curves.rs"));

/// The value at a `position` from 0 to 1, with one bit before the point.
///
/// The terms go in pairs, for a shorter chain of products than Horner's scheme has. A pair is off by 1.75 units, from its two
/// coefficients and its cut product. The first pair counts a half. The rest come to 3.2 units with their own cut, and count
/// an eighth. The cut distance adds a half, and the cut powers next to nothing: under 2.5 units in all.
#[inline(always)]
pub(super) fn evaluate<W: Word>(curve: &[Piece], position: W) -> W {
    let Piece(constant, coefficients) = &curve[(position.top() >> 56) as usize];
    let product = |a: i64, b: i64| i128::from(a) * i128::from(b);
    let mul_high = |a, b| (product(a, b) >> 64) as i64;
    let distance = (position << 8).top() as i64 ^ i64::MIN;
    let square = mul_high(distance, distance);
    let pair = |index: usize| coefficients[index] + mul_high(distance, coefficients[index + 1]);
    let rest = if W::IS_WIDE { pair(2) + mul_high(square, pair(4)) } else { pair(2) };
    let rise = product(distance, pair(0)) + product(mul_high(distance, square), rest);
    W::leading(*constant).wrapping_add(W::leading((rise >> 8) as u128))
}

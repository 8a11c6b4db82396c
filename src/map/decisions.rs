//! The kernels whose results are not floats: comparisons, exponents, and rounding to integers.
//!
//! Each returns the flags that its tile raises, and `WRONG` if its NaN operands need a closer look. Its answers for the
//! unusual cases are the scalar operation's.

use super::arithmetic::{SHIFT, split, to_whole};
use super::kernel::{Constants, INEXACT, INVALID, Kernel, Lane, OUTSIDE, WRONG, kernel, switch, when};
use crate::format::Round;
use crate::ops::{Function, Operation};
use crate::scalar::{Context, Float};
use crate::vector::power_of_two;

#[derive(Clone, Copy)]
pub(super) struct Decision {
    pub kernel: Kernel,
    /// One to try first, which gives up by returning `OUTSIDE`.
    pub quick: Option<Kernel>,
    pub constants: Constants,
    /// The bits that the kernel writes for each result.
    pub stride: u32,
    /// Whether every NaN operand needs the scalar operation, and not only a signalling one.
    pub doubts_nans: bool,
}

/// The kernel for results of `width` bits, which is at most 64.
pub(super) fn decision<T: Lane>(operation: Operation, context: Context, width: u32) -> Option<Decision> {
    let (mut constants, mut doubts_nans) = (Constants { width, ..Constants::default() }, false);
    let (infinity, nan, mut quick) = (f64::INFINITY, f64::NAN, None);
    let (kernel, stride): (Kernel, u32) = match operation.function() {
        Function::Comparison(_) if operation == Operation::TotalOrder => {
            doubts_nans = true;
            (
                kernel!(<T::Raw, u8, 0> |_, [a, b, _]| {
                    let (a, b) = (T::read(a), T::read(b));
                    let rank = |x: T| x.bits() ^ ((T::word(0) - T::top(x.bits())) | T::of(-0.0).bits());
                    (u8::from(rank(a) <= rank(b)), when(a.is_nan() | b.is_nan(), WRONG))
                }),
                8,
            )
        }
        Function::Comparison(compare) => {
            let results = [1.0, 2.0, 3.0, nan].map(|x| compare(context, x.into(), 2.0_f64.into()));
            constants.answers = results.map(|it| it.value.into());
            constants.answers[3] |= u64::from(if results[3].flags.is_empty() { WRONG } else { INVALID }) << 8;
            (
                kernel!(<T::Raw, u8, 0> |k, [a, b, _]| {
                    let (a, b, [less, equal, greater, unordered]) = (T::read(a), T::read(b), k.answers);
                    let pick = |condition: bool, answer: u64| if condition { T::word(answer) } else { T::word(0) };
                    let answer = T::note(pick(a < b, less) | pick(a == b, equal) | pick(a > b, greater) | pick(a.is_nan() | b.is_nan(), unordered));
                    (answer as u8, answer >> 8)
                }),
                8,
            )
        }
        Function::ToSigned(convert) | Function::ToUnsigned(convert) => {
            let answer = |x: f64| convert(context, Float::from(x), width).value[0];
            constants.answers = [answer(-infinity), answer(infinity), answer(nan), 0];
            constants.switches = [operation == Operation::ToSigned, context.rounding() == Round::Up].map(switch);
            macro_rules! in_mode {
                (|$k:pat_param, $x:ident| $whole:expr) => {
                    match width {
                        ..=32 => (kernel!(<T::Raw, [u8; 4], 0> |k, [x, ..]| {
                            let ($k, $x) = (k, T::read(x));
                            let (word, flags) = to_integer::<T, false>($x, $whole, k);
                            ((word as u32).to_le_bytes(), flags)
                        }), 32),
                        _ => (kernel!(<T::Raw, [u8; 8], 0> |k, [x, ..]| {
                            let ($k, $x) = (k, T::read(x));
                            let (word, flags) = to_integer::<T, true>($x, $whole, k);
                            (word.to_le_bytes(), flags)
                        }), 64),
                    }
                };
            }
            // A small integer is in the low bits of a lane, once a constant is added.
            macro_rules! small {
                ($mode:ident, $integer:ty, $size:literal) => {
                    kernel!(<T::Raw, [u8; $size], 0> |k, [x, ..]| {
                        let (x, shift) = (T::read(x), T::of(1.5 * power_of_two(T::PRECISION as i32 - 1)));
                        let whole = to_whole(x, Round::$mode);
                        let fits = (whole >= T::of(k.factor[0])) & (whole < T::of(k.factor[1]));
                        let word = T::note((whole + shift).bits() - shift.bits()) as i32 as $integer;
                        let flags = T::word(when(whole != x, INEXACT).into()) | T::word(when(!fits, OUTSIDE).into());
                        ((word & (u64::MAX >> (64 - k.width)) as $integer).to_le_bytes(), T::note(flags))
                    }) as Kernel
                };
            }
            let is_signed = operation == Operation::ToSigned;
            let past = power_of_two((width as i32 - i32::from(is_signed)).min(22));
            constants.factor = [if is_signed { -past } else { 0.0 }, past];
            quick = match (context.rounding(), width) {
                (Round::NearestEven, ..=32) => Some(small!(NearestEven, i32, 4)),
                (Round::NearestEven, _) => Some(small!(NearestEven, i64, 8)),
                (Round::TowardZero, ..=32) => Some(small!(TowardZero, i32, 4)),
                (Round::TowardZero, _) => Some(small!(TowardZero, i64, 8)),
                _ => None,
            };
            match context.rounding() {
                Round::NearestEven => in_mode!(|_, x| to_whole(x, Round::NearestEven)),
                Round::TowardZero => in_mode!(|_, x| to_whole(x, Round::TowardZero)),
                mode => {
                    constants.rounding = mode;
                    // The rarer modes share a kernel, which computes them all and picks one.
                    in_mode!(|k, x| {
                        let directed = x.flipped(k.switches[1]).below().flipped(k.switches[1]);
                        let (away, odd) = (to_whole(x, Round::NearestAway), to_whole(x, Round::Odd));
                        if k.rounding == Round::NearestAway {
                            away
                        } else if k.rounding == Round::Odd {
                            odd
                        } else {
                            directed
                        }
                    })
                }
            }
        }
        Function::Exponent(_) | Function::Split(_) if width == 32 => {
            // These are the answers for zero or NaN and for an infinity, and what to take from the exponent of `frexp`.
            constants.answers = if operation == Operation::Ilogb { [1 << 31, i32::MAX as u64, 1, 0] } else { [0; 4] };
            (
                kernel!(<T::Raw, [u8; 4], 0> |k, [x, ..]| {
                    let (x, [lacking, infinite, less, _]) = (T::read(x).wide(), k.answers);
                    let finite = if x.is_infinite() { infinite as i32 } else { split(x).1 - less as i32 };
                    (if x.abs() > 0.0 { finite } else { lacking as i32 }.to_le_bytes(), 0)
                }),
                32,
            )
        }
        _ => return None,
    };
    Some(Decision { kernel, quick, constants, stride, doubts_nans })
}

/// The bits and the flags for `x`, which rounds to `whole`. The first switch says that the integer is signed.
#[inline(always)]
fn to_integer<T: Lane, const WIDE: bool>(
    x: T,
    whole: T,
    Constants { switches: [is_signed, _], width, answers, .. }: Constants,
) -> (u64, u32) {
    let past = power_of_two(width as i32 - i32::from(is_signed != 0));
    let fits = (whole >= T::of(if is_signed != 0 { -past } else { 0.0 })) & (whole < T::of(past));
    let flags = if fits { T::word(when(whole != x, INEXACT).into()) } else { T::word(INVALID.into()) };
    let ([below, above, nan, _], mask) = (answers, u64::MAX >> (64 - width));
    if !WIDE {
        // The integer is put together from two halves, each of which a shift brings into the low bits of a lane.
        let shift = T::of(1.5 * power_of_two(T::PRECISION as i32 - 1));
        let high = whole * T::of(power_of_two(-16)) + shift;
        let low = whole - (high - shift) * T::of(power_of_two(16)) + shift;
        let invalid = if x.is_nan() {
            T::word(nan)
        } else if x < T::of(0.0) {
            T::word(below)
        } else {
            T::word(above)
        };
        let word = if fits { (high.bits() << 16) + low.bits() - shift.bits() } else { invalid };
        return (T::note(word & T::word(mask)).into(), T::note(flags));
    }
    let (x, whole) = (x.wide(), whole.wide());
    let high = whole * power_of_two(-32) + SHIFT;
    let low = whole - (high - SHIFT) * power_of_two(32) + SHIFT;
    let word = (high.to_bits() << 32).wrapping_add(low.to_bits()).wrapping_sub(SHIFT.to_bits());
    let invalid = if x.is_nan() {
        nan
    } else if x < 0.0 {
        below
    } else {
        above
    };
    let fits = (whole >= if is_signed != 0 { -past } else { 0.0 }) & (whole < past);
    (if fits { word } else { invalid } & mask, T::note(flags))
}

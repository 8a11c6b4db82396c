//! The kernels of operations that the host computes exactly, or correctly rounded.
//!
//! An operation has up to two. The *plain* one is the host's instruction alone, and says only whether any result is not
//! ordinary. The *noting* one also finds the sign of each error, by an error-free transformation.

use super::kernel::{Constants, Kernel, Lane, WRONG, from_sum, kernel, note_for, note_for_exact, when};
use crate::format::Round;
use crate::ops::Operation;
use crate::vector::{Real, power_of_two};

/// What is known of an operation's results, beside what its kernels say.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Nature {
    /// Each is exact in its lane, and is a value of any format that holds the operands.
    Exact,
    /// As `Exact`, but it is inexact if it is not the operand.
    Integral,
    /// Each is rounded, unless it is tiny or an operand is zero or not finite.
    Sum,
    /// As `Sum`, but a tiny one is rounded too.
    Product,
    /// As `Product`, but the third operand is added, and so makes nothing exact by being zero.
    Fma,
    /// Nothing: the notes say all.
    Noted,
}

#[derive(Clone, Copy)]
pub(super) struct Kernels {
    pub nature: Nature,
    pub plain: Option<Kernel>,
    pub noting: Option<Kernel>,
    pub constants: Constants,
    /// Whether a NaN result is not just a NaN operand, made quiet.
    pub has_own_nans: bool,
    /// Whether a NaN operand may give a result that is not NaN.
    pub ignores_nans: bool,
}

impl Kernels {
    pub fn noted(kernel: Kernel, constants: Constants) -> Self {
        Self {
            nature: Nature::Noted,
            plain: None,
            noting: Some(kernel),
            constants,
            has_own_nans: false,
            ignores_nans: false,
        }
    }
}

/// The sign of `a` × `b` - `near`, and for doubles its exact value. It is NaN near the ends of their range.
#[inline(always)]
fn excess<T: Lane, const FUSED: bool>(a: T, b: T, near: T) -> T {
    if !T::IS_DOUBLE {
        // The factor keeps the least difference from becoming zero.
        return T::of((a.wide() * b.wide() - near.wide()) * power_of_two(300));
    }
    let is_moderate =
        |x: T, least: i32| (x.magnitude() > T::of(power_of_two(least))) & (x.magnitude() < T::of(power_of_two(995)));
    if is_moderate(a, -1022) & is_moderate(b, -1022) & is_moderate(near, -960) {
        a.excess::<FUSED>(b, near)
    } else {
        T::of(f64::NAN)
    }
}

#[inline(always)]
fn flipped<T: Lane>(value: T, flips: bool) -> T {
    T::with_bits(value.bits() ^ T::of(if flips { -0.0 } else { 0.0 }).bits())
}

/// `x`, rounded to an integer. The mode must be a constant.
#[inline(always)]
pub(super) fn to_whole<T: Lane>(x: T, mode: Round) -> T {
    match mode {
        Round::NearestEven => x.nearest_whole(),
        Round::NearestAway => (x + T::of(0.5).stepped(-1).signed_like(x)).whole_part(),
        Round::TowardZero => x.whole_part(),
        Round::Up => x.above(),
        Round::Down => x.below(),
        Round::Odd => {
            let half = x.below() * T::of(0.5);
            if half.below() == half { x.above() } else { x.below() }
        }
    }
}

/// The lesser, with -0 below +0, or else the greater. If either is NaN, it is `b`.
#[inline(always)]
fn chosen<T: Lane>(a: T, b: T, is_greater: bool) -> T {
    let (a, b) = (flipped(a, is_greater), flipped(b, is_greater));
    let equal = if a == b { a.bits() } else { T::word(0) };
    flipped(T::with_bits(if a < b { a } else { b }.bits() | equal), is_greater)
}

/// `x` as a fraction from 1/2 up to 1 and an exponent, if it is finite and not zero.
#[inline(always)]
pub(super) fn split(x: f64) -> (f64, i32) {
    const FIELD: u64 = 0x7FF << 52;
    let (x, lift) = if x.abs() < f64::MIN_POSITIVE { (x * power_of_two(60), 60) } else { (x, 0) };
    (f64::from_bits(x.to_bits() & !FIELD | 0.5_f64.to_bits()), ((x.to_bits() & FIELD) >> 52) as i32 - 1022 - lift)
}

/// The kernels of `operation` in lanes of `T`, given the context's mode and the spare bits.
///
/// In a sum, the first switch negates the second operand. Rounding down flips every sign twice, which gives an exact zero
/// the sign that it has in that mode.
pub(super) fn kernels<T: Lane>(operation: Operation, constants: Constants) -> Option<Kernels> {
    use crate::format::Round as Mode;
    use Operation::*;
    macro_rules! plain {
        (|$constants:pat_param, $a:pat_param, $b:pat_param, $c:pat_param| $value:expr) => {
            Some(kernel!(<T::Raw, T::Raw, 0> |constants, operands| {
                let ($constants, [$a, $b, $c]) = (constants, [T::read(operands[0]), T::read(operands[1]), T::read(operands[2])]);
                let (value, [least, greatest]): (T, _) = ($value, constants.ordinary);
                (value.raw(), when(!((value.magnitude() > T::of(least)) & (value.magnitude() < T::of(greatest))), u32::MAX))
            }) as Kernel)
        };
    }
    macro_rules! noting {
        (|$constants:pat_param, $a:pat_param, $b:pat_param, $c:pat_param| $result:expr) => {
            Some(kernel!(<T::Raw, T::Raw, 1> |$constants, operands| {
                let [$a, $b, $c] = [T::read(operands[0]), T::read(operands[1]), T::read(operands[2])];
                let (value, note): (T, u32) = $result;
                (value.raw(), note)
            }) as Kernel)
        };
    }
    let is_one_of = |operations: &[Operation]| operations.contains(&operation);
    let (nature, plain, noting) = match operation {
        Add | Sub => (
            Nature::Sum,
            plain!(|k, a, b, _| a + flipped(b, k.switches[0])),
            noting!(|k, a, b, _| {
                let flips = k.rounding == Mode::Down;
                let (sum, error) = flipped(a, flips).two_sum(flipped(b, flips != k.switches[0]));
                (flipped(sum, flips), note_for_exact(sum, error))
            }),
        ),
        Fdim => (
            Nature::Sum,
            plain!(|_, a, b, _| if a <= b { T::of(0.0) } else { a - b }),
            noting!(|_, a, b, _| {
                let (sum, error) = if a <= b { (T::of(0.0), T::of(0.0)) } else { a.two_sum(-b) };
                (sum, note_for_exact(sum, error))
            }),
        ),
        Mul => (
            Nature::Product,
            plain!(|_, a, b, _| a * b),
            noting!(|_, a, b, _| (a * b, note_for_exact(a * b, excess::<T, FUSED>(a, b, a * b)))),
        ),
        Div => (
            Nature::Product,
            plain!(|_, a, b, _| a / b),
            noting!(|_, a, b, _| (a / b, note_for(a / b, flipped(excess::<T, FUSED>(a / b, b, a), !b.is_negative())))),
        ),
        Sqrt => (
            Nature::Product,
            plain!(|_, a, _, _| a.root()),
            noting!(|_, a, _, _| (a.root(), note_for(a.root(), -excess::<T, FUSED>(a.root(), a.root(), a)))),
        ),
        Fma => (
            Nature::Fma,
            plain!(|_, a, b, c| a.fused(b, c)),
            noting!(|k, a, b, c| fma::<T, FUSED>([a, b, c], k.rounding == Mode::Down)),
        ),
        Convert | Neg | Abs | Copysign => (
            Nature::Exact,
            plain!(|k, a, b, _| flipped(a.signed_like(if k.switches[1] { T::of(0.0) } else { b }), k.switches[0])),
            None,
        ),
        Floor | Ceil | Trunc | Round | Roundeven | Rint => {
            let plain = match constants.rounding_for(operation) {
                Mode::NearestEven => plain!(|_, a, _, _| to_whole(a, Mode::NearestEven)),
                Mode::NearestAway => plain!(|_, a, _, _| to_whole(a, Mode::NearestAway)),
                Mode::TowardZero => plain!(|_, a, _, _| to_whole(a, Mode::TowardZero)),
                Mode::Up | Mode::Down => plain!(|k, a, _, _| flipped(flipped(a, k.switches[0]).below(), k.switches[0])),
                Mode::Odd => plain!(|_, a, _, _| to_whole(a, Mode::Odd)),
            };
            (if operation == Rint { Nature::Integral } else { Nature::Exact }, plain, None)
        }
        Minimum | Maximum => {
            (Nature::Exact, plain!(|k, a, b, _| if a.is_nan() { a } else { chosen(a, b, k.switches[0]) }), None)
        }
        Minnum | Maxnum | Minnum2008 | Maxnum2008 => {
            (Nature::Exact, plain!(|k, a, b, _| if b.is_nan() { a } else { chosen(a, b, k.switches[0]) }), None)
        }
        MinSelect | MaxSelect => (
            Nature::Exact,
            plain!(|k, a, b, _| if a.is_nan() | (flipped(a, k.switches[0]) < flipped(b, k.switches[0])) {
                a
            } else {
                b
            }),
            None,
        ),
        Fmod | Remainder => {
            (Nature::Noted, None, noting!(|k, a, b, _| remainder::<T, FUSED>(a.wide(), b.wide(), k.switches[0])))
        }
        NextUp | NextDown | Nextafter => (Nature::Noted, None, noting!(|k, a, b, _| next(a, b, k))),
        Scalbn => (
            Nature::Noted,
            None,
            noting!(|_, a, n, _| {
                let far = if T::IS_DOUBLE { 1000.0 } else { 300.0 };
                let (n, is_near) =
                    (if n.wide().abs() < far { n.wide() } else { far.signed_like(n.wide()) }, n.wide().abs() < far);
                let scaled = a.wide() * f64::from_bits((n + (SHIFT + 1023.0)).to_bits() << 52);
                let is_exact = !T::IS_DOUBLE | is_near & (scaled.abs() > f64::MIN_POSITIVE) & scaled.is_finite();
                let note = if is_exact { note_for(T::of(scaled), scaled - T::of(scaled).wide()) } else { WRONG };
                (T::of(scaled), when(a.is_finite() & (a != T::of(0.0)), note))
            }),
        ),
        Frexp => (
            Nature::Noted,
            None,
            noting!(|_, a, _, _| (if a.is_finite() & (a != T::of(0.0)) { T::of(split(a.wide()).0) } else { a }, 0)),
        ),
        _ => return None,
    };
    let first = is_one_of(&[Sub, Neg, Maximum, Maxnum, Maxnum2008, MaxSelect, Remainder, NextDown])
        || is_one_of(&[Ceil, Rint]) && constants.rounding_for(operation) == Mode::Up;
    Some(Kernels {
        nature,
        plain,
        noting,
        constants: Constants { switches: [first, is_one_of(&[Abs, Nextafter])], ..constants },
        has_own_nans: is_one_of(&[Neg, Abs, Copysign, MinSelect, MaxSelect]),
        ignores_nans: is_one_of(&[Minnum, Maxnum, Minnum2008, Maxnum2008]),
    })
}

/// Adding this to a number below 2^51 rounds it to an integer, which the low bits then hold in two's complement.
pub(super) const SHIFT: f64 = (3_u64 << 51) as f64;

impl Constants {
    /// The mode in which `operation` rounds to an integer.
    fn rounding_for(&self, operation: Operation) -> Round {
        match operation {
            Operation::Floor => Round::Down,
            Operation::Ceil => Round::Up,
            Operation::Trunc => Round::TowardZero,
            Operation::Round => Round::NearestAway,
            Operation::Roundeven => Round::NearestEven,
            _ => self.rounding,
        }
    }
}

/// In doubles, the error is found as Boldo and Muller do, in "Exact and approximated error of the FMA".
#[inline(always)]
fn fma<T: Lane, const FUSED: bool>([a, b, c]: [T; 3], flips: bool) -> (T, u32) {
    let (a, c) = (flipped(a, flips), flipped(c, flips));
    let nearest = a.fused(b, c);
    let note = if T::IS_DOUBLE {
        let (low, lowest) = c.two_sum(excess::<T, FUSED>(a, b, a * b));
        let (high, rest) = (a * b).two_sum(low);
        let (error, left) = (high - nearest + rest).two_sum(lowest);
        if left == T::of(0.0) { note_for_exact(nearest, error) } else { note_for(nearest, error) }
    } else {
        let (sum, error) = (a.wide() * b.wide()).two_sum(c.wide());
        note_for(nearest, sum - nearest.wide() + error)
    };
    (flipped(nearest, flips), note)
}

/// The remainder of a quotient below 2^50, which is exact. A quotient that was rounded across an integer shows in it.
#[inline(always)]
fn remainder<T: Lane, const FUSED: bool>(a: f64, b: f64, to_nearest: bool) -> (T, u32) {
    let (size, divisor) = (a.abs(), b.abs());
    let quotient = if to_nearest { (size / divisor).nearest_whole() } else { (size / divisor).whole_part() };
    let is_whole = (quotient == 0.0) | !T::IS_DOUBLE & (quotient < power_of_two(28));
    let rest =
        if T::IS_DOUBLE { 0.0 - excess::<f64, FUSED>(quotient, divisor, size) } else { size - quotient * divisor };
    let rest = if quotient == 0.0 { size } else { rest };
    let fits = if to_nearest { 2.0 * rest.abs() <= divisor } else { (rest >= 0.0) & (rest < divisor) };
    let is_right = fits & (is_whole | T::IS_DOUBLE & (quotient < power_of_two(50)));
    let has_none = !a.is_finite() | b.is_nan() | (b == 0.0);
    (T::of(if has_none { f64::NAN } else { flipped(rest, a.is_sign_negative()) }), when(!is_right & !has_none, WRONG))
}

/// The next value from one of the target's ordinary ones. The switches say to go down, and to go toward `b`.
#[inline(always)]
fn next<T: Lane>(a: T, b: T, Constants { switches: [down, toward], spare_bits, ordinary, .. }: Constants) -> (T, u32) {
    let (down, step) = (if toward { b < a } else { down }, 1_u64 << spare_bits);
    let moved = T::with_bits(T::word(a.bits().into().wrapping_add(if down == a.is_negative() {
        step
    } else {
        step.wrapping_neg()
    })));
    let is_ordinary = |x: T| (x.magnitude() > T::of(ordinary[0])) & (x.magnitude() < T::of(ordinary[1]));
    let is_right = is_ordinary(a) & is_ordinary(moved) & !a.has_any(T::word(step - 1)) & !b.is_nan();
    (
        if toward & (a == b) {
            b
        } else if is_right {
            moved
        } else {
            T::of(1.0)
        },
        when(!is_right, WRONG),
    )
}

/// The kernel that rounds integers, which have 4 bytes unless they are wide. The first switch says that they are signed.
pub(super) fn from_integers<T: Lane>(is_wide: bool) -> Kernel {
    if !is_wide {
        return kernel!(<[u8; 4], T::Raw, 1> |k, [n, ..]| {
            // Flipping the sign bit adds its weight, and leaves an unsigned integer.
            let bias = u32::from(k.switches[0]) << (k.width - 1);
            let exact = f64::from((u32::from_le_bytes(n) ^ bias ^ 1 << 31) as i32) + (power_of_two(31) - f64::from(bias));
            (T::of(exact).raw(), note_for(T::of(exact), exact - T::of(exact).wide()))
        });
    }
    kernel!(<[u8; 8], T::Raw, 1> |k, [n, ..]| {
        let bias = u64::from(k.switches[0]) << (k.width - 1);
        let (biased, half) = (u64::from_le_bytes(n) ^ bias, |bits: u64| f64::from_bits(bits | SHIFT.to_bits()) - SHIFT);
        let (value, note) = from_sum::<T>((half(biased >> 32) * power_of_two(32) - bias as f64).two_sum(half(biased & 0xFFFF_FFFF)));
        (value.raw(), note)
    })
}

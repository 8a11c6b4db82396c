//! The kernels of operations that the host computes exactly, or correctly rounded.
//!
//! An operation has up to two. The *plain* one is the host's instruction alone, and says only whether any result is not
//! ordinary. The *noting* one also finds the sign of each error, by an error-free transformation.

use super::kernel::*;
use crate::format::Round;
use crate::ops::Operation;
use crate::vector::{Real, Stored, Whole, power_of_two, vectorized};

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
    /// As `Noted`, but the kernel leaves estimates, of which a rounding test makes lanes and notes.
    Estimated,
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
    pub fn noted(nature: Nature, kernel: Kernel, constants: Constants) -> Self {
        Self { nature, plain: None, noting: Some(kernel), constants, has_own_nans: false, ignores_nans: false }
    }
}

/// The sign of `a` × `b` - `near`, and for doubles its exact value. It is NaN near the ends of their range.
#[inline(always)]
fn excess<T: Lane, const FUSED: bool>(a: T, b: T, near: T) -> T {
    if !T::IS_DOUBLE {
        return as_error(a.wide() * b.wide() - near.wide());
    }
    let is_moderate =
        |x: T, least: i32| (x.magnitude() > T::of(power_of_two(least))) & (x.magnitude() < T::of(power_of_two(995)));
    if is_moderate(a, -1022) & is_moderate(b, -1022) & is_moderate(near, -960) {
        a.excess::<FUSED>(b, near)
    } else {
        T::of(f64::NAN)
    }
}

/// `x`, rounded to an integer. The mode must be a constant.
#[inline(always)]
pub(super) fn to_whole<T: Lane>(x: T, mode: Round) -> T {
    match mode {
        Round::NearestEven => x.nearest_whole(),
        Round::NearestAway => (x + T::with_bits(T::of(0.5).bits() - T::word(1)).signed_like(x)).whole_part(),
        Round::TowardZero => x.whole_part(),
        Round::Up => x.above(),
        Round::Down => x.below(),
        Round::Odd => {
            let half = x.below() * T::of(0.5);
            if half.below() == half { x.above() } else { x.below() }
        }
    }
}

/// The lesser, with -0 below +0, or with the switch the greater. If either is NaN, it is `b`.
#[inline(always)]
fn chosen<T: Lane>(a: T, b: T, is_greater: u64) -> T {
    let (a, b) = (a.flipped(is_greater), b.flipped(is_greater));
    let equal = if a == b { a.bits() } else { T::word(0) };
    T::with_bits(if a < b { a } else { b }.bits() | equal).flipped(is_greater)
}

/// `x` as a fraction from 1/2 up to 1 and an exponent, if it is finite and not zero.
#[inline(always)]
pub(super) fn split(x: f64) -> (f64, i32) {
    const FIELD: u64 = 0x7FF << 52;
    let (x, lift) = if x.abs() < f64::MIN_POSITIVE { (x * power_of_two(60), 60) } else { (x, 0) };
    (f64::from_bits(x.to_bits() & !FIELD | 0.5_f64.to_bits()), ((x.to_bits() & FIELD) >> 52) as i32 - 1022 - lift)
}

/// The plain kernel of `operation`, on codes that are stored as `S`, given the context's mode.
pub(super) fn plain<S: Stored<Lane = T>, T: Lane>(operation: Operation, constants: Constants) -> Option<Kernel> {
    use crate::format::Round as Mode;
    use Operation::*;
    macro_rules! plain {
        (|$switches:pat_param, $a:pat_param, $b:pat_param, $c:pat_param| $value:expr) => {
            |level, &Constants { switches: $switches, ordinary, .. }: &Constants, work: Work| {
                let stored = S::new(level).expect("the kernel was chosen for this level");
                vectorized!(level, FUSED => match FUSED || S::LANES == 1 {
                    true => work.each_plain(stored, ordinary, #[inline(always)] |$a: T, $b: T, $c: T| $value),
                    false => unreachable!("the kernel is not chosen"),
                })
            }
        };
    }
    Some(match operation {
        Add | Sub => plain!(|[negates, _], a, b, _| a + b.flipped(negates)),
        Fdim => plain!(|_, a, b, _| if a <= b { T::of(0.0) } else { a - b }),
        Mul => plain!(|_, a, b, _| a * b),
        Div => plain!(|_, a, b, _| a / b),
        Sqrt => plain!(|_, a, _, _| a.root()),
        Recip => plain!(|_, a, _, _| T::of(1.0) / a),
        Fma | Fnmsub if S::LANES == 1 => plain!(|[negates, _], a, b, c| a.flipped(negates).fused(b, c)),
        Fmsub | Fnmadd if S::LANES == 1 => plain!(|[negates, _], a, b, c| a.flipped(negates).fused(b, -c)),
        Convert | Neg | Abs | Copysign if S::LANES == 1 => plain!(|[negates, clears], a, b, _| {
            a.signed_like(T::with_bits(b.bits() & !T::word(clears))).flipped(negates)
        }),
        Floor | Ceil | Trunc | Round | Roundeven | Rint => match constants.rounding_for(operation) {
            Mode::NearestEven => plain!(|_, a, _, _| to_whole(a, Mode::NearestEven)),
            Mode::NearestAway => plain!(|_, a, _, _| to_whole(a, Mode::NearestAway)),
            Mode::TowardZero => plain!(|_, a, _, _| to_whole(a, Mode::TowardZero)),
            Mode::Up | Mode::Down => plain!(|[up, _], a, _, _| a.flipped(up).below().flipped(up)),
            Mode::Odd => plain!(|_, a, _, _| to_whole(a, Mode::Odd)),
        },
        Minimum | Maximum => plain!(|[greater, _], a, b, _| if a.is_nan() { a } else { chosen(a, b, greater) }),
        Minnum | Maxnum | Minnum2008 | Maxnum2008 => {
            plain!(|[greater, _], a, b, _| if b.is_nan() { a } else { chosen(a, b, greater) })
        }
        MinSelect | MaxSelect => {
            plain!(|[greater, _], a, b, _| if a.is_nan() | (a.flipped(greater) < b.flipped(greater)) { a } else { b })
        }
        _ => return None,
    })
}

/// The kernels of `operation` in lanes of `T`, given the context's mode and the spare bits.
///
/// The first switch negates something: the second operand of a sum, or whatever makes a maximum of a minimum or a ceiling
/// of a floor. In a sum that rounds down, the second flips every sign twice, which gives an exact zero its sign.
pub(super) fn kernels<T: Lane>(operation: Operation, constants: Constants) -> Option<Kernels> {
    use crate::format::Round as Mode;
    use Operation::*;
    macro_rules! noting {
        (|$constants:pat_param, $a:pat_param, $b:pat_param, $c:pat_param| $result:expr) => {
            Some(kernel!(<T::Raw, T::Raw, 1> |$constants, operands| {
                let [$a, $b, $c] = [T::read(operands[0]), T::read(operands[1]), T::read(operands[2])];
                let (value, note): (T, T::Word) = $result;
                (value.raw(), T::note(note))
            }) as Kernel)
        };
    }
    let is_one_of = |operations: &[Operation]| operations.contains(&operation);
    let mode = constants.rounding_for(operation);
    let plain = plain::<Whole<T>, T>(operation, constants);
    let (nature, noting) = match operation {
        Add | Sub => (
            Nature::Sum,
            noting!(|Constants { switches: [negates, down], .. }, a, b, _| {
                let (sum, error) = a.flipped(down).two_sum(b.flipped(down ^ negates));
                (sum.flipped(down), note_for_exact(sum, error))
            }),
        ),
        Fdim => (
            Nature::Sum,
            noting!(|_, a, b, _| {
                let (sum, error) = if a <= b { (T::of(0.0), T::of(0.0)) } else { a.two_sum(-b) };
                (sum, note_for_exact(sum, error))
            }),
        ),
        Mul => (Nature::Product, noting!(|_, a, b, _| (a * b, note_for_exact(a * b, excess::<T, FUSED>(a, b, a * b))))),
        Div => (
            Nature::Product,
            noting!(|_, a, b, _| (
                a / b,
                note_for(a / b, excess::<T, FUSED>(a / b, b, a) * T::of(1.0).signed_like(-b))
            )),
        ),
        Sqrt => (
            Nature::Product,
            noting!(|_, a, _, _| (a.root(), note_for(a.root(), -excess::<T, FUSED>(a.root(), a.root(), a)))),
        ),
        Recip => (
            Nature::Product,
            noting!(|_, a, _, _| {
                let (one, quotient) = (T::of(1.0), T::of(1.0) / a);
                (quotient, note_for(quotient, excess::<T, FUSED>(quotient, a, one) * one.signed_like(-a)))
            }),
        ),
        Fma | Fmsub | Fnmsub | Fnmadd => (
            Nature::Fma,
            noting!(|Constants { switches: [negates, down], answers: [subtracts, ..], .. }, a, b, c| {
                fma::<T, FUSED>([a.flipped(negates), b, c.flipped(subtracts)], down)
            }),
        ),
        Rint => (Nature::Integral, None),
        Fmod => (Nature::Noted, noting!(|_, a, b, _| remainder::<T, FUSED, false>(a.wide(), b.wide()))),
        Remainder => (Nature::Noted, noting!(|_, a, b, _| remainder::<T, FUSED, true>(a.wide(), b.wide()))),
        NextUp | NextDown | Nextafter => (Nature::Noted, noting!(|k, a, b, _| next(a, b, k))),
        Scalbn => (
            Nature::Noted,
            noting!(|_, a, n, _| {
                let far = if T::IS_DOUBLE { 1000.0 } else { 300.0 };
                let (n, is_near) =
                    (if n.wide().abs() < far { n.wide() } else { far.signed_like(n.wide()) }, n.wide().abs() < far);
                let scaled = a.wide() * f64::from_bits((n + (SHIFT + 1023.0)).to_bits() << 52);
                let is_exact = !T::IS_DOUBLE | is_near & (scaled.abs() > f64::MIN_POSITIVE) & scaled.is_finite();
                let note = if is_exact { from_double::<T>(scaled).1 } else { T::word(WRONG.into()) };
                (T::of(scaled), if a.is_finite() & (a != T::of(0.0)) { note } else { T::word(0) })
            }),
        ),
        Frexp => (
            Nature::Noted,
            noting!(|_, a, _, _| (
                if a.is_finite() & (a != T::of(0.0)) { T::of(split(a.wide()).0) } else { a },
                T::word(0)
            )),
        ),
        _ if plain.is_some() => (Nature::Exact, None),
        _ => return None,
    };
    let first = is_one_of(&[Sub, Neg, Fnmsub, Fnmadd, Maximum, Maxnum, Maxnum2008, MaxSelect, NextDown])
        || is_one_of(&[Ceil, Rint]) && mode == Mode::Up;
    let second = is_one_of(&[Abs, Nextafter]) || (is_one_of(&[Add, Sub]) || operation.is_fused()) && mode == Mode::Down;
    Some(Kernels {
        nature,
        plain,
        noting,
        constants: Constants {
            switches: [first, second].map(switch),
            answers: if operation.is_fused() { [switch(is_one_of(&[Fmsub, Fnmadd])); 4] } else { constants.answers },
            ..constants
        },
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
fn fma<T: Lane, const FUSED: bool>([a, b, c]: [T; 3], flips: u64) -> (T, T::Word) {
    let (a, c) = (a.flipped(flips), c.flipped(flips));
    let nearest = a.fused(b, c);
    let note = if T::IS_DOUBLE {
        let (low, lowest) = c.two_sum(excess::<T, FUSED>(a, b, a * b));
        let (high, rest) = (a * b).two_sum(low);
        let (error, left) = (high - nearest + rest).two_sum(lowest);
        if left == T::of(0.0) { note_for_exact(nearest, error) } else { note_for(nearest, error) }
    } else {
        let (sum, error) = (a.wide() * b.wide()).two_sum(c.wide());
        note_for(nearest, as_error(sum - nearest.wide() + error))
    };
    (nearest.flipped(flips), note)
}

/// The remainder of a quotient below 2^50, which is exact. A quotient that was rounded across an integer shows in it.
#[inline(always)]
fn remainder<T: Lane, const FUSED: bool, const NEAREST: bool>(a: f64, b: f64) -> (T, T::Word) {
    let (size, divisor) = (a.abs(), b.abs());
    let quotient = if NEAREST { (size / divisor).nearest_whole() } else { (size / divisor).whole_part() };
    let rest =
        if T::IS_DOUBLE { 0.0 - excess::<f64, FUSED>(quotient, divisor, size) } else { size - quotient * divisor };
    let rest = if quotient == 0.0 { size } else { rest };
    let fits = if NEAREST { 2.0 * rest.abs() <= divisor } else { (rest >= 0.0) & (rest < divisor) };
    let is_right = fits & (quotient < power_of_two(if T::IS_DOUBLE { 50 } else { 28 }));
    // Only where the operation has no value is a NaN right.
    let (rest, a, b) = (T::of(if is_right { rest * 1.0_f64.signed_like(a) } else { f64::NAN }), T::of(a), T::of(b));
    let has_none = !a.is_finite() | b.is_nan() | (b == T::of(0.0));
    (rest, T::word(when(rest.is_nan() & !has_none, WRONG).into()))
}

/// The next value from one of the target's own. The switches say to go down, and to go toward `b`.
///
/// The factors are the target's smallest normal value, and the step below that or else zero. The first answer is the
/// bits of its largest value as a lane.
#[inline(always)]
fn next<T: Lane>(
    a: T,
    b: T,
    Constants { switches: [down, toward], spare_bits, factor, answers: [largest, ..], .. }: Constants,
) -> (T, T::Word) {
    let (step, zero, size) = (T::word(1 << spare_bits), T::word(0), a.magnitude());
    let (normal, least_step, largest) = (T::of(factor[0]), T::of(factor[1]), T::with_bits(T::word(largest)));
    let is_down = T::top((b - a).bits() & T::word(toward) | T::word(down));
    let (outward, inward) =
        if a.is_finite() { (a.bits() + step, a.bits() - step) } else { (a.bits(), largest.signed_like(a).bits()) };
    let moved = if is_down == T::top(a.bits()) { outward } else { inward };
    let small = if is_down == zero { a + least_step } else { a - least_step };
    let small = if small == T::of(0.0) { small.signed_like(a) } else { small };
    // Adding this rounds a tiny magnitude to the target's subnormals.
    let anchor = normal * T::of((1_u64 << spare_bits) as f64);
    let (moved, is_right) = match size <= normal {
        true => (small.bits(), (least_step > T::of(0.0)) & (size + anchor - anchor == size)),
        false => (moved, ((size < largest) | !a.is_finite()) & (a.bits() & (step - T::word(1)) == zero)),
    };
    let (is_right, underflows) =
        (is_right | a.is_nan() | b.is_nan(), (size <= normal) & (small.magnitude() < normal) & (a != b) & !b.is_nan());
    let value = if a == b { moved & !T::word(toward) | b.bits() & T::word(toward) } else { moved };
    let value = if a.is_nan() | b.is_nan() { T::of(f64::NAN) } else { T::with_bits(value) };
    (
        if is_right { value } else { T::of(1.0) },
        T::word((when(!is_right, WRONG) | when(underflows, UNDERFLOW & toward as u32)).into()),
    )
}

/// The kernel that rounds integers, which have 4 bytes unless they are wide. The first switch says that they are signed.
pub(super) fn from_integers<T: Lane>(is_wide: bool) -> Kernel {
    if !is_wide {
        return kernel!(<[u8; 4], T::Raw, 1> |k, [n, ..]| {
            // Flipping the sign bit adds its weight, and leaves an unsigned integer.
            let bias = (k.switches[0] as u32 & 1) << (k.width - 1);
            let (value, note) = from_double::<T>(f64::from((u32::from_le_bytes(n) ^ bias ^ 1 << 31) as i32) + (power_of_two(31) - f64::from(bias)));
            (value.raw(), T::note(note))
        });
    }
    kernel!(<[u8; 8], T::Raw, 1> |k, [n, ..]| {
        let bias = (k.switches[0] & 1) << (k.width - 1);
        let (biased, half) = (u64::from_le_bytes(n) ^ bias, |bits: u64| f64::from_bits(bits | SHIFT.to_bits()) - SHIFT);
        let (value, note) = from_sum::<T>((half(biased >> 32) * power_of_two(32) - bias as f64).two_sum(half(biased & 0xFFFF_FFFF)));
        (value.raw(), T::note(note))
    })
}

/// As `from_integers`, but plain. It is exact for integers of up to 23 bits, and returns `WRONG` if there is another.
/// It returns `INEXACT` if the target lacks a bit of some lane.
pub(super) fn from_small_integers<T: Lane>(is_wide: bool) -> Kernel {
    macro_rules! from {
        ($word:ty, $size:literal) => {
            kernel!(<[u8; $size], T::Raw, 0> |k, [n, ..]| {
                let bias = (k.switches[0] as $word & 1) << (k.width - 1);
                let value = (<$word>::from_le_bytes(n) ^ bias).wrapping_sub(bias);
                let beyond = value.wrapping_add(k.switches[0] as $word & 1 << 22) >> 23;
                let lane = T::of((value as i32).into());
                (lane.raw(), when(beyond != 0, WRONG) | when(lane.has_any(T::word((1 << k.spare_bits) - 1)), INEXACT))
            })
        };
    }
    if is_wide { from!(u64, 8) } else { from!(u32, 4) }
}

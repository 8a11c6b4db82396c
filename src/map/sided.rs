//! The direct kernels that find the side of each error in lanes of the result's own width, by a fused multiply-add.
//!
//! Each step gives the nearest lane, something with the sign of the exact result minus that, and whether that sign is in
//! doubt. A NaN in its place says that the result is exact, as it is for an operand that is not finite.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u32x16};

use super::kernel::*;
use crate::format::Round;
use crate::ops::Operation;
use crate::vector::{Real, Stored, Toward};

type Sided<S, V> = (V, V, <V as SimdBase<S>>::Mask);

/// A vector of lanes.
trait Lanes<S: Simd>: SimdFloat<S, Element: Lane> {
    /// The low bits of a word in each lane.
    #[inline(always)]
    fn words(simd: S, word: u64) -> Self::Bits {
        Self::splat(simd, Real::with_bits(Self::Element::word(word))).to_bits()
    }

    #[inline(always)]
    fn of(self, value: f64) -> Self {
        Self::splat(self.token(), Real::of(value))
    }

    /// The opposite, if `mask` is all ones.
    #[inline(always)]
    fn flipped(self, mask: u64) -> Self {
        Self::from_bits(self.to_bits() ^ Self::words(self.token(), mask) & self.of(-0.0).to_bits())
    }

    /// Whether a remainder that is twice the precision below it may be lost among the subnormals.
    #[inline(always)]
    fn is_tiny(self) -> Self::Mask {
        let precision = <Self::Element as Real>::PRECISION;
        self.abs().simd_lt(Self::from_bits(Self::words(self.token(), u64::from(precision + 2) << (precision - 1))))
    }

    #[inline(always)]
    fn is_not_zero(self) -> Self::Mask {
        self.abs().simd_gt(self.of(0.0))
    }

    #[inline(always)]
    fn ones_unless_zero(self) -> Self::Bits {
        self.is_not_zero().select(Self::from_bits(Self::words(self.token(), 1)), self.of(0.0)).to_bits()
    }

    /// The highest bit of each word, as the lowest.
    #[inline(always)]
    fn top(words: Self::Bits) -> Self::Bits {
        words >> (8 * size_of::<Self::Element>() as u32 - 1)
    }

    /// The bits of the sum of this and a much smaller error, rounded to odd.
    #[inline(always)]
    fn to_odd(self, error: Self) -> Self::Bits {
        let inexact = error.ones_unless_zero();
        (self.to_bits() - (Self::top(self.to_bits() ^ error.to_bits()) & inexact)) | inexact
    }
}

impl<S: Simd, V: SimdFloat<S, Element: Lane>> Lanes<S> for V {}

/// The mode, if codes of 16 bits can be written in it.
pub(super) fn toward(mode: Round) -> Option<Toward> {
    match mode {
        Round::NearestEven => Some(Toward::Nearest),
        Round::TowardZero => Some(Toward::Zero),
        Round::Up => Some(Toward::Up),
        Round::Down => Some(Toward::Down),
        Round::NearestAway | Round::Odd => None,
    }
}

/// Taking the larger term from the sum is exact. Taking the other is monotonic, so it leaves zero or the same sign.
///
/// With `flips`, every sign is flipped twice, which gives an exact zero the sign that it has when rounding down.
#[inline(always)]
fn sum<S: Simd, V: Lanes<S>>(a: V, b: V, flips: u64) -> Sided<S, V> {
    let sum = (a.flipped(flips) + b.flipped(flips)).flipped(flips);
    (sum, (b - (sum - a)) + (a - (sum - b)), SimdMask::splat(a.token(), false))
}

#[inline(always)]
fn product<S: Simd, V: Lanes<S>>(a: V, b: V) -> Sided<S, V> {
    (a * b, a.mul_sub_precise(b, a * b), (a * b).is_tiny() & a.abs().min(b.abs()).is_not_zero())
}

#[inline(always)]
fn quotient<S: Simd, V: Lanes<S>>(a: V, b: V) -> Sided<S, V> {
    let remainder = (-(a / b)).mul_add_precise(b, a);
    (a / b, V::from_bits(remainder.to_bits() ^ b.to_bits() & b.of(-0.0).to_bits()), a.is_tiny() & a.is_not_zero())
}

#[inline(always)]
fn root<S: Simd, V: Lanes<S>>(a: V) -> Sided<S, V> {
    (a.sqrt(), (-a.sqrt()).mul_add_precise(a.sqrt(), a), a.is_tiny() & a.is_not_zero())
}

/// As `sum`, for a product that is exact in a lane unless it is tiny or overflows.
#[inline(always)]
fn fma<S: Simd, V: Lanes<S>>([a, b, c]: [V; 3], flips: u64) -> Sided<S, V> {
    let nearest = a.flipped(flips).mul_add_precise(b, c.flipped(flips)).flipped(flips);
    let (error, (product, _, is_lost)) =
        (a.mul_add_precise(b, c - nearest) + (c - (-a).mul_add_precise(b, nearest)), product(a, b));
    let infinity = a.of(f64::INFINITY);
    (nearest, error, is_lost | product.abs().simd_eq(infinity) & nearest.abs().simd_lt(infinity))
}

/// Rounds in the constants' mode, or to odd if they have spare bits and the codes are lanes. It returns `OUTSIDE` as a
/// plain kernel does, `INEXACT`, and `WRONG` for a doubt.
#[inline(always)]
fn each<S: Simd, C: Stored<Lane = T>, T: Lane<Vector<S> = V>, V: Lanes<S, Element = T>>(
    (simd, stored): (S, C),
    Constants { rounding, spare_bits, ordinary, .. }: Constants,
    Work { operands: [first, second, third], results, .. }: Work,
    compute: impl Fn(V, V, V) -> Sided<S, V>,
) -> u32 {
    let (toward, mode) =
        (toward(rounding).unwrap_or(Toward::Nearest), if spare_bits > 0 { Round::Odd } else { rounding });
    let (zero, spare) = (V::words(simd, 0), V::words(simd, (1 << spare_bits) - 1));
    let (least, most) = (V::words(simd, ordinary.0[0]), V::words(simd, ordinary.0[1]));
    let (mut outside, mut inexact, mut doubts) = (zero, zero, V::Mask::splat(simd, false));
    let size = V::LEN * size_of::<C::Raw>() / C::LANES;
    let operands = first.chunks_exact(size).zip(second.chunks_exact(size)).zip(third.chunks_exact(size));
    for (((a, b), c), codes) in operands.zip(results.chunks_exact_mut(size)) {
        let (nearest, error, is_doubtful) = compute(stored.load(simd, a), stored.load(simd, b), stored.load(simd, c));
        let (bits, moves) = (nearest.to_bits(), error.ones_unless_zero());
        let inward = V::top(bits ^ error.to_bits()) & moves;
        let rounded = match mode {
            _ if C::LANES > 1 => (bits - inward) | moves,
            Round::Odd => (bits - inward) | moves,
            Round::TowardZero => bits - inward,
            Round::Up => bits - inward + (V::top(!bits) & moves),
            Round::Down => bits - inward + (V::top(bits) & moves),
            Round::NearestEven | Round::NearestAway => bits,
        };
        let magnitude = V::from_bits(rounded).abs().to_bits();
        outside |= (magnitude - least) | (most - magnitude);
        (inexact, doubts) =
            (inexact | moves | rounded & spare, if C::IS_MODERATE { doubts } else { doubts | is_doubtful });
        stored.store::<S>(V::from_bits(rounded), toward, codes);
    }
    let [is_inside, is_exact] = [V::top(outside).simd_eq(zero).all_true(), inexact.simd_eq(zero).all_true()];
    when(!is_inside, OUTSIDE) | when(doubts.any_true(), WRONG) | when(!is_exact, INEXACT)
}

/// Makes a kernel for codes that are stored as `C`. On x86 it has no code for the levels without a fused multiply-add.
macro_rules! with_fma {
    (|$tokens:ident, $constants:ident, $work:ident| $body:expr) => {
        |level, &$constants: &Constants, $work: Work| {
            let stored = C::new(level).expect("the kernel was chosen for this level");
            #[cfg(target_arch = "x86_64")]
            return match (level.as_avx512(), level.as_avx2().expect("the level has the instruction")) {
                (Some(simd), _) => simd.vectorize(#[inline(always)] move || { let $tokens = (simd, stored); $body }),
                (None, simd) => simd.vectorize(#[inline(always)] move || { let $tokens = (simd, stored); $body }),
            };
            #[cfg(not(target_arch = "x86_64"))]
            fearless_simd::dispatch!(level, simd => { let $tokens = (simd, stored); $body })
        }
    };
}

/// The kernel of `operation`. Its switches are those of `arithmetic::kernels`.
pub(super) fn kernel<C: Stored<Lane = T>, T: Lane>(operation: Operation) -> Option<Kernel> {
    macro_rules! sided {
        (|$constants:pat_param, $a:pat_param, $b:pat_param, $c:pat_param| $result:expr) => {
            with_fma!(|tokens, constants, work| {
                let Constants { rounding, spare_bits, switches: [negates, flips], .. } = constants;
                // The two usual modes have shorter loops. Rounding to nearest comes here until some result is inexact.
                macro_rules! in_mode {
                    ($mode:ident, $spare_bits:expr) => {{
                        let known = Constants {
                            rounding: Round::$mode,
                            spare_bits: $spare_bits,
                            switches: [negates, 0],
                            ..constants
                        };
                        let $constants = known;
                        return each(
                            tokens,
                            known,
                            work,
                            #[inline(always)]
                            |$a, $b, $c| $result,
                        );
                    }};
                }
                match (rounding, spare_bits) {
                    _ if C::LANES > 1 || flips != 0 => {}
                    (Round::NearestEven, 0) => in_mode!(NearestEven, 0),
                    (Round::Odd, _) | (_, 1..) => in_mode!(Odd, spare_bits),
                    _ => {}
                }
                let $constants = constants;
                each(
                    tokens,
                    constants,
                    work,
                    #[inline(always)]
                    |$a, $b, $c| $result,
                )
            })
        };
    }
    Some(match operation {
        Operation::Add | Operation::Sub => sided!(|k, a, b, _| sum(a, b.flipped(k.switches[0]), k.switches[1])),
        Operation::Mul => sided!(|_, a, b, _| product(a, b)),
        Operation::Div => sided!(|_, a, b, _| quotient(a, b)),
        Operation::Recip => sided!(|_, a, _, _| quotient(a.of(1.0), a)),
        Operation::Sqrt => sided!(|_, a, _, _| root(a)),
        _ if operation.is_fused() => {
            sided!(|k, a, b, c| fma([a.flipped(k.switches[0]), b, c.flipped(k.answers[0])], k.switches[1]))
        }
        _ => return None,
    })
}

/// A plain kernel whose operand with this index is the constants' factor, which no `f32` need hold. It computes in doubles,
/// where nothing is tiny, and rounds to nearest. The switches negate the codes and the factor.
pub(super) fn beside_double<C: Stored<Lane = f32>>(operation: Operation, index: usize) -> Option<Kernel> {
    /// Rounds to odd, and for codes of 16 bits does so at the precision of `f32`.
    #[inline(always)]
    fn for_singles<S: Simd, C: Stored>((nearest, error, _): Sided<S, f64x8<S>>) -> f64x8<S> {
        const DROPPED: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
        let odd = nearest.to_odd(error);
        f64x8::from_bits(if C::LANES == 1 { odd } else { (odd | ((odd & DROPPED) + DROPPED)) & !DROPPED })
    }
    #[inline(always)]
    fn each<S: Simd, C: Stored<Lane = f32>>(
        (simd, stored): (S, C),
        Constants { factor: [double, _], switches, ordinary: Range([least, most]), .. }: Constants,
        Work { operands: [operands, ..], results, .. }: Work,
        compute: impl Fn(f64x8<S>, f64x8<S>) -> Sided<S, f64x8<S>>,
    ) -> u32 {
        let (double, size, mut outside) = (
            f64x8::splat(simd, double).flipped(switches[1]),
            16 * size_of::<C::Raw>() / C::LANES,
            u32x16::splat(simd, 0),
        );
        for (operands, codes) in operands.chunks_exact(size).zip(results.chunks_exact_mut(size)) {
            let (low, high) = stored.load(simd, operands).flipped(switches[0]).widen();
            let lanes = for_singles::<_, C>(compute(low, double)).narrow(for_singles::<_, C>(compute(high, double)));
            let magnitude = lanes.abs().to_bits();
            outside |= (magnitude - least as u32) | (u32x16::splat(simd, most as u32) - magnitude);
            stored.store(lanes, Toward::Nearest, codes);
        }
        when((outside >> 31).simd_eq(0).any_false(), OUTSIDE)
    }
    macro_rules! beside {
        (|$x:ident, $double:ident| $result:expr) => {
            with_fma!(|tokens, constants, work| each(
                tokens,
                constants,
                work,
                #[inline(always)]
                |$x, $double| $result
            ))
        };
    }
    Some(match (operation, index) {
        (Operation::Add | Operation::Sub, _) => beside!(|x, double| sum(x, double, 0)),
        (Operation::Mul, _) => beside!(|x, double| product(x, double)),
        (Operation::Div, 0) => beside!(|x, double| quotient(double, x)),
        (Operation::Div, _) => beside!(|x, double| quotient(x, double)),
        _ => return None,
    })
}

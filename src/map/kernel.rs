//! What a kernel is: a plain loop over a tile of lanes, which leaves a result and perhaps a note for each.
//!
//! A note says how the exact result differs from the lane, which holds the nearest value to it. Its low bits are flags
//! that the element may raise, of which `INEXACT` also says that the lane is not exact.

use core::num::Wrapping;

use bytemuck::Pod;
use fearless_simd::Level;

use crate::format::{Format, Round};
use crate::scalar::Flags;
use crate::vector::{MOST_LANES, Real, Stored, opaque, power_of_two};

pub(super) const INEXACT: u32 = Flags::INEXACT.bits() as u32;
pub(super) const UNDERFLOW: u32 = Flags::UNDERFLOW.bits() as u32;
pub(super) const OVERFLOW: u32 = Flags::OVERFLOW.bits() as u32;
pub(super) const DIVIDE_BY_ZERO: u32 = Flags::DIVIDE_BY_ZERO.bits() as u32;
pub(super) const INVALID: u32 = Flags::INVALID.bits() as u32;
/// The lane is of no use, and the element needs the scalar operation.
pub(super) const WRONG: u32 = 1 << 5;
/// The exact result is nearer to zero than the lane.
pub(super) const INWARD: u32 = 1 << 6;
/// The exact result may be the lane, or lie on either side of it.
pub(super) const EITHER_SIDE: u32 = 1 << 7;
/// The exact result lies half way to the next value from zero.
pub(super) const TIE: u32 = 1 << 8;
/// In the summary of a direct kernel, some result lies outside the ordinary range.
pub(super) const OUTSIDE: u32 = 1 << 9;

/// The bytes of lanes in a tile. Those of the operands, the results and the notes stay in the first-level cache.
pub(super) const TILE_BYTES: usize = 4096;

/// A tile has a multiple of this many lanes, so that a loop needs no code for a remainder.
pub(super) const STEP: usize = 32;

#[inline(always)]
pub(super) fn when(condition: bool, bits: u32) -> u32 {
    if condition { bits } else { 0 }
}

/// `f32` or `f64`, as it lies in a tile.
pub(super) trait Lane: Real {
    const FORMAT: Format;
    const IS_DOUBLE: bool = Self::PRECISION > f32::MANTISSA_DIGITS;

    fn wide(self) -> f64;
    /// The low bits of a word.
    fn word(bits: u64) -> Self::Word;
    /// The low half of some bits, which is where a note lies.
    fn note(bits: Self::Word) -> u32;

    /// The highest of some bits, as the lowest.
    #[inline(always)]
    fn top(bits: Self::Word) -> Self::Word {
        bits >> (8 * size_of::<Self>() - 1)
    }

    /// The value with the opposite sign, if `mask` is all ones.
    #[inline(always)]
    fn flipped(self, mask: u64) -> Self {
        Self::with_bits(self.bits() ^ Self::word(mask) & Self::of(-0.0).bits())
    }

    #[inline(always)]
    fn read(raw: Self::Raw) -> Self {
        bytemuck::cast(raw)
    }

    #[inline(always)]
    fn raw(self) -> Self::Raw {
        bytemuck::cast(self)
    }

    #[inline(always)]
    fn has_any(self, bits: Self::Word) -> bool {
        self.bits() & bits != Self::word(0)
    }

    #[inline(always)]
    fn is_negative(self) -> bool {
        self.has_any(Self::of(-0.0).bits())
    }

    #[inline(always)]
    #[allow(clippy::eq_op, reason = "only NaN differs from itself")]
    fn is_nan(self) -> bool {
        self != self
    }

    #[inline(always)]
    fn is_finite(self) -> bool {
        self.magnitude() < Self::of(f64::INFINITY)
    }
}

macro_rules! lanes {
    ($($float:ident $format:ident),+) => {$(
        impl Lane for $float {
            const FORMAT: Format = Format::$format;

            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn word(bits: u64) -> Self::Word {
                Wrapping(bits as _)
            }

            #[inline(always)]
            fn note(bits: Self::Word) -> u32 {
                u64::from(bits.0) as u32
            }
        }
    )+};
}
lanes!(f32 F32, f64 F64);

/// What tells apart the operations that share a kernel.
#[derive(Clone, Copy, Default)]
pub(super) struct Constants {
    /// A factor, as the sum of two doubles.
    pub factor: [f64; 2],
    /// Each is all ones or zero. A kernel says what they mean to it.
    pub switches: [u64; 2],
    pub rounding: Round,
    /// The bits of a lane that the target lacks.
    pub spare_bits: u32,
    /// The width of the integers.
    pub width: u32,
    /// For a decision, its answers; for a fused operation, whether it subtracts; and for a step, where the range ends.
    pub answers: [u64; 4],
    pub ordinary: Range,
}

pub(super) fn switch(is_on: bool) -> u64 {
    u64::from(is_on).wrapping_neg()
}

/// A mask that the optimiser cannot turn back into a truth value.
#[inline(always)]
pub(super) fn mask<T: Lane>(condition: bool, bits: u64) -> T::Word {
    T::word(opaque(switch(condition) & bits))
}

/// The bits of the least and the greatest magnitude of some lanes.
#[derive(Clone, Copy, Default)]
pub(super) struct Range(pub [u64; 2]);

impl Range {
    /// Bits whose highest is set if the bits of a magnitude lie outside.
    #[inline(always)]
    pub fn excess<T: Lane>(self, size: T::Word) -> T::Word {
        (size - T::word(self.0[0])) | (T::word(self.0[1]) - size)
    }
}

/// A pass over a tile. The arrays hold exactly its lanes, and an operand that the operation lacks repeats the first.
pub(super) struct Work<'a> {
    pub operands: [&'a [u8]; 3],
    pub results: &'a mut [u8],
    pub notes: &'a mut [u32],
    /// Where a function leaves its estimates: their high parts, their low parts and their errors.
    pub estimates: &'a mut [f64],
}

/// Returns a summary, which each kind of kernel defines.
pub(super) type Kernel = fn(Level, &Constants, Work) -> u32;

impl Work<'_> {
    /// Gives `compute` the operands of each element, and takes its result and its note. Returns the union of the notes,
    /// which it stores if `N` is 1 and not if it is 0.
    #[inline(always)]
    pub fn each<A: Pod, R: Pod, const N: usize>(self, compute: impl Fn([A; 3]) -> (R, u32)) -> u32 {
        let results: &mut [R] = bytemuck::cast_slice_mut(self.results);
        let len = results.len() / STEP * STEP;
        let operand = |index: usize| &bytemuck::cast_slice::<u8, A>(self.operands[index])[..len];
        let (a, b, c, results, notes, mut all) =
            (operand(0), operand(1), operand(2), &mut results[..len], &mut self.notes[..N * len], 0);
        for index in 0..len {
            let (result, note) = compute([a[index], b[index], c[index]]);
            results[index] = result;
            if N == 1 {
                notes[index] = note;
            }
            all |= note;
        }
        all
    }

    /// As `each`, for a plain kernel. Returns `OUTSIDE` if any result lies outside `ordinary`.
    #[inline(always)]
    pub fn each_plain<S: Stored<Lane = T>, T: Lane>(
        self,
        stored: S,
        ordinary: Range,
        compute: impl Fn(T, T, T) -> T,
    ) -> u32 {
        let (results, mut all) = (bytemuck::cast_slice_mut::<u8, S::Raw>(self.results), [T::word(0); MOST_LANES]);
        let len = results.len() / (STEP / S::LANES) * (STEP / S::LANES);
        let operand = |index: usize| &bytemuck::cast_slice::<u8, S::Raw>(self.operands[index])[..len];
        let (a, b, c, results) = (operand(0), operand(1), operand(2), &mut results[..len]);
        for index in 0..len {
            let (mut a, b, c) = (stored.read(a[index]), stored.read(b[index]), stored.read(c[index]));
            for lane in 0..S::LANES {
                a[lane] = compute(a[lane], b[lane], c[lane]);
                all[lane] = all[lane] | ordinary.excess::<T>(a[lane].magnitude().bits());
            }
            results[index] = stored.write(a);
        }
        OUTSIDE * T::note(T::top((0..S::LANES).fold(T::word(0), |union, lane| union | all[lane])))
    }
}

/// Makes a [`Kernel`] from the arguments of [`Work::each`] and the body of its closure.
macro_rules! kernel {
    (<$operand:ty, $result:ty, $notes:literal> |$constants:pat_param, $operands:pat_param| $body:expr) => {
        |level, &constants: &$crate::map::kernel::Constants, work: $crate::map::kernel::Work| {
            $crate::vector::vectorized!(level, FUSED => {
                let $constants = constants;
                work.each::<$operand, $result, $notes>(#[inline(always)] |$operands| $body)
            })
        }
    };
}
pub(super) use kernel;

/// The note for `nearest`, from something with the sign of the exact result minus that, or NaN if that is unknown.
#[inline(always)]
pub(super) fn note_for<T: Lane>(nearest: T, error: T) -> T::Word {
    let side = T::word(INEXACT.into()) | T::top(nearest.bits() ^ error.bits()) << INWARD.ilog2() as usize;
    let known = if error.magnitude() > T::of(0.0) { side } else { T::word(0) };
    known | T::word(if error.is_nan() & !nearest.is_nan() { WRONG.into() } else { 0 })
}

/// As `note_for`, from the exact error. Only `f64` lanes are asked for ties.
#[inline(always)]
pub(super) fn note_for_exact<T: Lane>(nearest: T, error: T) -> T::Word {
    let (note, twice) = (note_for(nearest, error), error + error);
    let is_tie = T::IS_DOUBLE & (note == T::word(INEXACT.into())) & (nearest + twice - nearest == twice);
    note | T::word(if is_tie { TIE.into() } else { 0 })
}

/// A difference of doubles as a lane of the same sign. The factor keeps one that matters to `f32` from becoming zero.
#[inline(always)]
pub(super) fn as_error<T: Lane>(difference: f64) -> T {
    T::of(if T::IS_DOUBLE { difference } else { difference * power_of_two(500) })
}

/// The lane and the note for an exact double.
#[inline(always)]
pub(super) fn from_double<T: Lane>(exact: f64) -> (T, T::Word) {
    (
        T::of(exact),
        if T::IS_DOUBLE { T::word(0) } else { note_for(T::of(exact), as_error(exact - T::of(exact).wide())) },
    )
}

/// The lane and the note for the exact sum of a double and its much smaller error.
#[inline(always)]
pub(super) fn from_sum<T: Lane>((sum, error): (f64, f64)) -> (T, T::Word) {
    if T::IS_DOUBLE {
        return (T::of(sum), note_for_exact(T::of(sum), T::of(error)));
    }
    let odd = (sum.bits() - f64::top(sum.bits() ^ error.bits())) | Wrapping(1);
    from_double(if error == 0.0 { sum } else { f64::with_bits(odd) })
}

//! What a kernel is: a plain loop over a tile of lanes, which leaves a result and perhaps a note for each.
//!
//! A note says how the exact result differs from the lane, which holds the nearest value to it. Its low bits are flags
//! that the element may raise, of which `INEXACT` also says that the lane is not exact.

use bytemuck::Pod;
use fearless_simd::Level;

use crate::format::{Format, Round};
use crate::scalar::Flags;
use crate::vector::Real;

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
    /// Its bytes, which need no alignment.
    type Raw: Pod;

    fn wide(self) -> f64;
    /// The low bits of a word.
    fn word(bits: u64) -> Self::Bits;
    /// The value whose bits are so many more, with wrapping.
    fn stepped(self, steps: i32) -> Self;

    #[inline(always)]
    fn read(raw: Self::Raw) -> Self {
        bytemuck::cast(raw)
    }

    #[inline(always)]
    fn raw(self) -> Self::Raw {
        bytemuck::cast(self)
    }

    #[inline(always)]
    fn has_any(self, bits: Self::Bits) -> bool {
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
    ($($float:ident $format:ident $size:literal),+) => {$(
        impl Lane for $float {
            const FORMAT: Format = Format::$format;
            type Raw = [u8; $size];

            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn word(bits: u64) -> Self::Bits {
                bits as Self::Bits
            }

            #[inline(always)]
            fn stepped(self, steps: i32) -> Self {
                Self::from_bits(self.to_bits().wrapping_add(steps as Self::Bits))
            }
        }
    )+};
}
lanes!(f32 F32 4, f64 F64 8);

/// What tells apart the operations that share a kernel.
#[derive(Clone, Copy, Default)]
pub(super) struct Constants {
    /// A factor, as the sum of two doubles.
    pub factor: [f64; 2],
    /// Each kernel says what these mean to it.
    pub switches: [bool; 2],
    pub rounding: Round,
    /// The bits of a lane that the target lacks.
    pub spare_bits: u32,
    /// The width of the integers.
    pub width: u32,
    /// For a decision, its answers.
    pub answers: [u64; 4],
    /// A result is ordinary if its magnitude lies strictly between these.
    pub ordinary: [f64; 2],
}

/// A pass over a tile. The arrays hold exactly its lanes, and an operand that the operation lacks repeats the first.
pub(super) struct Work<'a> {
    pub operands: [&'a [u8]; 3],
    pub results: &'a mut [u8],
    pub notes: &'a mut [u32],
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

    /// As `each`, for complex operands and results, with a note for each part. It returns 0.
    #[inline(always)]
    pub fn each_pair<T: Lane>(self, compute: impl Fn([f64; 2], [f64; 2]) -> [(T, u32); 2]) -> u32 {
        let (len, wide) =
            (self.notes.len() / 2 / STEP * STEP, |[re, im]: [T::Raw; 2]| [T::read(re).wide(), T::read(im).wide()]);
        let operand = |index: usize| &bytemuck::cast_slice::<u8, [T::Raw; 2]>(self.operands[index])[..len];
        let (z, w, results) =
            (operand(0), operand(1), &mut bytemuck::cast_slice_mut::<u8, [T::Raw; 2]>(self.results)[..len]);
        let notes = &mut self.notes.as_chunks_mut().0[..len];
        for index in 0..len {
            let [re, im] = compute(wide(z[index]), wide(w[index]));
            (results[index], notes[index]) = ([re.0.raw(), im.0.raw()], [re.1, im.1]);
        }
        0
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
pub(super) fn note_for<T: Lane, E: Lane>(nearest: T, error: E) -> u32 {
    let (below, above) = (error < E::of(0.0), error > E::of(0.0));
    let is_inward = if nearest.is_negative() { above } else { below };
    when(below | above, INEXACT) | when(is_inward, INWARD) | when(error.is_nan() & !nearest.is_nan(), WRONG)
}

/// As `note_for`, from the exact error. Only `f64` lanes are asked for ties.
#[inline(always)]
pub(super) fn note_for_exact<T: Lane>(nearest: T, error: T) -> u32 {
    let (note, twice) = (note_for(nearest, error), error + error);
    note | when(T::IS_DOUBLE & (note == INEXACT) & (nearest + twice - nearest == twice), TIE)
}

/// The lane and the note for the exact sum of a double and its much smaller error.
#[inline(always)]
pub(super) fn from_sum<T: Lane>((sum, error): (f64, f64)) -> (T, u32) {
    if T::IS_DOUBLE {
        return (T::of(sum), note_for_exact(sum, error));
    }
    let note = note_for(sum, error);
    let odd = f64::from_bits(sum.stepped(-i32::from(note & INWARD != 0)).to_bits() | u64::from(note & INEXACT));
    (T::of(odd), note_for(T::of(odd), odd - T::of(odd).wide()))
}

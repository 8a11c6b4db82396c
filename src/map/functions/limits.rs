//! The side from which a function nears its limits.
//!
//! For a tiny or a large operand, many functions come nearer to a simple value than any estimate can tell. Most codes of a
//! format are such operands, and a directed mode needs the side for each.

use fearless_simd::Level;

use crate::map::kernel::{EITHER_SIDE, INEXACT, INWARD, Lane, Work, mask};
use crate::map::settle::lanes;
use crate::ops::Operation;
use crate::vector::vectorized;

/// The limit of a function that nears its own operand.
const OPERAND: f64 = 0.0;

/// The limit of a function that has none which a lane holds.
const NONE: f64 = f64::NAN;

#[derive(Clone, Copy)]
pub(in crate::map) struct Limits {
    /// What the function nears at zero. Its notes against that, for a positive and a negative operand, hold up to 1/16.
    near: (f64, [u32; 2]),
    /// The magnitude that it nears far from zero. It stays below that for every operand beyond ±4.
    far: f64,
}

impl Limits {
    pub fn of(operation: Operation) -> Option<Self> {
        use Operation::*;
        let (inward, outward) = (INEXACT | INWARD, INEXACT);
        let (near, notes, far) = match operation {
            Sin | Atan | Asinh => (OPERAND, [inward; 2], NONE),
            Tanh => (OPERAND, [inward; 2], 1.0),
            Tan | Sinh | Asin | Atanh => (OPERAND, [outward; 2], NONE),
            Expm1 => (OPERAND, [outward, inward], 1.0),
            Log1p => (OPERAND, [inward, outward], NONE),
            Exp | Exp2 | Exp10 => (1.0, [outward, inward], NONE),
            Logistic => (0.5, [outward, inward], 1.0),
            Cos | Cospi => (1.0, [inward; 2], NONE),
            Cosh => (1.0, [outward; 2], NONE),
            Acospi => (0.5, [inward, outward], NONE),
            Atanpi => (NONE, [inward; 2], 0.5),
            Erf => (NONE, [inward; 2], 1.0),
            Erfc => (1.0, [inward, outward], 2.0),
            _ => return None,
        };
        Some(Self { near: (near, notes), far })
    }

    /// Gives a side to each lane that is a limit, where the rounding test found none.
    pub fn note<T: Lane>(level: Level, &Self { near: (near, [above, below]), far }: &Self, work: Work) {
        vectorized!(level, FUSED => {
            let (([operands, ..], results, notes), word) = (lanes::<T>(work), |note: u32| T::word(note.into()));
            let follows = mask::<T>(near == OPERAND, u64::MAX);
            for ((&operand, &raw), note) in operands.iter().zip(results.iter()).zip(notes) {
                let (x, value, given) = (T::read(operand), T::read(raw), word(*note));
                let (size, limit) = (x.magnitude(), T::with_bits(T::of(near).bits() | x.bits() & follows));
                let is_near = (size > T::of(0.0)) & (size < T::of(0.0625)) & (value == limit);
                let is_far = (size > T::of(4.0)) & x.is_finite() & (value.magnitude() == T::of(far));
                let side = if x < T::of(0.0) { word(below) } else { word(above) };
                let found = if is_near { side } else if is_far { word(INEXACT | INWARD) } else { given };
                *note = T::note(if given == word(EITHER_SIDE) { found } else { given });
            }
        })
    }
}

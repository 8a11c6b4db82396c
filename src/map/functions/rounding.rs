//! The rounding test: an estimate gives a lane if both ends of its bound round to that.

use fearless_simd::Level;

use crate::map::kernel::{EITHER_SIDE, Lane, STEP, WRONG, Work, as_error, note_for};
use crate::map::settle::Target;
use crate::vector::{power_of_two, vectorized};

/// Makes lanes and notes of a tile's estimates.
pub(in crate::map) fn test<T: Lane>(level: Level, work: Work) {
    vectorized!(level, FUSED => {
        let ([highs, lows, errors], results, notes) = arrays::<T>(work);
        for index in 0..notes.len() {
            let (high, error, word) = (highs[index], errors[index], |note: u32| T::word(note.into()));
            let ([nearest, other], rest) = ends::<T>(high, lows[index], error);
            // This has the sign of the rest if that is beyond the error, and is zero otherwise.
            let beyond = as_error::<T>(if rest.abs() > error { rest } else { 0.0 });
            let side = if beyond == T::of(0.0) { word(EITHER_SIDE) } else { note_for(nearest, beyond) };
            // The low part of a tiny pair has lost bits, and an overflow on the way may have left anything.
            let is_moderate = match T::IS_DOUBLE {
                true => (nearest.magnitude() > T::of(power_of_two(-900))) & (nearest.magnitude() < T::of(power_of_two(1000))),
                false => as_error::<T>(high) != T::of(0.0),
            };
            let open = if nearest.is_nan() { word(0) } else if (nearest.bits() == other.bits()) & is_moderate { side } else { word(WRONG) };
            let given = T::of(error).bits() >> (T::PRECISION - f32::MANTISSA_DIGITS) as usize;
            let (value, note) = if T::of(error) < T::of(0.0) { (T::of(high), given & word(0xFFFF)) } else { (nearest, open) };
            (results[index], notes[index]) = (value.raw(), T::note(note));
        }
    })
}

/// Makes lanes alone, and says whether all are normal and round as their inexact results do.
pub(in crate::map) fn quick_test<T: Lane>(level: Level, &target: &Target, work: Work) -> bool {
    vectorized!(level, FUSED => {
        let (([highs, lows, errors], results, _), boundary) = (arrays::<T>(work), target.boundary());
        let (mut doubts, mut differences, mut signs) = (T::word(0), T::word(0), 0);
        for index in 0..results.len() {
            let [nearest, other] = ends::<T>(highs[index], lows[index], errors[index]).0;
            (results[index], differences) = (nearest.raw(), differences | nearest.bits() ^ other.bits());
            signs |= errors[index].to_bits();
        }
        // A loop without doubles takes twice as many `f32` lanes in a turn.
        for nearest in results.iter().map(|&raw| T::read(raw)) {
            let size = nearest.magnitude().bits();
            let moderate = (size - T::of(power_of_two(-900)).bits()) | (T::of(power_of_two(1000)).bits() - size);
            doubts = doubts | target.doubt(boundary, nearest) | if T::IS_DOUBLE { moderate } else { T::word(0) };
        }
        T::top(doubts) | differences == T::word(0) && signs >> 63 == 0
    })
}

#[inline(always)]
fn arrays<T: Lane>(Work { results, notes, estimates, .. }: Work<'_>) -> ([&[f64]; 3], &mut [T::Raw], &mut [u32]) {
    let (len, estimates) = (notes.len() / STEP * STEP, &*estimates);
    let part = |index: usize| &estimates[index * (estimates.len() / 3)..][..len];
    ([part(0), part(1), part(2)], &mut bytemuck::cast_slice_mut(results)[..len], &mut notes[..len])
}

/// The lanes nearest to the two ends of the bound, and the estimate minus the first.
#[inline(always)]
fn ends<T: Lane>(high: f64, low: f64, error: f64) -> ([T; 2], f64) {
    if T::IS_DOUBLE {
        let nearest = high + (low - error);
        ([T::of(nearest), T::of(high + (low + error))], high - nearest + low)
    } else {
        ([T::of(high - error), T::of(high + error)], high - T::of(high - error).wide())
    }
}

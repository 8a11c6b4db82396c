//! A quick look at how small and how large some `f32` values are.

use core::ops::RangeInclusive;

use fearless_simd::{Level, dispatch};

/// Whether every `f32` in `values` is zero or has a magnitude whose bits lie in `range`, which starts above 0.
pub(crate) fn all_zero_or_within(level: Level, values: &[u8], range: RangeInclusive<u32>) -> bool {
    dispatch!(level, _ => {
        let (mut least, mut most) = (u32::MAX, 0);
        for value in values.as_chunks::<4>().0 {
            let magnitude = u32::from_le_bytes(*value) & !(1 << 31);
            // Zero wraps to the top, where it does not count as small.
            (least, most) = (least.min(magnitude.wrapping_sub(1)), most.max(magnitude));
        }
        least >= range.start() - 1 && most <= *range.end()
    })
}

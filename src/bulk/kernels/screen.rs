//! A quick look at `f32` values, which lets a kernel that cannot count run where there is nothing to count.

use fearless_simd::{Level, dispatch};

use crate::format::Format;

/// Whether every value is zero or within the range of `target`, which is signed and within that of `f32`.
pub(super) fn within_range(level: Level, values: &[u8], target: Format) -> bool {
    let (smallest, largest) = (target.smallest_positive().to_f32().to_bits(), target.largest().to_f32().to_bits());
    dispatch!(level, _ => {
        let (mut least, mut most) = (u32::MAX, 0);
        for value in values.as_chunks::<4>().0 {
            let magnitude = u32::from_le_bytes(*value) & !(1 << 31);
            // Zero wraps to the top, where it does not count as small.
            (least, most) = (least.min(magnitude.wrapping_sub(1)), most.max(magnitude));
        }
        least >= smallest - 1 && most <= largest
    })
}

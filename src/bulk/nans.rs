//! A quick look for NaNs, so that tiles without any can take a kernel that ignores a profile's codes for them.

use fearless_simd::{Level, dispatch};

use crate::format::{Format, NanEncoding};
use crate::packed::{Layout, PackedSlice};

/// False only if there is no NaN among `values`.
pub(super) fn may_hold_nan(level: Level, format: Format, values: PackedSlice<'_>) -> bool {
    let packing = values.packing;
    if packing != Layout::Native.of(format) || format.has_explicit_leading_bit() {
        return true;
    }
    // After an exclusive or and a mask, the NaNs are the codes above a bound.
    let [flip, mask, bound] = match format.nan_encoding() {
        NanEncoding::NegativeZero => {
            let all = format.sign_mask() | format.magnitude_mask();
            [format.magnitude_mask(), all, all - 1]
        }
        _ => [0, format.magnitude_mask(), format.largest_magnitude() + u128::from(format.has_infinity())],
    }
    .map(|code| code << packing.shift());
    macro_rules! look {
        ($lane:ty) => {{
            let (lanes, [flip, mask, bound]) = (values.bytes.as_chunks().0, [flip, mask, bound].map(|it| it as $lane));
            dispatch!(level, _ => lanes.iter().fold(0, |most, &it| ((<$lane>::from_le_bytes(it) ^ flip) & mask).max(most)) > bound)
        }};
    }
    match packing.stride() {
        8 => look!(u8),
        16 => look!(u16),
        32 => look!(u32),
        64 => look!(u64),
        _ => true,
    }
}

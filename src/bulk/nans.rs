//! Quick looks for NaNs among codes, so that tiles without any can take a kernel that does not know their rules.

use fearless_simd::Level;

use crate::format::{Format, NanEncoding};
use crate::packed::{Layout, PackedSlice};
use crate::vector::vectorized;

/// False only if there is no NaN among `values`.
pub(super) fn may_hold_nan(level: Level, format: Format, values: PackedSlice<'_>) -> bool {
    let (magnitudes, least) =
        (format.magnitude_mask(), format.largest_magnitude() + 1 + u128::from(format.has_infinity()));
    match format.nan_encoding() {
        NanEncoding::None => false,
        NanEncoding::NegativeZero => {
            may_hold(level, format, values, [format.sign_mask() | magnitudes, format.sign_mask(), 1])
        }
        _ => may_hold(level, format, values, [magnitudes, least, magnitudes + 1 - least]),
    }
}

/// False only if there is no signalling NaN among `values`.
#[cfg(feature = "math")]
pub(crate) fn may_signal(level: Level, format: Format, values: PackedSlice<'_>) -> bool {
    let count = || crate::format::low_bits(format.fraction_bits() - 1);
    format.nan_encoding() == NanEncoding::Ieee
        && may_hold(level, format, values, [format.magnitude_mask(), format.largest_magnitude() + 2, count()])
}

/// False only if no code, under `mask`, is one of the `count` from `least` on.
fn may_hold(level: Level, format: Format, values: PackedSlice<'_>, [mask, least, count]: [u128; 3]) -> bool {
    let packing = values.packing;
    if packing != Layout::Native.of(format) || format.has_explicit_leading_bit() {
        return true;
    }
    macro_rules! look {
        ($lane:ty) => {{
            let ([mask, least, count], lanes) = ([mask, least, count].map(|it| (it << packing.shift()) as $lane), values.bytes.as_chunks().0);
            vectorized!(level, FUSED => {
                let mut nearest = <$lane>::MAX;
                for &lane in lanes {
                    nearest = nearest.min((<$lane>::from_le_bytes(lane) & mask).wrapping_sub(least));
                }
                nearest < count
            })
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

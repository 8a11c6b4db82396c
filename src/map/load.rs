//! Bringing a tile of an operand into lanes.

use fearless_simd::Level;

use super::kernel::Lane;
use super::task::Column;
use crate::bulk::Cast;
use crate::format::Format;
use crate::packed::{Layout, PackedSlice, PackedSliceMut, repack};
use crate::scalar::Context;
use crate::vector::{VectorLevel, vectorized};

/// An exponent or a power beyond this counts as this, which every lane holds.
pub(super) const FARTHEST: i64 = 1 << 24;

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "a box would cost each call on a short array an allocation")]
pub(super) enum Load {
    /// With a cast unless the codes are lanes already, and the least magnitude that is not flushed.
    Floats(Option<Cast>, f64),
    /// Integers, as the lanes of their values.
    Exponents,
    /// Integers, in 4 bytes or if they are wider in 8.
    Integers,
}

impl Load {
    pub fn floats(format: Format, lane: Format, context: Context, level: VectorLevel) -> Self {
        let least = if context.subnormals().flushes_inputs() { format.smallest_normal().to_f64() } else { 0.0 };
        Self::Floats((format != lane).then(|| Cast::on_level(format, lane.into(), level)), least)
    }

    /// The bytes in a lane.
    pub fn size(&self, column: &Column, lane: Format) -> usize {
        match self {
            Self::Integers => {
                if column.codes.packing.width() > 32 {
                    8
                } else {
                    4
                }
            }
            _ => lane.bits() as usize / 8,
        }
    }

    /// The codes themselves, if they are `len` lanes.
    #[inline]
    pub fn in_place<'a>(&self, codes: PackedSlice<'a>, len: usize) -> Option<&'a [u8]> {
        let are_lanes = match *self {
            Self::Floats(ref widen, least) => widen.is_none() && least == 0.0,
            Self::Integers => matches!((codes.packing.width(), codes.packing.stride()), (32, 32) | (64, 64)),
            Self::Exponents => false,
        };
        (are_lanes && codes.len == len).then_some(codes.bytes)
    }

    /// Fills the first `len` lanes of `buffer`, which has 8 bytes for each, with the codes over and over.
    pub fn fill(&self, level: Level, codes: PackedSlice, (size, len): (usize, usize), buffer: &mut [u8]) {
        let (packing, filled) = (codes.packing, size * codes.len);
        match self {
            Self::Floats(None, _) => buffer[..filled].copy_from_slice(codes.bytes),
            Self::Floats(Some(cast), _) => {
                let lanes = PackedSliceMut {
                    bytes: &mut buffer[..filled],
                    packing: Layout::Native.of(cast.stored()),
                    len: codes.len,
                };
                cast.convert_in_default_state(codes, lanes);
            }
            Self::Integers => repack(
                Some(level),
                packing,
                codes.bytes,
                packing.with_stride(8 * size as u32),
                &mut buffer[..filled],
                codes.len,
            ),
            Self::Exponents => {
                repack(
                    Some(level),
                    packing,
                    codes.bytes,
                    packing.with_stride(64),
                    &mut buffer[..8 * codes.len],
                    codes.len,
                );
                let (words, spare) = (buffer[..8 * codes.len].as_chunks_mut().0, 64 - packing.width());
                vectorized!(level, FUSED => for word in words {
                    let value = (i64::from_le_bytes(*word) << spare >> spare).clamp(-FARTHEST, FARTHEST) as i32;
                    *word = if size == 8 { f64::from(value).to_bits() } else { (value as f32).to_bits().into() }.to_le_bytes();
                });
                (0..codes.len)
                    .filter(|_| size == 4)
                    .for_each(|index| buffer.copy_within(8 * index..8 * index + 4, 4 * index));
            }
        }
        match (self, size) {
            (&Self::Floats(_, least), 4) if least > 0.0 => flush::<f32>(level, least, &mut buffer[..filled]),
            (&Self::Floats(_, least), _) if least > 0.0 => flush::<f64>(level, least, &mut buffer[..filled]),
            _ => {}
        }
        repeat(&mut buffer[..size * len], filled);
    }
}

/// Fills `buffer` with copies of `codes`.
pub(super) fn repeat_codes(buffer: &mut [u8], codes: &[u8]) {
    buffer[..codes.len()].copy_from_slice(codes);
    repeat(buffer, codes.len());
}

/// Fills `buffer` with copies of its first bytes.
pub(super) fn repeat(buffer: &mut [u8], mut filled: usize) {
    while filled < buffer.len() {
        let more = filled.min(buffer.len() - filled);
        buffer.copy_within(..more, filled);
        filled += more;
    }
}

fn flush<T: Lane>(level: Level, least: f64, lanes: &mut [u8]) {
    let lanes: &mut [T::Raw] = bytemuck::cast_slice_mut(lanes);
    vectorized!(level, FUSED => for raw in lanes {
        let value = T::read(*raw);
        *raw = if value.magnitude() < T::of(least) { T::of(0.0).signed_like(value) } else { value }.raw();
    });
}

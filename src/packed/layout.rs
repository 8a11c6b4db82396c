//! Where each element of an array lies, and how many bytes the array takes.

use alloc::format;

use crate::error::{Error, ErrorKind};
use crate::format::{Format, low_bits};
use crate::keyword::keyword_enum;

keyword_enum! {
    /// How the elements of an array are laid out in bytes. All layouts are little-endian.
    #[derive(Default)]
    pub enum Layout as "layout" {
        /// No gaps, least significant bit first, as in ONNX and safetensors.
        #[default]
        Packed = "packed",
        /// Whole bytes for each element, right-aligned, as in MLIR's dense constants and ml_dtypes.
        Bytes = "bytes",
        /// A power of two of bytes for each element, as in C, NumPy and typed slices. A format
        /// of over 16 bits with the sign and exponent of `f32` is left-aligned, so it is a valid `f32`.
        Native = "native",
    }
}

/// A [`Layout`] applied to one width of element.
///
/// Padding is written as zero, and ignored when read.
///
/// ```
/// use everyfloat::{Format, Layout};
///
/// assert_eq!(Layout::Packed.of(Format::TF32).byte_len(4)?, 10);
/// assert_eq!(Layout::Bytes.of_width(79)?.byte_len(12)?, 120);
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Packing {
    width: u8,
    stride: u8,
    /// Bits of padding below each code.
    shift: u8,
}

impl Layout {
    /// This layout for the codes of `format`.
    #[inline]
    pub const fn of(self, format: Format) -> Packing {
        let packing = self.right_aligned(format.bits() as u8);
        if matches!(self, Self::Native) && format.bits() > 16 && format.is_truncated_f32() {
            Packing { shift: packing.stride - packing.width, ..packing }
        } else {
            packing
        }
    }

    /// This layout for integers of `width` bits, from 1 to 128.
    pub fn of_width(self, width: u32) -> Result<Packing, Error> {
        if !(1..=128).contains(&width) {
            return Err(Error::new(ErrorKind::Limit, format!("an element has from 1 to 128 bits, not {width}")));
        }
        Ok(self.right_aligned(width as u8))
    }

    #[inline]
    const fn right_aligned(self, width: u8) -> Packing {
        let stride = match self {
            Self::Packed => width,
            Self::Bytes => width.next_multiple_of(8),
            Self::Native => width.next_multiple_of(8).next_power_of_two(),
        };
        Packing { width, stride, shift: 0 }
    }
}

impl Packing {
    /// The bits in a code.
    #[inline]
    pub const fn width(self) -> u32 {
        self.width as u32
    }

    /// The bits from the start of one element to the start of the next.
    #[inline]
    pub const fn stride(self) -> u32 {
        self.stride as u32
    }

    /// The bytes that `len` elements take, or an error if that is more than a `usize` can count.
    #[inline]
    pub fn byte_len(self, len: usize) -> Result<usize, Error> {
        usize::try_from((len as u128 * u128::from(self.stride)).div_ceil(8)).map_err(|_| {
            Error::new(ErrorKind::Limit, format!("{len} elements of {} bits do not fit in memory", self.stride))
        })
    }

    /// Whether any element of `bytes` has a bit set above its code, as it would if the bytes held packed codes or
    /// something else. An element of more than 64 bits never counts, since C leaves anything in a long double's padding.
    ///
    /// ```
    /// use everyfloat::{Format, Layout};
    ///
    /// let packing = Layout::Native.of(Format::F4E2M1FN);
    /// assert!(!packing.has_stray_bits(&[0x01, 0x07]) && packing.has_stray_bits(&[0x71]));
    /// ```
    pub fn has_stray_bits(self, bytes: &[u8]) -> bool {
        let (used, size) = (self.width + self.shift, usize::from(self.stride / 8));
        if used == self.stride || self.stride > 64 {
            return false;
        }
        // Merging groups of elements, and not single ones, lets the compiler use vector instructions.
        let mut merged = [0_u8; 64 * 8];
        bytes.chunks(64 * size).for_each(|bytes| merged.iter_mut().zip(bytes).for_each(|(all, byte)| *all |= byte));
        let stray = (u64::MAX << used).to_le_bytes();
        merged.iter().zip(stray[..size].iter().cycle()).any(|(all, stray)| all & stray != 0)
    }

    /// The bytes that `len` elements take, where they are known to be in memory.
    #[inline]
    pub(crate) const fn span(self, len: usize) -> usize {
        len / 8 * self.stride as usize + (len % 8 * self.stride as usize).div_ceil(8)
    }

    #[inline]
    pub(crate) const fn shift(self) -> u32 {
        self.shift as u32
    }

    #[inline]
    pub(crate) const fn mask(self) -> u128 {
        low_bits(self.width())
    }

    /// The same codes, right-aligned at another stride.
    #[inline]
    pub(crate) const fn with_stride(self, stride: u32) -> Self {
        Self { width: self.width, stride: stride as u8, shift: 0 }
    }

    /// Whether each element is one machine integer.
    #[inline]
    pub(crate) const fn is_lanes(self) -> bool {
        self.stride >= 8 && self.stride.is_power_of_two()
    }
}

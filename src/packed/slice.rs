//! Views of bytes as an array of codes.

use alloc::format;

use bytemuck::Pod;

use super::{Packing, repack, words};
use crate::error::{Error, ErrorKind};
use crate::vector::VectorLevel;

mod sealed {
    pub trait Sealed: super::Pod {}
}

/// An unsigned integer that holds one unpacked code: `u8`, `u16`, `u32`, `u64` or `u128`.
pub trait Code: sealed::Sealed {}

macro_rules! codes {
    ($($integer:ty),+) => {$(
        impl sealed::Sealed for $integer {}
        impl Code for $integer {}
    )+};
}
codes!(u8, u16, u32, u64, u128);

/// Bytes, read as an array of codes. They need no alignment.
///
/// ```
/// use everyfloat::{Layout, PackedSlice};
///
/// let codes = PackedSlice::new(&[0x81, 0x30, 0x10, 0x05], Layout::Packed.of_width(6)?, 5)?;
/// assert!(codes.iter().eq([1, 2, 3, 4, 5]));
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct PackedSlice<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) packing: Packing,
    pub(crate) len: usize,
}

/// Bytes, written as an array of codes. They need no alignment.
#[derive(Debug)]
pub struct PackedSliceMut<'a> {
    pub(crate) bytes: &'a mut [u8],
    pub(crate) packing: Packing,
    pub(crate) len: usize,
}

impl Packing {
    #[inline]
    pub(super) fn check_bytes(self, bytes: &[u8], len: usize) -> Result<(), Error> {
        let (needed, stride, found) = (self.byte_len(len)?, self.stride(), bytes.len());
        if found != needed {
            let message = format!("{len} elements of {stride} bits take {needed} bytes, but the buffer has {found}");
            return Err(Error::new(ErrorKind::Mismatch, message));
        }
        Ok(())
    }

    /// The packing of `codes`, if they can hold `len` codes of this width.
    fn lanes_of<C: Code>(self, codes: &[C], len: usize) -> Result<Self, Error> {
        let (lane, width) = (8 * size_of::<C>() as u32, self.width());
        let message = if lane < width {
            format!("a code of {width} bits does not fit in a u{lane}")
        } else if codes.len() != len {
            format!("the packed array has {len} elements, but the slice of codes has {}", codes.len())
        } else {
            return Ok(self.with_stride(lane));
        };
        Err(Error::new(ErrorKind::Mismatch, message))
    }
}

impl<'a> PackedSlice<'a> {
    /// Views `bytes` as `len` codes. It is an error unless they are exactly the bytes that those take.
    #[inline]
    pub fn new(bytes: &'a [u8], packing: Packing, len: usize) -> Result<Self, Error> {
        packing.check_bytes(bytes, len).map(|()| Self { bytes, packing, len })
    }

    /// The number of codes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no codes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where the codes lie.
    pub fn packing(&self) -> Packing {
        self.packing
    }

    /// The bytes.
    pub fn as_bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The elements' bits, one stride each, without the last byte's padding.
    #[cfg(feature = "bitvec")]
    pub fn as_bitslice(&self) -> &'a bitvec::slice::BitSlice<u8, bitvec::order::Lsb0> {
        &bitvec::slice::BitSlice::from_slice(self.bytes)[..self.len * self.packing.stride() as usize]
    }

    /// The code at `index`, unless that is out of range.
    #[inline]
    pub fn get(&self, index: usize) -> Option<u128> {
        (index < self.len).then(|| words::read(self.packing, self.bytes, index))
    }

    /// The codes in order. [`unpack`](Self::unpack) is much faster.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = u128> + DoubleEndedIterator + use<'a> {
        let Self { bytes, packing, len } = *self;
        (0..len).map(move |index| words::read(packing, bytes, index))
    }

    /// Writes every code, right-aligned, to `codes`, which must be as long and wide enough.
    pub fn unpack<C: Code>(&self, codes: &mut [C]) -> Result<(), Error> {
        let lanes = self.packing.lanes_of(codes, self.len)?;
        repack(VectorLevel::best().token(), self.packing, self.bytes, lanes, bytemuck::cast_slice_mut(codes), self.len);
        Ok(())
    }

    /// The elements from `start`, which begins a byte, up to `end`.
    #[inline]
    pub(crate) fn range(&self, start: usize, end: usize) -> Self {
        let packing = self.packing;
        Self { bytes: &self.bytes[packing.span(start)..packing.span(end)], packing, len: end - start }
    }
}

impl<'a> PackedSliceMut<'a> {
    /// Views `bytes` as `len` codes. It is an error unless they are exactly the bytes that those take.
    #[inline]
    pub fn new(bytes: &'a mut [u8], packing: Packing, len: usize) -> Result<Self, Error> {
        packing.check_bytes(bytes, len).map(|()| Self { bytes, packing, len })
    }

    /// The same array, for reading.
    pub fn as_slice(&self) -> PackedSlice<'_> {
        PackedSlice { bytes: self.bytes, packing: self.packing, len: self.len }
    }

    /// The elements' bits, one stride each, without the last byte's padding.
    #[cfg(feature = "bitvec")]
    pub fn as_mut_bitslice(&mut self) -> &mut bitvec::slice::BitSlice<u8, bitvec::order::Lsb0> {
        &mut bitvec::slice::BitSlice::from_slice_mut(self.bytes)[..self.len * self.packing.stride() as usize]
    }

    /// Replaces the code at `index`, which must be in range. Bits past the width are dropped.
    pub fn set(&mut self, index: usize, code: u128) -> Result<(), Error> {
        if index >= self.len {
            let message = format!("index {index} is out of range for {} elements", self.len);
            return Err(Error::new(ErrorKind::Mismatch, message));
        }
        words::write(self.packing, self.bytes, index, code);
        Ok(())
    }

    /// Replaces every code from `codes`, which must be as long and wide enough. Bits past the width are dropped.
    pub fn pack<C: Code>(&mut self, codes: &[C]) -> Result<(), Error> {
        let lanes = self.packing.lanes_of(codes, self.len)?;
        repack(VectorLevel::best().token(), lanes, bytemuck::cast_slice(codes), self.packing, self.bytes, self.len);
        Ok(())
    }

    /// Pieces of `size` elements, which must fill whole bytes, and then the rest.
    pub(crate) fn chunks(self, size: usize) -> impl Iterator<Item = Self> {
        let Self { bytes, packing, len } = self;
        let pieces = bytes.chunks_mut(packing.span(size)).enumerate();
        pieces.map(move |(index, bytes)| Self { bytes, packing, len: size.min(len - index * size) })
    }

    /// The elements from `start`, which begins a byte, up to `end`.
    #[inline]
    pub(crate) fn range(&mut self, start: usize, end: usize) -> PackedSliceMut<'_> {
        let packing = self.packing;
        PackedSliceMut { bytes: &mut self.bytes[packing.span(start)..packing.span(end)], packing, len: end - start }
    }
}

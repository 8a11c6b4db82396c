//! An array of codes that owns its bytes.

use alloc::vec::Vec;

use super::{Code, PackedSlice, PackedSliceMut, Packing, words};
use crate::error::Error;

/// An array of codes that owns its bytes. Its views do the reading and writing.
///
/// `==` compares the packing, the length and the bytes.
///
/// ```
/// use everyfloat::{Format, Layout, PackedVec};
///
/// let mut fp4 = PackedVec::from_codes(Layout::Packed.of(Format::F4E2M1FN), &[0x1_u8, 0x7])?;
/// fp4.push(0x2);
/// assert_eq!(fp4.as_bytes(), [0x71, 0x02]);
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PackedVec {
    bytes: Vec<u8>,
    packing: Packing,
    len: usize,
}

impl PackedVec {
    /// `len` codes that are all 0, or an error if there is not enough memory.
    pub fn zeroed(packing: Packing, len: usize) -> Result<Self, Error> {
        let size = packing.byte_len(len)?;
        let bytes = bytemuck::try_zeroed_vec(size).map_err(|()| Error::out_of_memory(size))?;
        Ok(Self { bytes, packing, len })
    }

    /// Takes over `bytes` as `len` codes. It is an error unless they are exactly the bytes that those take.
    pub fn from_bytes(bytes: Vec<u8>, packing: Packing, len: usize) -> Result<Self, Error> {
        packing.check_bytes(&bytes, len).map(|()| Self { bytes, packing, len })
    }

    /// Packs `codes`, whose type must be wide enough. Bits past the width are dropped.
    pub fn from_codes<C: Code>(packing: Packing, codes: &[C]) -> Result<Self, Error> {
        let mut packed = Self::zeroed(packing, codes.len())?;
        packed.as_mut_slice().pack(codes)?;
        Ok(packed)
    }

    /// The number of codes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no codes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A view for reading.
    pub fn as_slice(&self) -> PackedSlice<'_> {
        PackedSlice { bytes: &self.bytes, packing: self.packing, len: self.len }
    }

    /// A view for writing.
    pub fn as_mut_slice(&mut self) -> PackedSliceMut<'_> {
        PackedSliceMut { bytes: &mut self.bytes, packing: self.packing, len: self.len }
    }

    /// The bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Gives up the bytes.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// The code at `index`, unless that is out of range.
    #[inline]
    pub fn get(&self, index: usize) -> Option<u128> {
        self.as_slice().get(index)
    }

    /// Replaces the code at `index`, which must be in range. Bits past the width are dropped.
    pub fn set(&mut self, index: usize, code: u128) -> Result<(), Error> {
        self.as_mut_slice().set(index, code)
    }

    /// Appends a code. Bits past the width are dropped.
    pub fn push(&mut self, code: u128) {
        self.bytes.resize(self.packing.span(self.len + 1), 0);
        words::write(self.packing, &mut self.bytes, self.len, code);
        self.len += 1;
    }
}

//! Memory that grows with the input, whose lack is an error and not an abort.

use alloc::vec::Vec;

use bytemuck::Zeroable;

use crate::error::{Error, Result};

/// `len` values whose bits are all zero.
pub(crate) fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| Error::out_of_memory(len.saturating_mul(size_of::<T>())))
}

/// Gives a buffer `len` values, which are whatever it held or zero.
#[inline]
pub(crate) fn grow<T: Zeroable + Clone>(buffer: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    let missing = len.saturating_sub(buffer.len());
    buffer.try_reserve(missing).map_err(|_| Error::out_of_memory(len.saturating_mul(size_of::<T>())))?;
    buffer.resize(len, T::zeroed());
    Ok(buffer)
}

/// What `make` gives for each index below `len`.
#[cfg(feature = "math")]
#[inline]
pub(crate) fn collected<T>(len: usize, make: impl FnMut(usize) -> T) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|_| Error::out_of_memory(len.saturating_mul(size_of::<T>())))?;
    values.extend((0..len).map(make));
    Ok(values)
}

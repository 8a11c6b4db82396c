//! From C's pointers to references, slices and strings. `name` is always the argument's name in the header.
//!
//! The unsafe functions trust the header's contract: a pointer that is not null is valid for its length, throughout
//! the call.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::{ptr, slice, str};

use crate::status::ef_status::{EF_BAD_ARGUMENT, EF_SHORT_BUFFER, EF_UNSUPPORTED};
use crate::status::{Failure, Result, failure};

#[cold]
fn null(name: &str) -> Failure {
    failure(EF_BAD_ARGUMENT, format!("{name} is null"))
}

#[inline(always)]
pub(crate) fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| null(name))
}

/// Writes an output that the caller may have left out.
#[inline(always)]
pub(crate) fn give<T>(output: Option<&mut MaybeUninit<T>>, value: T) {
    if let Some(output) = output {
        output.write(value);
    }
}

/// Where `count` things lie. Null will do for none.
#[inline(always)]
pub(crate) fn start<T>(pointer: *const T, count: usize, name: &str) -> Result<*mut T> {
    if count == 0 {
        Ok(ptr::dangling_mut())
    } else if pointer.is_null() {
        Err(null(name))
    } else if count > isize::MAX as usize / size_of::<T>() {
        Err(failure(EF_BAD_ARGUMENT, format!("{name} cannot have the length {count}")))
    } else {
        Ok(pointer.cast_mut())
    }
}

/// The caller must drop the slice before the exported function returns.
#[inline(always)]
pub(crate) unsafe fn array<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    // SAFETY: `start` rules out null and a length past `isize::MAX`. C's own types align the rest, and the contract
    // makes it readable.
    Ok(unsafe { slice::from_raw_parts(start(pointer, count, name)?, count) })
}

/// Copies an array that need not be aligned.
pub(crate) unsafe fn read_unaligned<T: Copy>(pointer: *const T, count: usize, name: &str) -> Result<Vec<T>> {
    let first = start(pointer, count, name)?;
    // SAFETY: each index is below `count`, so the contract makes it readable.
    Ok((0..count).map(|index| unsafe { first.add(index).read_unaligned() }).collect())
}

/// Room for values in an array of the caller's, which need be neither aligned nor initialised.
///
/// No reference to it is ever made, so it may overlap an input that is no longer borrowed.
pub(crate) struct Room<T> {
    first: *mut T,
    count: usize,
}

impl<T> Room<T> {
    /// The pointer must be null, or writable for `count` values for as long as the room lives.
    #[inline(always)]
    pub(crate) unsafe fn new(pointer: *mut T, count: usize, name: &str) -> Result<Self> {
        Ok(Self { first: start(pointer, count, name)?, count })
    }

    /// Writes as many of `values` as there is room for.
    #[inline(always)]
    pub(crate) fn fill(self, values: impl IntoIterator<Item = T>) {
        for (index, value) in (0..self.count).zip(values) {
            // SAFETY: the index is below `count`, and `new` was promised that so many are writable.
            unsafe { self.first.add(index).write_unaligned(value) };
        }
    }
}

fn utf8<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|error| failure(EF_BAD_ARGUMENT, format!("{name} is not UTF-8: {error}")))
}

/// A string that ends with NUL.
pub(crate) unsafe fn string<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: `start` rules out null, and the contract says that a NUL ends the string.
    utf8(unsafe { CStr::from_ptr(start(pointer, 1, name)?) }.to_bytes(), name)
}

/// The same, where null is the empty string.
pub(crate) unsafe fn optional_string<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: this function has the contract of `string`.
    if pointer.is_null() { Ok("") } else { unsafe { string(pointer, name) } }
}

/// A string with a length.
pub(crate) unsafe fn text<'a>(pointer: *const c_char, length: usize, name: &str) -> Result<&'a str> {
    // SAFETY: the contract makes `length` bytes readable.
    utf8(unsafe { array(pointer.cast(), length, name) }?, name)
}

/// The first `needed` bytes of a caller's buffer.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    start: *mut u8,
    needed: usize,
    name: &'static str,
}

impl Region {
    pub(crate) fn new(pointer: *const c_void, size: usize, needed: usize, name: &'static str) -> Result<Self> {
        if size < needed {
            return Err(failure(EF_SHORT_BUFFER, format!("{name} needs {needed} bytes, but has {size}")));
        }
        Ok(Self { start: start(pointer.cast(), needed, name)?, needed, name })
    }

    /// The caller must name this region to `write`, for each buffer that it writes meanwhile.
    pub(crate) unsafe fn read<'a>(self) -> &'a [u8] {
        // SAFETY: `new` found the buffer to be long enough and not null, and `write` refuses any that overlaps it.
        unsafe { slice::from_raw_parts(self.start, self.needed) }
    }

    /// It is an error if it overlaps one of `others`, which are the call's other buffers.
    pub(crate) unsafe fn write<'a>(self, others: &[Self]) -> Result<&'a mut [u8]> {
        let end = |region: &Self| region.start.addr().saturating_add(region.needed);
        match others.iter().find(|other| self.start.addr().max(other.start.addr()) < end(&self).min(end(other))) {
            Some(other) => Err(failure(EF_BAD_ARGUMENT, format!("{} overlaps {}", self.name, other.name))),
            // SAFETY: `new` found the buffer to be long enough and not null, and no other slice of this call overlaps
            // it.
            None => Ok(unsafe { slice::from_raw_parts_mut(self.start, self.needed) }),
        }
    }
}

/// A struct that starts with its size, so that a later release can add fields at its end.
///
/// # Safety
///
/// The first field is a `usize`, zero is a valid value of each field, and there is no padding at the end.
pub(crate) unsafe trait Growable: Sized {
    /// Its size in the first release that had it. Once it grows, this is the offset of the first new field.
    const FIRST_SIZE: usize = size_of::<Self>();
}

/// Gives the size that the struct has in the caller's header, if any release gave it so many bytes.
pub(crate) unsafe fn check_growable<T: Growable>(pointer: *const T, name: &str) -> Result<usize> {
    // SAFETY: the pointer is not null, and every release of a `Growable` starts with a `usize`.
    match unsafe { start(pointer, 1, name)?.cast::<usize>().read() } {
        size if size >= T::FIRST_SIZE => Ok(size),
        size => {
            Err(failure(EF_BAD_ARGUMENT, format!("{name} has a struct_size of {size}: set it to the struct's sizeof")))
        }
    }
}

/// Fields that only we know read as zero. Those that only the caller knows must be zero.
pub(crate) unsafe fn read_growable<T: Growable>(pointer: *const T, name: &str) -> Result<T> {
    // SAFETY: this function has the contract of `check_growable`.
    let size = unsafe { check_growable(pointer, name) }?;
    let (mut value, shared) = (MaybeUninit::<T>::zeroed(), size.min(size_of::<T>()));
    // SAFETY: the caller's struct has `size` bytes, and `shared` is at most that.
    if unsafe { array(pointer.cast::<u8>().add(shared), size - shared, name) }?.iter().any(|&byte| byte != 0) {
        return Err(failure(EF_UNSUPPORTED, format!("{name} sets a field that only a later release knows")));
    }
    // SAFETY: both structs have `shared` bytes, and zero is a valid value of each field past those.
    unsafe {
        value.as_mut_ptr().cast::<u8>().copy_from(pointer.cast(), shared);
        Ok(value.assume_init())
    }
}

/// Fills the fields that both sides know. Those that only the caller knows become zero.
pub(crate) unsafe fn write_growable<T: Growable>(pointer: *mut T, value: &T, name: &str) -> Result {
    // SAFETY: this function has the contract of `check_growable`.
    let (size, head) = (unsafe { check_growable(pointer, name) }?, size_of::<usize>());
    let (from, to, shared) = (ptr::from_ref(value).cast::<u8>(), pointer.cast::<u8>(), size.min(size_of::<T>()));
    // SAFETY: both structs have `shared` bytes, which include the head, and the caller's has `size`.
    unsafe {
        to.add(head).copy_from(from.add(head), shared - head);
        to.add(shared).write_bytes(0, size - shared);
    }
    Ok(())
}

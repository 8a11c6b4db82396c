//! Views of arrays with any shape and strides.

#![allow(unsafe_code, reason = "other languages lend their arrays as pointers, and an output may be an input")]

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::error::{Error, ErrorKind};
use crate::packed::{PackedSlice, PackedSliceMut, Packing};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Axis {
    pub extent: usize,
    /// In bytes.
    pub stride: isize,
}

pub(super) type Axes = SmallVec<[Axis; 4]>;

/// Codes with a shape, and a step in bytes along each axis, as NumPy and PyTorch lay them out.
///
/// A [`PackedSlice`] becomes one with a single axis. An array of complex numbers has one more axis, last, for their two
/// parts. Operands broadcast to the shape of the output as in NumPy, without being copied.
///
/// ```
/// use everyfloat::{Cast, Format, Layout, Strided, StridedMut, Workers};
///
/// // The transpose of a matrix of 2 by 3.
/// let (singles, mut bytes) = ([1.0_f32, 2.0, 3.0, 4.0, 6.0, 8.0].map(f32::to_le_bytes), [0_u8; 6]);
/// let input = Strided::new(singles.as_flattened(), Layout::Native.of(Format::F32), &[3, 2], &[4, 12])?;
/// let output = StridedMut::new(&mut bytes, Layout::Native.of(Format::F8E5M2), &[3, 2], &[2, 1])?;
/// Cast::new(Format::F32, Format::F8E5M2).run_strided(&input, output, Workers::SERIAL)?;
/// assert_eq!(bytes, [0x3C, 0x44, 0x40, 0x46, 0x42, 0x48]);
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Strided<'a> {
    /// The first code.
    pub(super) data: *mut u8,
    pub(super) packing: Packing,
    /// From the outermost. Codes that share bytes have one axis, whose stride is 1 and stands for that of the packing.
    pub(super) axes: Axes,
    pub(super) is_swapped: bool,
    memory: PhantomData<&'a [u8]>,
}

// SAFETY: a view stands for a borrow of bytes, and the driver gives different threads different codes to write.
unsafe impl Send for Strided<'_> {}
// SAFETY: as above.
unsafe impl Sync for Strided<'_> {}

/// As [`Strided`], for writing. No two of its codes share memory.
#[derive(Debug)]
pub struct StridedMut<'a>(pub(super) Strided<'a>);

pub(super) fn mismatch(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Mismatch, message.into())
}

/// The bytes in a code, or 1 if codes share bytes.
pub(super) fn code_size(packing: Packing) -> usize {
    if packing.stride().is_multiple_of(8) { packing.span(1) } else { 1 }
}

impl<'a> Strided<'a> {
    /// A view of `bytes`, which start with the code that has the lowest address. A stride may be negative or zero.
    ///
    /// It is an error if a code lies outside `bytes` or does not fill whole bytes, or the count of strides is wrong.
    pub fn new(bytes: &'a [u8], packing: Packing, shape: &[usize], strides: &[isize]) -> Result<Self, Error> {
        Self::within(core::ptr::from_ref(bytes).cast_mut(), packing, shape, strides)
    }

    fn within(bytes: *mut [u8], packing: Packing, shape: &[usize], strides: &[isize]) -> Result<Self, Error> {
        // SAFETY: the view leaves this function only if all of its codes lie in `bytes`.
        let mut view = unsafe { Self::from_raw_parts(bytes.cast(), packing, shape, strides) }?;
        let reach = view.reach();
        if reach.end - reach.start > bytes.len() as i128 {
            let (needed, found) = (reach.end - reach.start, bytes.len());
            return Err(mismatch(format!("the array spans {needed} bytes, but the buffer has {found}")));
        }
        view.data = view.data.wrapping_offset(-reach.start as isize);
        Ok(view)
    }

    /// A view of memory that another language lends, whose first code is at `data`. The errors are those of `new`.
    ///
    /// # Safety
    ///
    /// Every code must stay readable for `'a`. Meanwhile it may be written only through an output of a job that reads it.
    #[inline]
    pub unsafe fn from_raw_parts(
        data: *const u8,
        packing: Packing,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self, Error> {
        let count = shape.iter().try_fold(1_isize, |count, &extent| count.checked_mul(extent.max(1).try_into().ok()?));
        if shape.len() != strides.len() || !packing.stride().is_multiple_of(8) || count.is_none() {
            return Err(mismatch(
                "an array needs a stride for each axis, codes of whole bytes, and under 2^63 of those",
            ));
        }
        let axes = shape.iter().zip(strides).map(|(&extent, &stride)| Axis { extent, stride }).collect();
        Ok(Self { data: data.cast_mut(), packing, axes, is_swapped: false, memory: PhantomData })
    }

    fn flat(data: *mut u8, packing: Packing, len: usize) -> Self {
        let axes = smallvec![Axis { extent: len, stride: code_size(packing) as isize }];
        Self { data, packing, axes, is_swapped: false, memory: PhantomData }
    }

    /// Sets whether each code has its most significant byte first.
    #[must_use]
    pub fn with_big_endian(self, is_big_endian: bool) -> Self {
        Self { is_swapped: is_big_endian && code_size(self.packing) > 1, ..self }
    }

    /// The extent of each axis.
    pub fn shape(&self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator + Clone {
        self.axes.iter().map(|axis| axis.extent)
    }

    /// The number of codes.
    pub fn len(&self) -> usize {
        self.shape().product()
    }

    /// Whether there are no codes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where a code lies in its bytes.
    pub fn packing(&self) -> Packing {
        self.packing
    }

    /// Whether the codes follow one another in C order, as in a packed slice.
    #[inline]
    pub(super) fn is_flat(&self) -> bool {
        let step = |span: isize, axis: &Axis| {
            (axis.stride == span || axis.extent == 1).then(|| span.wrapping_mul(axis.extent as isize))
        };
        !self.is_swapped && self.axes.iter().rev().try_fold(code_size(self.packing) as isize, step).is_some()
    }

    /// The offsets from the lowest byte to past the highest.
    fn reach(&self) -> Range<i128> {
        if self.is_empty() || !self.packing.stride().is_multiple_of(8) {
            return 0..self.packing.span(self.len()) as i128;
        }
        self.axes.iter().fold(0..self.packing.span(1) as i128, |Range { start, end }, axis| {
            let reach = axis.stride as i128 * (axis.extent - 1) as i128;
            start + reach.min(0)..end + reach.max(0)
        })
    }

    /// Whether the two may share a byte. They cannot if either lies below the other.
    pub(super) fn may_overlap(&self, other: &Strided) -> bool {
        let (distance, ours, theirs) =
            (other.data.addr() as i128 - self.data.addr() as i128, self.reach(), other.reach());
        ours.start.max(theirs.start + distance) < ours.end.min(theirs.end + distance)
    }
}

impl<'a> StridedMut<'a> {
    /// As [`Strided::new`]. It is also an error if two codes may share a byte.
    pub fn new(bytes: &'a mut [u8], packing: Packing, shape: &[usize], strides: &[isize]) -> Result<Self, Error> {
        // SAFETY: the view was made from a borrow for writing.
        unsafe { Self::from_view(Strided::within(bytes, packing, shape, strides)?) }
    }

    /// The same codes, for writing. It is an error if two may share a byte.
    ///
    /// They may be those of a job's input, or overlap those. The job then reads the input as it was at the start.
    ///
    /// # Safety
    ///
    /// Every code must stay writable for `'a`. Meanwhile it may be read only through an input of a job that writes it.
    #[inline]
    pub unsafe fn from_view(view: Strided<'a>) -> Result<Self, Error> {
        if view.is_flat() || view.is_empty() {
            return Ok(Self(view));
        }
        // Codes are apart if each axis steps over all those with shorter strides.
        let mut axes: Axes = view.axes.iter().copied().filter(|axis| axis.extent > 1).collect();
        axes.sort_unstable_by_key(|axis| axis.stride.unsigned_abs());
        let step = |span: usize, axis: &Axis| {
            let stride = axis.stride.unsigned_abs();
            (stride >= span).then(|| span.saturating_add(stride.saturating_mul(axis.extent - 1)))
        };
        match axes.iter().try_fold(code_size(view.packing), step) {
            Some(_) => Ok(Self(view)),
            None => Err(mismatch("the elements of the output overlap each other")),
        }
    }

    /// The same array, for reading.
    pub fn as_view(&self) -> &Strided<'_> {
        &self.0
    }
}

impl<'a> From<PackedSlice<'a>> for Strided<'a> {
    fn from(slice: PackedSlice<'a>) -> Self {
        Self::flat(slice.bytes.as_ptr().cast_mut(), slice.packing, slice.len)
    }
}

impl<'a> From<PackedSliceMut<'a>> for StridedMut<'a> {
    fn from(slice: PackedSliceMut<'a>) -> Self {
        Self(Strided::flat(slice.bytes.as_mut_ptr(), slice.packing, slice.len))
    }
}

/// The shape that arrays of these shapes broadcast to, by NumPy's rule, or an error if there is none.
///
/// ```
/// assert_eq!(everyfloat::broadcast_shapes(&[&[4, 1], &[3]])?, [4, 3]);
/// # Ok::<(), everyfloat::Error>(())
/// ```
pub fn broadcast_shapes(shapes: &[&[usize]]) -> Result<Vec<usize>, Error> {
    let mut whole = alloc::vec![1; shapes.iter().map(|shape| shape.len()).max().unwrap_or(0)];
    for shape in shapes {
        for (extent, &own) in whole.iter_mut().rev().zip(shape.iter().rev()).filter(|(_, own)| **own != 1) {
            if ![1, own].contains(extent) {
                let shapes = Vec::from_iter(shapes.iter().map(|shape| spell(shape.iter().copied())));
                return Err(mismatch(format!("the shapes {} do not broadcast", shapes.join(" and "))));
            }
            *extent = own;
        }
    }
    Ok(whole)
}

/// A shape as Python writes it.
pub(super) fn spell(shape: impl ExactSizeIterator<Item = usize>) -> String {
    let comma = if shape.len() == 1 { "," } else { "" };
    format!("({}{comma})", Vec::from_iter(shape.map(|extent| extent.to_string())).join(", "))
}

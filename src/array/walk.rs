//! One array's part in a job: its codes in the order of the job, lent in place where they follow one another, and
//! otherwise copied to or from a buffer.

#![allow(unsafe_code, reason = "threads write codes that lie between each other's, which no slice can express")]

use core::ops::Range;
use core::ptr;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};
use smallvec::smallvec;

use super::strided::{Axes, Axis, Strided, code_size};
use crate::packed::Packing;
use crate::vector::{transpose, vectorized};

#[derive(PartialEq)]
pub(super) struct Walk {
    data: *mut u8,
    pub packing: Packing,
    /// From the innermost. There is at least one, and none could be merged with the next.
    axes: Axes,
    is_swapped: bool,
}

// SAFETY: writing is unsafe, and its callers keep the threads apart.
unsafe impl Sync for Walk {}

impl Walk {
    /// Takes the codes of `array` along `axes`, from the innermost, which must reach no other memory. The walk must not
    /// outlive the array.
    #[inline]
    pub unsafe fn new(array: &Strided, axes: impl Iterator<Item = Axis>) -> Self {
        let mut merged: Axes = smallvec![Axis { extent: 1, stride: code_size(array.packing) as isize }];
        for axis in axes.filter(|axis| axis.extent != 1) {
            let last = merged.last_mut().expect("there is an axis");
            match last.extent {
                1 => *last = axis,
                inner if last.stride.checked_mul(inner as isize) == Some(axis.stride) => last.extent *= axis.extent,
                _ => merged.push(axis),
            }
        }
        Self { data: array.data, packing: array.packing, axes: merged, is_swapped: array.is_swapped }
    }

    /// Takes the same steps as this one, through `copy`, which holds its codes in order.
    pub fn of_copy(&self, copy: &[u8]) -> Self {
        let (extent, stride) = (self.axes.iter().map(|axis| axis.extent).product(), code_size(self.packing) as isize);
        let axes = smallvec![Axis { extent, stride }];
        Self { data: copy.as_ptr().cast_mut(), packing: self.packing, axes, is_swapped: false }
    }

    /// Whether any run of codes can be lent in place.
    #[inline]
    pub fn is_flat(&self) -> bool {
        self.axes.len() == 1 && self.has_runs()
    }

    /// The codes in enough rows to use whole cache lines, if the array lies by columns.
    pub fn band(&self) -> Option<usize> {
        let size = code_size(self.packing);
        self.axes.get(1).filter(|it| it.stride == size as isize).map(|_| self.axes[0].extent.saturating_mul(64 / size))
    }

    /// The number of codes after which they start again, as those of a broadcast row do.
    pub fn period(&self) -> Option<usize> {
        let (outermost, inner) = self.axes.split_last().expect("there is an axis");
        (outermost.stride == 0).then(|| inner.iter().map(|axis| axis.extent).product())
    }

    #[inline]
    fn has_runs(&self) -> bool {
        self.axes[0].stride == code_size(self.packing) as isize && !self.is_swapped
    }

    /// Whether each code starts where the other's code of that number does, and is as wide.
    pub fn coincides(&self, other: &Self) -> bool {
        (self.data, self.packing.stride(), &self.axes) == (other.data, other.packing.stride(), &other.axes)
    }

    #[inline]
    fn place(&self, mut index: usize) -> *mut u8 {
        let (outermost, inner) = self.axes.split_last().expect("there is an axis");
        let mut place = self.data;
        for axis in inner {
            place = place.wrapping_offset((index % axis.extent) as isize * axis.stride);
            index /= axis.extent;
        }
        place.wrapping_offset(index as isize * outermost.stride)
    }

    /// The bytes of these codes, if they follow one another. If codes share bytes, the first must begin one.
    #[inline]
    pub fn run(&self, codes: &Range<usize>) -> Option<*mut [u8]> {
        let start = match self.axes[..] {
            _ if !self.has_runs() => return None,
            [_] => self.data.wrapping_add(self.packing.span(codes.start)),
            [row, ..] if codes.start % row.extent + codes.len() <= row.extent => self.place(codes.start),
            _ => return None,
        };
        Some(ptr::slice_from_raw_parts_mut(start, self.packing.span(codes.len())))
    }

    /// Fills `buffer` with these codes, which must exist and which no other thread may be writing.
    pub unsafe fn gather(&self, codes: Range<usize>, buffer: &mut [u8]) {
        // SAFETY: the caller's promises are the same.
        unsafe {
            match self.run(&codes) {
                Some(run) => buffer.copy_from_slice(&*run),
                None => self.transfer::<false>(codes.start, buffer),
            }
        }
        self.swap(buffer);
    }

    /// Writes `buffer` to the codes from `start` on, which must exist and which nothing else may be using.
    pub unsafe fn scatter(&self, start: usize, buffer: &mut [u8]) {
        self.swap(buffer);
        // SAFETY: the caller's promises are the same.
        unsafe { self.transfer::<true>(start, buffer) }
    }

    fn swap(&self, bytes: &mut [u8]) {
        match code_size(self.packing) {
            _ if !self.is_swapped => {}
            2 => bytes.as_chunks_mut().0.iter_mut().for_each(|it| *it = u16::from_be_bytes(*it).to_le_bytes()),
            4 => bytes.as_chunks_mut().0.iter_mut().for_each(|it| *it = u32::from_be_bytes(*it).to_le_bytes()),
            size => bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse),
        }
    }

    unsafe fn transfer<const WRITE: bool>(&self, start: usize, buffer: &mut [u8]) {
        // SAFETY: the caller's promises are the same, and each size is that of a code.
        unsafe {
            match code_size(self.packing) {
                1 => self.transfer_codes::<WRITE, 1>(start, buffer.as_chunks_mut().0),
                2 => self.transfer_codes::<WRITE, 2>(start, buffer.as_chunks_mut().0),
                4 => self.transfer_codes::<WRITE, 4>(start, buffer.as_chunks_mut().0),
                8 => self.transfer_codes::<WRITE, 8>(start, buffer.as_chunks_mut().0),
                size => {
                    for (code, index) in buffer.chunks_exact_mut(size).zip(start..) {
                        let own = code.as_mut_ptr();
                        let (from, to) = if WRITE { (own, self.place(index)) } else { (self.place(index), own) };
                        ptr::copy_nonoverlapping(from, to, size);
                    }
                }
            }
        }
    }

    unsafe fn transfer_codes<const WRITE: bool, const SIZE: usize>(
        &self,
        mut index: usize,
        mut rest: &mut [[u8; SIZE]],
    ) {
        let (inner, outer) = (self.axes[0], self.axes.get(1).copied().unwrap_or(Axis { extent: 1, stride: 0 }));
        while !rest.is_empty() {
            // These rows lie one step of the second axis apart. A part of a row goes by itself.
            let width = rest.len().min(inner.extent - index % inner.extent);
            let whole = (rest.len() / width).min(outer.extent - index / inner.extent % outer.extent);
            let (first, rows);
            (rows, rest) = rest.split_at_mut(width * if width == inner.extent { whole } else { 1 });
            (first, index) = (self.place(index), index + rows.len());
            // SAFETY: these are the addresses of the rows' codes, the buffer is apart from them, and bytes need no alignment.
            unsafe {
                if inner.stride == 0 && !WRITE {
                    fill_rows(first, outer.stride, rows, width);
                    continue;
                }
                let is_transposed = outer.stride == SIZE as isize;
                let [down, across] =
                    if is_transposed { squares::<WRITE, SIZE>(first, inner.stride, rows, width) } else { [0; 2] };
                for (number, row) in rows.chunks_exact_mut(width).enumerate() {
                    let done = if number < down { across } else { 0 };
                    let start = first.wrapping_offset(number as isize * outer.stride + done as isize * inner.stride);
                    transfer_row::<WRITE, SIZE>(start, inner.stride, &mut row[done..]);
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn transfer_row<const WRITE: bool, const SIZE: usize>(first: *mut u8, stride: isize, row: &mut [[u8; SIZE]]) {
    let each = |stride: isize, row: &mut [[u8; SIZE]]| {
        for (index, code) in row.iter_mut().enumerate() {
            // SAFETY: the caller promises that there is a code at each step.
            unsafe {
                let place = first.offset(index as isize * stride).cast::<[u8; SIZE]>();
                if WRITE { place.write(*code) } else { *code = place.read() }
            }
        }
    };
    // The compiler makes vector code of a loop whose stride it knows.
    match stride {
        _ if stride == SIZE as isize => each(SIZE as isize, row),
        _ if stride == 2 * SIZE as isize => each(2 * SIZE as isize, row),
        _ => each(stride, row),
    }
}

/// Fills each row with one code. Those lie `stride` apart, from `first` on.
unsafe fn fill_rows<const SIZE: usize>(first: *const u8, stride: isize, rows: &mut [[u8; SIZE]], width: usize) {
    vectorized!(Level::try_detect().unwrap_or(Level::baseline()), FUSED => {
        let group = 64 / SIZE;
        for (number, row) in rows.chunks_exact_mut(width).enumerate() {
            // SAFETY: the caller promises that there is a code for each row.
            let pattern = [unsafe { first.offset(number as isize * stride).cast::<[u8; SIZE]>().read() }; 64];
            if width < group {
                row.fill(pattern[0]);
                continue;
            }
            // The groups at both ends overlap the aligned ones between them.
            row[..group].copy_from_slice(&pattern[..group]);
            row[width - group..].copy_from_slice(&pattern[..group]);
            let skipped = row.as_ptr().addr().wrapping_neg() % 64 / SIZE;
            for codes in row[skipped..].chunks_exact_mut(group) {
                codes.copy_from_slice(&pattern[..group]);
            }
        }
    });
}

/// Transfers rows whose columns are contiguous in the array, a square at a time. Returns how many rows and columns of
/// them make whole squares.
unsafe fn squares<const WRITE: bool, const SIZE: usize>(
    first: *mut u8,
    stride: isize,
    rows: &mut [[u8; SIZE]],
    width: usize,
) -> [usize; 2] {
    let side = 16 / SIZE;
    let (down, across, buffer) = (rows.len() / width / side * side, width / side * side, rows.as_mut_ptr());
    dispatch!(Level::baseline(), simd => {
        for (left, top) in (0..across).step_by(side).flat_map(|left| (0..down).step_by(side).map(move |top| (left, top))) {
            let ours = |line: usize| buffer.wrapping_add((top + line) * width + left).cast::<[u8; 16]>();
            let theirs = |line: usize| first.wrapping_offset((left + line) as isize * stride).wrapping_add(top * SIZE).cast::<[u8; 16]>();
            let mut square = [u8x16::splat(simd, 0); 16];
            for (line, vector) in square.iter_mut().enumerate().take(16 / SIZE) {
                // SAFETY: the square lies within the rows, and the caller promises that the array has those.
                *vector = unsafe { if WRITE { ours(line) } else { theirs(line) }.read() }.simd_into(simd);
            }
            transpose::<SIZE, _>(&mut square);
            for (line, vector) in square.iter().enumerate().take(16 / SIZE) {
                // SAFETY: as above.
                unsafe { if WRITE { theirs(line) } else { ours(line) }.write(vector.to_array()) };
            }
        }
    });
    [down, across]
}

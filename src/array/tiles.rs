//! Cutting the arrays of an element-wise job into tiles.
//!
//! The elements are numbered in the order in which the output lies in memory, and a tile is a range of those numbers.
//! An array's part of a tile is lent in place if it is contiguous, and otherwise passes through a buffer.

#![allow(unsafe_code, reason = "this is where tiles are kept apart, so that each may be lent as a slice")]

use alloc::format;
use alloc::vec::Vec;
use core::ops::Range;
use core::slice;

use smallvec::SmallVec;

use super::memory::zeroed;
use super::strided::{Axis, Strided, StridedMut, mismatch, spell};
use super::walk::Walk;
use super::workers::Workers;
use crate::error::Result;
use crate::packed::{PackedSlice, PackedSliceMut};
use crate::vector::in_default_state;

/// The bytes of an array's part of a tile that passes through a buffer. It stays in the first-level cache.
const BUFFERED: usize = 16384;

/// The most elements in a tile of a transposed array. They stay in the second-level cache.
const LONGEST_BAND: usize = 1 << 17;

/// What a job asks of its tiles.
#[derive(Clone, Copy)]
pub(crate) struct Tiling {
    /// The most elements in a task, which is a multiple of 8. It outweighs waking a thread, and is well under a second's work.
    pub task: usize,
    /// Whether to number the elements in C order, wherever they lie.
    pub in_c_order: bool,
    /// Whether an input with one element is lent as that alone, and not repeated.
    pub takes_singles: bool,
    /// The codes in an element of an input, and in one of the first output. Two lie along a last axis, or in a packed
    /// slice side by side.
    pub parts: [usize; 2],
}

impl Tiling {
    /// Elements of one code each, in any order.
    pub const fn new(task: usize) -> Self {
        Self { task, in_c_order: false, takes_singles: false, parts: [1; 2] }
    }
}

pub(crate) struct Tile<'a, 'b> {
    /// The number of its first element.
    pub first: usize,
    pub inputs: &'a [PackedSlice<'b>],
    pub outputs: &'a mut [PackedSliceMut<'b>],
    /// Whether the outputs are the arrays' own memory, which nothing reads again soon.
    pub is_direct: bool,
}

struct Part {
    walk: Walk,
    parts: usize,
    /// Whether it is an input of one element, which stands for all.
    is_single: bool,
    /// Whether it is an input that an output overwrites, element by element.
    is_overwritten: bool,
    /// If it is not 0, the walk reads a copy in which the codes start again after so many.
    period: usize,
}

/// An array's axes without that of the parts, and then that one.
fn split_parts(array: &Strided, parts: usize) -> Result<(SmallVec<[Axis; 4]>, Axis)> {
    match array.axes[..] {
        _ if parts == 1 => Ok((array.axes.clone(), Axis { extent: 1, stride: 0 })),
        [ref axes @ .., last] if last.extent == parts => Ok((axes.into(), last)),
        [Axis { extent, stride }] if extent.is_multiple_of(parts) => {
            let pairs = Axis { extent: extent / parts, stride: stride * parts as isize };
            Ok(([pairs][..].into(), Axis { extent: parts, stride }))
        }
        _ => Err(mismatch(format!("an array of the shape {} has no last axis for two parts", spell(array.shape())))),
    }
}

/// The arrays of a job, with the inputs first.
struct Job {
    arrays: SmallVec<[Part; 3]>,
    inputs: usize,
    /// The number of elements.
    len: usize,
    /// What overlapping inputs held at the start, and the codes of those that repeat. Their walks read these.
    copies: Vec<Vec<u8>>,
}

impl Job {
    fn new(inputs: &[Strided], outputs: &[StridedMut], tiling: Tiling) -> Result<Self> {
        let lead = outputs.first().map_or_else(|| (&inputs[0], tiling.parts[0]), |it| (&it.0, tiling.parts[1]));
        let whole = split_parts(lead.0, lead.1)?.0;
        let mut order = SmallVec::<[usize; 4]>::from_iter((0..whole.len()).rev());
        if !tiling.in_c_order && whole.len() > 1 {
            order.sort_by_key(|&axis| whole[axis].stride.unsigned_abs());
        }
        let len = whole.iter().map(|axis| axis.extent).product();
        let mut job = Self { arrays: SmallVec::new(), inputs: inputs.len(), len, copies: Vec::new() };
        for (index, array) in inputs.iter().chain(outputs.iter().map(|it| &it.0)).enumerate() {
            let is_input = index < inputs.len();
            let parts = tiling.parts[usize::from(!is_input)];
            let (own, last) = split_parts(array, parts)?;
            let may_repeat = is_input && array.packing.stride().is_multiple_of(8);
            let is_single = is_input && tiling.takes_singles && own.iter().all(|axis| axis.extent == 1);
            let suits = |(own, whole): (&Axis, &Axis)| own.extent == whole.extent || own.extent == 1 && may_repeat;
            let has_rank = own.len() == whole.len() || own.len() < whole.len() && may_repeat;
            if !(is_single || has_rank && own.iter().rev().zip(whole.iter().rev()).all(suits)) {
                let [own, whole] = [&own, &whole].map(|axes| spell(axes.iter().map(|axis| axis.extent)));
                return Err(mismatch(format!("an array has the shape {own}, but the output has {whole}")));
            }
            let along = |&axis: &usize| {
                let own = (axis + own.len()).checked_sub(whole.len()).map(|axis| own[axis]);
                Axis { extent: whole[axis].extent, stride: own.filter(|it| it.extent != 1).map_or(0, |it| it.stride) }
            };
            let axes = order.iter().filter(|_| !is_single).map(along);
            // SAFETY: each axis is one of the array's own or has no stride, and the job ends before the borrows do.
            let walk = unsafe { Walk::new(array, [last].into_iter().chain(axes)) };
            job.arrays.push(Part { walk, parts, is_single, is_overwritten: false, period: 0 });
        }
        job.keep_apart(inputs, outputs).map(|()| job)
    }

    /// Sees that no input is read after an output has changed it.
    fn keep_apart(&mut self, inputs: &[Strided], outputs: &[StridedMut]) -> Result<()> {
        if matches!(outputs, [first, second] if first.0.may_overlap(&second.0)) {
            return Err(mismatch("the two outputs overlap"));
        }
        let (reads, writes) = self.arrays.split_at_mut(inputs.len());
        for (input, read) in inputs.iter().zip(reads) {
            for (_, write) in outputs.iter().zip(&*writes).filter(|(output, _)| output.0.may_overlap(input)) {
                if read.walk.coincides(&write.walk) && read.parts == write.parts {
                    read.is_overwritten = true;
                } else {
                    let codes = read.parts * if read.is_single { 1 } else { self.len };
                    let mut copy = zeroed(input.packing.byte_len(codes)?)?;
                    // SAFETY: these are all of its codes, and no thread has started.
                    unsafe { read.walk.gather(0..codes, &mut copy) };
                    read.walk = read.walk.of_copy(&copy);
                    self.copies.push(copy);
                }
            }
        }
        Ok(())
    }

    /// Copies each input that repeats a short row, so many times that every tile of this length can be lent from the copy.
    fn unroll(&mut self, tile: usize) -> Result<()> {
        for part in self.arrays[..self.inputs].iter_mut().filter(|part| !part.is_single) {
            let suits = |&period: &usize| period <= tile * part.parts && 4 * tile <= self.len;
            let Some(period) = part.walk.period().filter(suits) else { continue };
            let codes = period + tile * part.parts;
            let mut copy = zeroed(part.walk.packing.span(codes))?;
            // SAFETY: the job has more codes than these, and no thread has started. No tile reads past their copy.
            unsafe { part.walk.gather(0..codes, &mut copy) };
            (part.walk, part.period) = (part.walk.of_copy(&copy), period);
            self.copies.push(copy);
        }
        Ok(())
    }

    /// The elements that a tile needs for an array that lies by columns to be read well, or else 0.
    fn band(&self) -> usize {
        self.arrays.iter().filter_map(|it| it.walk.band()).max().unwrap_or(0).min(LONGEST_BAND)
    }

    /// Lends `work` the arrays' parts of a tile, whose elements no other thread may have.
    unsafe fn lend(
        &self,
        elements: Range<usize>,
        buffer: &mut Vec<u8>,
        work: &mut dyn FnMut(Tile) -> Result<()>,
    ) -> Result<()> {
        let codes = |part: &Part| {
            let (start, len) = if part.is_single { (0, 1) } else { (elements.start, elements.len()) };
            let start = (start * part.parts).checked_rem(part.period).unwrap_or(start * part.parts);
            start..start + len * part.parts
        };
        let run = |part: &Part| part.walk.run(&codes(part)).filter(|_| !part.is_overwritten);
        let size = |part: &Part| part.walk.packing.span(codes(part).len());
        let room: usize =
            self.arrays.iter().filter(|part| run(part).is_none()).map(|it| size(it).next_multiple_of(64)).sum();
        if room > 0 && buffer.len() < room + 64 {
            *buffer = zeroed(room + 64)?;
        }
        // Each part of the buffer starts on a cache line.
        let skipped = buffer.len().min(buffer.as_ptr().addr().wrapping_neg() % 64);
        let mut spare = &mut buffer[skipped..];
        let mut take =
            |part| &mut spare.split_off_mut(..size(part).next_multiple_of(64)).expect("there is room")[..size(part)];
        let (reads, writes) = self.arrays.split_at(self.inputs);
        let (mut inputs, mut outputs) = (SmallVec::<[_; 3]>::new(), SmallVec::<[_; 2]>::new());
        for part in reads {
            // SAFETY: the codes exist. No output changes them, or only this tile's does, and after they are copied.
            let bytes = unsafe {
                run(part).map(|run| &*run).unwrap_or_else(|| {
                    let bytes = take(part);
                    part.walk.gather(codes(part), bytes);
                    bytes
                })
            };
            inputs.push(PackedSlice { bytes, packing: part.walk.packing, len: codes(part).len() });
        }
        for part in writes {
            // SAFETY: the codes exist, and no input that is lent in place or other tile includes them.
            let bytes = run(part).map_or_else(|| take(part), |run| unsafe { &mut *run });
            outputs.push(PackedSliceMut { bytes, packing: part.walk.packing, len: codes(part).len() });
        }
        work(Tile { first: elements.start, inputs: &inputs, outputs: &mut outputs, is_direct: room == 0 })?;
        for (part, output) in writes.iter().zip(outputs).filter(|(part, _)| run(part).is_none()) {
            // SAFETY: as above.
            unsafe { part.walk.scatter(codes(part).start, output.bytes) };
        }
        Ok(())
    }
}

/// The arrays as they are, if they are one task's worth of flat arrays of one shape, and the only output is apart from the rest.
#[inline]
fn as_one_tile<'a>(
    inputs: &'a [Strided],
    outputs: &'a mut [StridedMut],
    tiling: Tiling,
) -> Option<(SmallVec<[PackedSlice<'a>; 3]>, [PackedSliceMut<'a>; 1])> {
    let [StridedMut(output)] = outputs else { return None };
    let (len, mut slices) = (output.len(), SmallVec::new());
    if !(1..=tiling.task).contains(&len) || tiling.parts != [1; 2] || !output.is_flat() {
        return None;
    }
    let written = output.data..output.data.wrapping_add(output.packing.span(len));
    for input @ &Strided { data, packing, .. } in inputs {
        let is_apart = data >= written.end || data.wrapping_add(packing.span(len)) <= written.start;
        if !(is_apart && input.is_flat() && input.shape().eq(output.shape())) {
            return None;
        }
        // SAFETY: the codes of a flat array follow one another, and nothing writes them.
        slices.push(PackedSlice { bytes: unsafe { slice::from_raw_parts(data, packing.span(len)) }, packing, len });
    }
    // SAFETY: as above, and no input includes them.
    let bytes = unsafe { slice::from_raw_parts_mut(output.data, output.packing.span(len)) };
    Some((slices, [PackedSliceMut { bytes, packing: output.packing, len }]))
}

/// Runs `work` on every tile of `outputs`, which have one shape, and of `inputs`, which broadcast to it. Without outputs,
/// the shape is that of the first input. States are as in [`Workers::run`].
///
/// A tile starts at a multiple of 8. If the shapes do not suit, nothing is written.
pub(crate) fn for_each_tile<State: Default>(
    (inputs, outputs): (&[Strided], &mut [StridedMut]),
    tiling: Tiling,
    workers: Workers,
    work: impl Fn(&mut State, Tile) -> Result<()> + Sync,
    mut finish: impl FnMut(State) + Send,
) -> Result<()> {
    if let Some((inputs, mut outputs)) = as_one_tile(inputs, outputs, tiling) {
        let (mut state, tile) =
            (State::default(), Tile { first: 0, inputs: &inputs, outputs: &mut outputs, is_direct: true });
        return workers.check().and_then(|()| in_default_state(|| work(&mut state, tile))).map(|()| finish(state));
    }
    let mut job = Job::new(inputs, outputs, tiling)?;
    let buffered = job.arrays.iter().filter(|it| !it.is_single && (it.is_overwritten || !it.walk.is_flat()));
    let widest = buffered.map(|it| it.walk.packing.span(it.parts).next_power_of_two()).max();
    let tile = widest.map_or(tiling.task, |size| (BUFFERED / size).max(2048).max(job.band().next_multiple_of(8)));
    job.unroll(tile)?;
    let task = |(state, buffer): &mut (State, Vec<u8>), start: usize| {
        let end = job.len.min(start + tiling.task);
        // SAFETY: each task is given out once, and their elements are apart.
        let mut lend =
            |first: usize| unsafe { job.lend(first..end.min(first + tile), buffer, &mut |tile| work(state, tile)) };
        (start..end).step_by(tile).try_for_each(&mut lend)
    };
    workers.run((0..job.len).step_by(tiling.task), task, |(state, _)| finish(state))
}

/// As [`for_each_tile`], for a job whose tiles are whole multiples of `unit` elements in C order, but for the last.
///
/// `extras` is told how many units a tile has, and gives each tile something of its own, such as its part of an output
/// of another shape.
pub(crate) fn for_each_group<State: Default, Extras: Iterator + Send>(
    (inputs, outputs): (&[Strided], &mut [StridedMut]),
    (unit, extras): (usize, impl FnOnce(usize) -> Extras),
    workers: Workers,
    work: impl Fn(&mut State, Tile, Extras::Item) -> Result<()> + Sync,
) -> Result<()> {
    let job = Job::new(inputs, outputs, Tiling { in_c_order: true, ..Tiling::new(unit) })?;
    let is_flat = job.arrays.iter().all(|it| it.walk.is_flat());
    let units = (if is_flat { LONGEST_BAND } else { job.band() } / unit).max(1);
    let task = |(state, buffer): &mut (State, Vec<u8>), (start, extra): (usize, Extras::Item)| {
        let (elements, mut extra) = (start..job.len.min(start.saturating_add(units * unit)), Some(extra));
        // SAFETY: each task is given out once, and their elements are apart.
        unsafe { job.lend(elements, buffer, &mut |tile| work(state, tile, extra.take().expect("it is lent once"))) }
    };
    workers.run((0..job.len).step_by(units * unit).zip(extras(units)), task, drop)
}

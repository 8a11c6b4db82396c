//! A tile on its way through the pipeline, and handing its doubtful elements to the scalar operation.

use fearless_simd::Level;

use super::arrays::parts;
use super::classes::{ByClass, key};
use super::decisions::Decision;
use super::kernel::{Kernel, OUTSIDE, STEP, WRONG, Work};
use super::task::Task;
use crate::bulk::may_signal;
use crate::format::Format;
use crate::ops::ScalarKind;
use crate::packed::{Layout, PackedSliceMut, Packing, repack};
use crate::scalar::Flags;

/// A plain kernel gives way to a noting one after the scalar operation has found nothing new so many times in a tile.
const MOST_IN_VAIN: usize = 3;

/// A tile whose operands are loaded. They, and the notes, are padded to whole steps.
pub(super) struct Tile<'a, 'b> {
    pub level: Level,
    pub task: &'a Task<'b>,
    /// The number of its first element, and how many it has.
    pub start: usize,
    pub count: usize,
    pub operands: [&'a [u8]; 3],
    pub notes: &'a mut [u32],
    pub staged: &'a mut [u8],
    pub estimates: &'a mut [f64],
    pub output: PackedSliceMut<'a>,
}

impl Tile<'_, '_> {
    pub fn may_signal(&self) -> bool {
        let (kinds, columns) = (self.task.operation.operands(), self.task.operands());
        kinds.iter().zip(columns).filter(|(kind, _)| matches!(kind, ScalarKind::Float | ScalarKind::Complex)).any(
            |(&kind, column)| {
                let (first, end) = if column.repeats { (0, 1) } else { (self.start, self.start + self.count) };
                may_signal(self.level, column.format, column.codes.range(first * parts(kind), end * parts(kind)))
            },
        )
    }

    /// Gives an element the scalar operation's result, and returns its flags.
    fn redo(&mut self, index: usize) -> Flags {
        let result = self.task.element(self.start + index, self.output.packing.width());
        self.put(index, result.value);
        result.flags
    }

    #[inline]
    fn put(&mut self, index: usize, codes: [u128; 2]) {
        let (parts, packing) = (self.task.parts(), self.output.packing);
        for (place, code) in (index * parts..).zip(&codes[..parts]) {
            match (packing.width(), packing.stride()) {
                (32, 32) => self.output.bytes.as_chunks_mut().0[place] = (*code as u32).to_le_bytes(),
                (64, 64) => self.output.bytes.as_chunks_mut().0[place] = (*code as u64).to_le_bytes(),
                _ => self.output.set(place, *code).expect("it is in the tile"),
            }
        }
    }

    /// Gives their results to the wrong elements of a complex operation that the classes of their parts decide, and clears
    /// their notes. The lanes have `size` bytes.
    pub fn redo_by_class(&mut self, size: usize, flags: &mut Flags, known: &mut ByClass) {
        let (task, parts, width) = (self.task, self.task.parts(), self.output.packing.width());
        let lane = |bytes: &[u8], index: usize| match size {
            4 => f32::from_le_bytes(bytes.as_chunks().0[index]).into(),
            _ => f64::from_le_bytes(bytes.as_chunks().0[index]),
        };
        for index in 0..self.count {
            let notes = &mut self.notes[index * parts..][..parts];
            let operands = || core::array::from_fn(|part| lane(self.operands[part / 2], 2 * index + part % 2));
            if (notes[0] | notes[parts - 1]) & WRONG != 0
                && let Some(key) = key(task.operation, operands())
            {
                (notes[0], notes[parts - 1]) = (0, 0);
                let codes = known.get(key, || {
                    let result = task.element(self.start + index, width);
                    *flags |= result.flags;
                    result.value
                });
                self.put(index, codes);
            }
        }
    }

    pub fn decide(mut self, decision: &Decision, lane: Format, flags: &mut Flags) {
        let (packing, stride) = (self.output.packing, decision.stride);
        let is_direct = packing.stride() == stride && self.count == self.notes.len();
        let results = if is_direct {
            &mut *self.output.bytes
        } else {
            &mut self.staged[..self.notes.len() * stride as usize / 8]
        };
        let mut run = |kernel: Kernel| {
            kernel(
                self.level,
                &decision.constants,
                Work { operands: self.operands, results, notes: &mut [], estimates: &mut [] },
            )
        };
        let found =
            decision.quick.map(&mut run).filter(|found| found & OUTSIDE == 0).unwrap_or_else(|| run(decision.kernel));
        if !is_direct {
            // A truth value may have more room than a byte.
            let codes: Packing = Layout::Packed.of_width(packing.width().min(stride)).expect("it is a width");
            let (from, to) = (codes.with_stride(stride), codes.with_stride(packing.stride()));
            repack(Some(self.level), from, &self.staged[..from.span(self.count)], to, self.output.bytes, self.count);
        }
        *flags |= Flags::from_bits((found & !WRONG) as u8).expect("a kernel gives flags");
        if found & WRONG != 0 && (decision.doubts_nans || !flags.contains(Flags::INVALID) && self.may_signal()) {
            let (operands, packing) = (self.operands, Layout::Native.of(lane));
            let is_nan = |bytes: &[u8], index| {
                crate::packed::read(packing, bytes, index) & lane.magnitude_mask() > lane.largest_magnitude() + 1
            };
            (0..self.count)
                .filter(|&index| operands.iter().any(|it| is_nan(it, index)))
                .for_each(|index| *flags |= self.redo(index));
        }
    }

    /// Redoes each element whose note has more than the flags so far. With `may_give_way`, it stops and returns false if that
    /// keeps finding nothing new.
    pub fn redo_doubtful(&mut self, all: u32, flags: &mut Flags, may_give_way: bool) -> bool {
        let (parts, mut in_vain) = (self.task.parts(), 0);
        for first in (0..self.output.len).step_by(STEP) {
            let unknown = |flags: Flags, notes: u32| notes & !u32::from(flags.bits());
            if unknown(*flags, self.notes[first..][..STEP].iter().fold(0, |all, note| all | note)) == 0 {
                continue;
            }
            for lane in first..self.output.len.min(first + STEP) {
                let (note, before) = (unknown(*flags, self.notes[lane]), *flags);
                if note != 0 {
                    *flags |= self.redo(lane / parts);
                    in_vain += usize::from(*flags == before && note & WRONG == 0);
                    if unknown(*flags, all) == 0 || may_give_way && in_vain > MOST_IN_VAIN {
                        return unknown(*flags, all) == 0;
                    }
                }
            }
        }
        true
    }
}

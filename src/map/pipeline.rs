//! The one pipeline: load a tile into the narrowest lanes that give the right result, compute, settle, and store.

use alloc::vec::Vec;
use core::array;
use core::mem::take;

use fearless_simd::Level;

use super::arrays::parts;
use super::decisions::{Decision, decision};
use super::direct::Attempts;
use super::kernel::{Lane, STEP, TILE_BYTES};
use super::load::{Load, repeat_codes};
use super::rounding::{History, Rounding};
use super::signs;
use super::task::{Column, Task};
use super::tile::Tile;
use crate::format::{Format, NanEncoding};
use crate::ops::{Operation, ScalarKind};
use crate::packed::{Layout, PackedSliceMut};
use crate::scalar::{Context, Flags, Subnormals};
use crate::vector::VectorLevel;

/// The bytes of each array in a stretch. They stay in the first-level cache for a second look.
const STRETCH_BYTES: usize = 8192;

/// A stretch that fails usually holds a first result with some flag. It is tried again in pieces of so many codes.
const PIECE: usize = 256;

/// What a thread keeps from one tile of an array to the next.
#[derive(Default)]
pub(super) struct State {
    /// The flags that it has met.
    pub flags: Flags,
    on_codes: Attempts,
    history: History,
    scratch: Vec<f64>,
    /// Copies of the code of an operand that stands for every element.
    repeated: Vec<u8>,
}

#[derive(Clone)]
pub(super) struct Pipeline {
    lane: Format,
    loads: [Option<Load>; 3],
    rounding: Option<Rounding>,
    decide: fn(Operation, Context, u32) -> Option<Decision>,
    /// The decision, if it is the same for every width.
    comparison: Option<Decision>,
}

impl Pipeline {
    pub fn new(level: VectorLevel, operation: Operation, formats: &[Format], context: Context) -> Option<Self> {
        // A change of sign within a format flushes nothing, and P3109 has no negative zero to take a sign from.
        let changes_sign = signs::is_on_codes(operation, &[formats, &[Format::F64]].concat(), context.format());
        if changes_sign && context.subnormals() != Subnormals::Keep
            || context.arithmetic().negates_nans && operation.is_fused() && operation != Operation::Fma
            || context.has_extended_reals()
                && matches!(
                    operation,
                    Operation::Copysign
                        | Operation::Atan2
                        | Operation::Atan2pi
                        | Operation::ComplexLog
                        | Operation::ComplexSqrt
                )
        {
            return None;
        }
        Self::in_lanes::<f32>(level, operation, formats, context)
            .or_else(|| Self::in_lanes::<f64>(level, operation, formats, context))
    }

    fn in_lanes<T: Lane>(
        level: VectorLevel,
        operation: Operation,
        formats: &[Format],
        context: Context,
    ) -> Option<Self> {
        let (lane, gives_floats) =
            (T::FORMAT, matches!(operation.results()[0], ScalarKind::Float | ScalarKind::Complex));
        if !formats.iter().all(|&format| lane.holds(format) && !format.has_explicit_leading_bit()) {
            return None;
        }
        let rounding = if gives_floats { Some(Rounding::new::<T>(level, operation, formats, context)?) } else { None };
        let load = |index: usize| match operation.operands().get(index)? {
            ScalarKind::Float | ScalarKind::Complex => {
                // The total order ignores the context.
                let context = if operation == Operation::TotalOrder { lane.into() } else { context };
                Some(Load::floats(formats[index], lane, context, level))
            }
            ScalarKind::I32 | ScalarKind::I64 => Some(Load::Exponents),
            _ => Some(Load::Integers),
        };
        let mut comparison =
            (operation.results() == [ScalarKind::Boolean]).then(|| decision::<T>(operation, context, 1)).flatten();
        // The quiet NaNs of one such format keep their order as lanes.
        if let (Some(comparison), [a, b]) = (&mut comparison, formats) {
            comparison.doubts_nans &= a != b || a.nan_encoding() != NanEncoding::Ieee;
        }
        Some(Self { lane, loads: array::from_fn(load), rounding, decide: decision::<T>, comparison })
    }

    /// Whether it is slower than a table, at least for some values.
    pub fn is_slow(&self) -> bool {
        self.rounding.as_ref().is_some_and(Rounding::is_slow)
    }

    fn estimates(&self) -> bool {
        self.rounding.as_ref().is_some_and(|it| it.estimates())
    }

    /// Fills `output`, unless its integers or the operand's are too wide. It must run in the default float state.
    ///
    /// Where a direct kernel can take the codes as they are, it tries each stretch first, and tiles get only those that fail.
    pub fn run(&self, level: Level, task: &Task, mut output: PackedSliceMut, state: &mut State) -> bool {
        let (native, len, beside) = (Layout::Native.of(task.context.format()), output.len, &mut None);
        let (direct, operands) = match (self.rounding.as_ref().and_then(Rounding::on_codes), task.operands()) {
            (Some((direct, None)), operands) => (Some(direct), operands),
            (Some(&(ref direct, Some(index))), operands) if operands[index].repeats => {
                *beside = direct.with_double(operands[index].float(0).to_f64());
                (beside.as_ref(), &operands[1 - index..][..1])
            }
            (_, operands) => (None, operands),
        };
        let Some(direct) =
            direct.filter(|_| output.packing == native && operands.iter().all(|it| it.codes.packing == native))
        else {
            return self.run_tiles(level, task, output, state);
        };
        let (size, parts, last) = (native.span(1), task.parts(), operands.len() - 1);
        if len < STEP {
            // A short array is padded to a step, with more of its own codes.
            let (mut padded, mut results) = ([[0; 8 * STEP]; 3], [0; 8 * STEP]);
            for (buffer, Column { codes, .. }) in padded.iter_mut().zip(operands) {
                repeat_codes(&mut buffer[..size * STEP], codes.bytes);
            }
            let arrays = (array::from_fn(|index| &padded[index.min(last)][..size * STEP]), &mut results[..size * STEP]);
            let is_done = direct.run(level, arrays, &mut state.flags, &mut state.on_codes);
            output.bytes.copy_from_slice(&results[..size * len]);
            return is_done || self.run_tiles(level, task, output, state);
        }
        let (mut repeated, longest) = (take(&mut state.repeated), STRETCH_BYTES.min(len * size));
        if operands.iter().any(|it| it.repeats) {
            repeated.resize(longest * operands.len(), 0);
            for (buffer, column) in repeated.chunks_mut(longest).zip(operands).filter(|(_, it)| it.repeats) {
                repeat_codes(buffer, column.codes.bytes);
            }
        }
        // The first stretch is short. It finds out early that results are inexact, and ends where a cache line of them does.
        let before_line = output.bytes.as_ptr().addr().wrapping_neg() % 64 / (parts * size) * parts;
        let is_under_way = before_line == 0 && state.flags.contains(Flags::INEXACT) && len.is_multiple_of(STEP);
        let (mut start, mut in_pieces_until, mut end) = (0, 0, STEP + if len < 4 * STEP { 0 } else { before_line });
        if is_under_way {
            end = longest / size;
        }
        while start < len {
            // A stretch that is not whole steps overlaps its neighbour.
            let count = (end - start).next_multiple_of(STEP);
            let first = start.min(len - count);
            let bytes = first * size..(first + count) * size;
            let operand = |index: usize| match operands[index.min(last)] {
                Column { repeats: true, .. } => &repeated[index.min(last) * longest..][..bytes.len()],
                Column { codes, .. } => &codes.bytes[bytes.clone()],
            };
            let arrays = ([operand(0), operand(1), operand(2)], &mut output.bytes[bytes.clone()]);
            if !direct.run(level, arrays, &mut state.flags, &mut state.on_codes) {
                if count > PIECE && state.on_codes.failed_once() {
                    (start, end, in_pieces_until) = (first, first + PIECE, end);
                    continue;
                }
                let part = task.range(first / parts, (first + count) / parts);
                self.run_tiles(level, &part, output.range(first, first + count), state);
            }
            (start, end) = (end, len.min(end + if end < in_pieces_until { PIECE } else { STRETCH_BYTES / size }));
        }
        state.repeated = repeated;
        true
    }

    fn run_tiles(&self, level: Level, task: &Task, mut output: PackedSliceMut, state: &mut State) -> bool {
        let (kind, operands) = (task.operation.results()[task.result], task.operands());
        let decision = match kind {
            ScalarKind::Float | ScalarKind::Complex => None,
            ScalarKind::Boolean => self.comparison,
            _ if output.packing.width() > 64 => return false,
            _ => match (self.decide)(task.operation, task.context, output.packing.width()) {
                None => return false,
                decision => decision,
            },
        };
        if operands.iter().any(|column| column.codes.packing.width() > 64) {
            return false;
        }
        let (size, [taken, given]) =
            (self.lane.bits() as usize / 8, [parts(task.operation.operands()[0]), parts(kind)]);
        let len = output.len / given;
        let tile = (TILE_BYTES / size / taken).min(len.next_multiple_of(STEP));
        // Each buffer has 8 bytes for a lane, and they start at different places in a page.
        let words = tile * taken + 24;
        let needed = if self.estimates() { 8 } else { 5 } * words + 8;
        if state.scratch.len() < needed {
            state.scratch = alloc::vec![0.0; needed];
        }
        let State { flags, history, scratch, .. } = state;
        let skipped = scratch.as_ptr().addr().wrapping_neg() % 64 / 8;
        let (buffers, estimates) = scratch[skipped..][..needed - 8].split_at_mut(5 * words);
        let mut buffers = buffers.chunks_exact_mut(words).map(bytemuck::cast_slice_mut::<f64, u8>);
        let [a, b, c, staged, notes] = array::from_fn(|_| buffers.next().expect("there are five"));
        let (mut inputs, notes) = ([a, b, c], bytemuck::cast_slice_mut::<u8, u32>(notes));
        for start in (0..len).step_by(tile) {
            let (count, mut lanes) = (tile.min(len - start), [&[][..]; 3]);
            let padded = count.next_multiple_of(STEP);
            for (((column, load), buffer), lanes) in
                operands.iter().zip(self.loads.iter().flatten()).zip(&mut inputs).zip(&mut lanes)
            {
                let codes = if column.repeats {
                    column.codes
                } else {
                    column.codes.range(start * taken, (start + count) * taken)
                };
                let size = load.size(column, self.lane);
                *lanes = load.in_place(codes, padded * taken).unwrap_or_else(|| {
                    // The first tile is the longest, and the others find a repeated value still there.
                    if !column.repeats || start == 0 {
                        load.fill(level, codes, (size, padded * taken), buffer);
                    }
                    &buffer[..size * padded * taken]
                });
            }
            let operands = [lanes[0], lanes[1.min(operands.len() - 1)], lanes[2.min(operands.len() - 1)]];
            let output = output.range(start * given, (start + count) * given);
            let tile = Tile {
                level,
                task,
                start,
                count,
                operands,
                notes: &mut notes[..padded * given],
                staged,
                estimates,
                output,
            };
            match (&decision, &self.rounding) {
                (Some(decision), _) => tile.decide(decision, self.lane, flags),
                (None, rounding) => rounding.as_ref().expect("floats are rounded").run(tile, flags, history),
            }
        }
        true
    }
}

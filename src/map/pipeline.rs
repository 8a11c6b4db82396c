//! The one pipeline: load a tile into the narrowest lanes that give the right result, compute, settle, and store.

use alloc::vec::Vec;
use core::array;

use fearless_simd::Level;

use super::arrays::parts;
use super::decisions::{Decision, decision};
use super::kernel::{Lane, STEP, TILE_BYTES};
use super::load::Load;
use super::rounding::Rounding;
use super::signs;
use super::task::Task;
use super::tile::Tile;
use crate::format::Format;
use crate::ops::{Operation, ScalarKind};
use crate::packed::PackedSliceMut;
use crate::scalar::{Context, Flags, Subnormals};
use crate::vector::VectorLevel;

/// What a thread keeps from one tile of an array to the next.
#[derive(Default)]
pub(super) struct State {
    /// The flags that it has met.
    pub flags: Flags,
    /// The flags with which a plain kernel last asked in vain.
    vain_with: Option<Flags>,
    scratch: Vec<f64>,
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
        let comparison =
            (operation.results() == [ScalarKind::Boolean]).then(|| decision::<T>(operation, context, 1)).flatten();
        Some(Self { lane, loads: array::from_fn(load), rounding, decide: decision::<T>, comparison })
    }

    /// Whether its kernel is an estimate, which is slower than a table.
    pub fn estimates(&self) -> bool {
        self.rounding.as_ref().is_some_and(|it| it.estimates())
    }

    /// Fills `output`, unless its integers or the operand's are too wide. It must run in the default float state.
    pub fn run(&self, level: Level, task: &Task, mut output: PackedSliceMut, state: &mut State) -> bool {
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
        let State { flags, vain_with, scratch } = state;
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
                (None, rounding) => rounding.as_ref().expect("floats are rounded").run(tile, flags, vain_with),
            }
        }
        true
    }
}

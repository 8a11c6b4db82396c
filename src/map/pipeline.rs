//! The one pipeline: load a tile into the narrowest lanes that give the right result, compute, settle, and store.

use alloc::vec::Vec;
use core::array;

use fearless_simd::Level;

use super::arithmetic::{self, Kernels, Nature};
use super::arrays::parts;
use super::decisions::{Decision, decision};
use super::kernel::{Constants, Kernel, Lane, STEP, WRONG, Work};
use super::load::Load;
use super::settle::{Passes, Special, Target};
use super::task::Task;
use super::{functions, signs};
use crate::bulk::{Cast, may_signal};
use crate::format::{Format, Round};
use crate::ops::{Function, Operation, ScalarKind};
use crate::packed::{Layout, PackedSlice, PackedSliceMut, Packing, repack};
use crate::scalar::{Context, Flags, Subnormals};
use crate::vector::VectorLevel;

/// The bytes of lanes in a tile. Those of the operands, the results and the notes stay in the first-level cache.
const TILE_BYTES: usize = 4096;

/// A plain kernel gives way to a noting one after the scalar operation has found nothing new so many times in a tile.
const MOST_IN_VAIN: usize = 3;

/// What a thread keeps from one tile of an array to the next.
#[derive(Default)]
pub(super) struct State {
    /// The flags that it has met.
    pub flags: Flags,
    /// The flags with which a plain kernel last asked in vain.
    vain_with: Option<Flags>,
    scratch: Vec<u32>,
}

/// How results that are floats are made.
#[derive(Clone)]
struct Rounding {
    kernels: Kernels,
    target: Target,
    passes: Passes,
    /// The kernels for integers of up to 32 bits and of more, in place of `kernels.noting`.
    from_integers: Option<[Kernel; 2]>,
    specials: Option<[Special; 6]>,
    /// Whether a plain kernel's results need no notes. They are exact, or rounding them again gives what rounding once does.
    is_plain: bool,
    /// From the lanes to the target, unless that is their format.
    store: Option<Cast>,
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
        self.rounding.as_ref().is_some_and(|it| it.kernels.plain.is_none())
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
        let words = 2 * tile * taken + 48;
        if state.scratch.len() < 5 * words + 16 {
            state.scratch = alloc::vec![0; 5 * words + 16];
        }
        let State { flags, vain_with, scratch } = state;
        let skipped = scratch.as_ptr().addr().wrapping_neg() % 64 / 4;
        let mut buffers = scratch[skipped..].chunks_exact_mut(words).map(bytemuck::cast_slice_mut::<u32, u8>);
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
                *lanes = load.in_place(codes).unwrap_or_else(|| {
                    // The first tile is the longest, and the others find a repeated value still there.
                    if !column.repeats || start == 0 {
                        load.fill(level, codes, (size, padded * taken), buffer);
                    }
                    &buffer[..size * padded * taken]
                });
            }
            let operands = [lanes[0], lanes[1.min(operands.len() - 1)], lanes[2.min(operands.len() - 1)]];
            let output = output.range(start * given, (start + count) * given);
            let tile =
                Tile { level, task, start, count, operands, notes: &mut notes[..padded * given], staged, output };
            match (&decision, &self.rounding) {
                (Some(decision), _) => tile.decide(decision, self.lane, flags),
                (None, rounding) => {
                    tile.round(rounding.as_ref().expect("floats are rounded"), self.lane, flags, vain_with)
                }
            }
        }
        true
    }
}

impl Rounding {
    fn new<T: Lane>(level: VectorLevel, operation: Operation, formats: &[Format], context: Context) -> Option<Self> {
        let (lane, format, mode) = (T::FORMAT, context.format(), context.rounding());
        let spare_bits = lane.precision().checked_sub(format.precision()).filter(|_| lane.holds(format))?;
        // Rounding to odd needs two more bits, also where the target is subnormal. Only `f64` lanes know their ties.
        let has_room =
            spare_bits >= 2 && format.min_exponent() >= lane.min_exponent() && !format.has_explicit_leading_bit();
        if !has_room && (format != lane || mode == Round::NearestAway && !T::IS_DOUBLE) {
            return None;
        }
        let real = match operation {
            Operation::ComplexAdd => Operation::Add,
            Operation::ComplexSub => Operation::Sub,
            other => other,
        };
        let constants = Constants { rounding: mode, spare_bits, ..Constants::default() };
        let from_integers = matches!(operation, Operation::FromSigned | Operation::FromUnsigned)
            .then(|| [false, true].map(arithmetic::from_integers::<T>));
        let kernels = match from_integers {
            Some([kernel, _]) => {
                Kernels::noted(kernel, Constants { switches: [operation == Operation::FromSigned; 2], ..constants })
            }
            None => arithmetic::kernels::<T>(real, constants)
                .or_else(|| functions::kernels::<T>(operation, constants, level.token()?))?,
        };
        let is_strict = context.has_extended_reals() || operation == Operation::Convert && context.profile().is_some();
        let (target, holds_operands) =
            (Target::new::<T>(context, &kernels, is_strict), formats.iter().all(|&it| format.holds(it)));
        let (precision, tiny_bits) =
            (format.precision(), spare_bits + (format.min_exponent() - lane.min_exponent()) as u32);
        let rounds_once = holds_operands && spare_bits >= precision + 2 && tiny_bits >= 2 * precision;
        let is_plain = target.is_simple()
            && match kernels.nature {
                Nature::Exact | Nature::Integral => holds_operands,
                Nature::Sum | Nature::Product => mode == Round::NearestEven && (format == lane || rounds_once),
                Nature::Fma => mode == Round::NearestEven && format == lane,
                Nature::Noted => false,
            };
        let specials = match operation.function() {
            Function::Unary(function) if kernels.nature == Nature::Noted => {
                Some([0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY].map(|x: f64| {
                    let result = function(context, x.into());
                    let is_held = result.value.is_finite() && !result.flags.contains(Flags::OVERFLOW)
                        || result.value.is_infinite() && !result.flags.contains(Flags::INEXACT);
                    let (value, is_invalid) = (
                        result.value.to_f64(),
                        result.value.is_nan() && format.nan_encoding() == crate::format::NanEncoding::Ieee,
                    );
                    (x, value, u32::from(result.flags.bits()) | if is_held || is_invalid { 0 } else { WRONG })
                }))
            }
            _ => None,
        };
        // What `settle` flushes is zero already.
        let plain = context.with_profile(None).with_subnormals(Subnormals::Keep);
        let store = (format != lane).then(|| Cast::on_level(lane, plain, level));
        Some(Self { kernels, target, passes: Passes::new::<T>(), from_integers, specials, is_plain, store })
    }
}

/// A tile whose operands are loaded. They, and the notes, are padded to whole steps.
struct Tile<'a, 'b> {
    level: Level,
    task: &'a Task<'b>,
    /// The number of its first element, and how many it has.
    start: usize,
    count: usize,
    operands: [&'a [u8]; 3],
    notes: &'a mut [u32],
    staged: &'a mut [u8],
    output: PackedSliceMut<'a>,
}

impl Tile<'_, '_> {
    fn may_signal(&self) -> bool {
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
        let (result, parts) = (self.task.element(self.start + index, self.output.packing.width()), self.task.parts());
        (0..parts)
            .for_each(|part| self.output.set(index * parts + part, result.value[part]).expect("it is in the tile"));
        result.flags
    }

    fn decide(mut self, decision: &Decision, lane: Format, flags: &mut Flags) {
        let (packing, stride) = (self.output.packing, decision.stride);
        let is_direct = packing.stride() == stride && self.count == self.notes.len();
        let results = if is_direct {
            &mut *self.output.bytes
        } else {
            &mut self.staged[..self.notes.len() * stride as usize / 8]
        };
        let found = (decision.kernel)(
            self.level,
            &decision.constants,
            Work { operands: self.operands, results, notes: &mut [] },
        );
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

    fn round(mut self, rounding: &Rounding, lane: Format, flags: &mut Flags, vain_with: &mut Option<Flags>) {
        loop {
            let is_plain = rounding.is_plain && (*vain_with != Some(*flags) || rounding.kernels.noting.is_none());
            let all = self.compute(rounding, lane, *flags, is_plain);
            let may_give_way = is_plain && rounding.kernels.noting.is_some();
            if all & !u32::from(flags.bits()) == 0 || self.redo_doubtful(all, flags, may_give_way) {
                return;
            }
            *vain_with = Some(*flags);
        }
    }

    /// Fills the output. Returns the union of the notes, or 0 if no lane needs one.
    fn compute(&mut self, rounding: &Rounding, lane: Format, known: Flags, is_plain: bool) -> u32 {
        let (Rounding { kernels, passes, target, .. }, level) = (rounding, self.level);
        let (native, column) = (Layout::Native.of(lane), &self.task.columns[0]);
        let constants =
            Constants { ordinary: target.ordinary(known), width: column.codes.packing.width(), ..kernels.constants };
        let signals = kernels.ignores_nans && self.may_signal();
        let is_direct = rounding.store.is_none() && self.output.len == self.notes.len();
        let (operands, size) = (self.operands, native.span(self.notes.len()));
        macro_rules! work {
            () => {
                work!(operands)
            };
            ($operands:expr) => {
                Work {
                    operands: $operands,
                    results: if is_direct { &mut *self.output.bytes } else { &mut self.staged[..size] },
                    notes: self.notes,
                }
            };
        }
        let noting = rounding.from_integers.map(|it| it[usize::from(constants.width > 32)]).or(kernels.noting);
        let is_unusual = match (kernels.plain, noting) {
            (Some(plain), _) if is_plain => {
                let seeks_inexact = kernels.nature != Nature::Exact && !known.contains(Flags::INEXACT);
                plain(level, &constants, work!()) != 0 || seeks_inexact
            }
            (_, Some(noting)) => {
                noting(level, &constants, work!());
                (passes.round)(level, target, known, work!())
            }
            (exact, None) => {
                exact.expect("an operation has a kernel")(level, &constants, work!());
                self.notes.fill(0);
                (passes.round)(level, target, known, work!()) || kernels.nature == Nature::Integral
            }
        };
        let mut all = 0;
        if is_unusual || signals {
            rounding.specials.iter().for_each(|specials| (passes.patch)(level, specials, work!()));
            let target = if signals || self.may_signal() { target.with_signalling() } else { *target };
            // Lanes that do not line up with the results are no operands to `settle`.
            let are_aligned = rounding.from_integers.is_none()
                && (kernels.nature != Nature::Noted || self.task.operation.operands()[0] != ScalarKind::Complex);
            let operands = if are_aligned { operands } else { [&ONES[..size]; 3] };
            all = if is_plain { passes.settle_plain } else { passes.settle }(level, &target, work!(operands));
        }
        let (len, output) = (self.output.len, self.output.range(0, self.output.len));
        match &rounding.store {
            _ if is_direct => {}
            Some(cast) => cast.convert_in_default_state(
                PackedSlice { bytes: &self.staged[..native.span(len)], packing: native, len },
                output,
            ),
            None => output.bytes.copy_from_slice(&self.staged[..native.span(len)]),
        }
        all
    }

    /// Redoes each element whose note has more than the flags so far. With `may_give_way`, it stops and returns false if that
    /// keeps finding nothing new.
    fn redo_doubtful(&mut self, all: u32, flags: &mut Flags, may_give_way: bool) -> bool {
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

/// Lanes that are finite and not zero in either format.
static ONES: [u8; TILE_BYTES] = [1; TILE_BYTES];
